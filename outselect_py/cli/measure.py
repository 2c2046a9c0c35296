"""Build a meta-dataset to train on: tasks, their features, and the candidates' performance."""

import argparse

from outselect_py.cli.options import (
    add_clean_argument,
    add_function_argument,
    add_output_argument,
    imported,
    running_options,
)
from outselect_py.cli.studies import (
    add_detector_arguments,
    add_families_argument,
    add_study_arguments,
    read_sources,
)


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
    add_families_argument(parser)
    add_function_argument(parser, "--feature", "a function of the table, as an array of floats")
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
        tables = with_families(read_sources(args), args.families)
        if args.plant is not None:
            tables = [task for s in tables for task in s.error_tasks(args.plant, args.seed)]
        elif args.derive is not None:
            tables = [task for s in tables for task in s.derived_tasks(args.derive, args.seed)]
    data = build_metadataset(
        tables,
        args.candidates,
        clean=args.clean,
        features=imported(args.feature),
        metrics=imported(args.add_metric),
        seeds=args.seeds,
        **running_options(args),
    )
    data.save(args.output)
    print(f"Wrote {data} to {args.output}")
