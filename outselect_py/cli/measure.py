"""Build a meta-dataset to train on: tasks, their features, and the candidates' performance."""

import argparse
from pathlib import Path

from outselect_py.cli.options import add_clean_argument, add_output_argument, running_options
from outselect_py.cli.studies import add_detector_arguments, add_study_arguments, read_sources


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_output_argument(parser, "the folder to write")
    add_detector_arguments(parser, "all")
    parser.add_argument(
        "--derive",
        type=int,
        metavar="N",
        help="--label holds classes: derive up to N outlier tasks from each table",
    )
    parser.add_argument(
        "--plant",
        type=int,
        metavar="N",
        help="no labels are needed: derive N tasks from each table by making a few cells wrong",
    )
    parser.add_argument(
        "--families",
        type=Path,
        metavar="FILE",
        help="a table with the columns name and family, for tables that share their data",
    )
    add_clean_argument(parser, "fit on half of the normal rows, and score the other rows")
    parser.epilog = "A folder with a manifest.csv is read as a corpus, and needs no --label."


def run(args: argparse.Namespace) -> None:
    from outselect_py.research import build_metadataset
    from outselect_py.research.corpus import corpus_tasks, is_corpus
    from outselect_py.research.metadataset import check_folder
    from outselect_py.research.sources import Tables, with_families

    check_folder(args.output)
    if args.output.resolve() in [path.resolve() for path in args.files]:
        raise ValueError(f"The output {args.output} is also an input. Choose another folder.")
    tables: Tables
    if all(map(is_corpus, args.files)):
        tables = [task for corpus in args.files for task in corpus_tasks(corpus, args.clean)]
    elif args.label is None and args.plant is None:
        raise ValueError("Measuring needs labels. Name their column with --label, or use --plant.")
    else:
        families = _read_families(args.families) if args.families else {}
        tables = with_families(read_sources(args), families)
        if args.plant is not None:
            tables = [task for s in tables for task in s.error_tasks(args.plant, args.seed)]
        elif args.derive is not None:
            tables = [task for s in tables for task in s.derived_tasks(args.derive, args.seed)]
    data = build_metadataset(tables, args.candidates, clean=args.clean, **running_options(args))
    data.save(args.output)
    print(f"Wrote {data} to {args.output}")


def _read_families(path: Path) -> dict[str, str]:
    from outselect_py.tables import read_cells
    from outselect_py.tables.frames import find_columns

    cells = read_cells(path, header=True)
    return dict(cells.iloc[:, find_columns(cells, ["name", "family"])].astype(str).to_numpy())
