"""Train a selector on a meta-dataset."""

import argparse
from pathlib import Path

from outselect_py.cli.options import add_output_argument, add_register_argument, add_seed_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    add_output_argument(parser, "the selector to write, for --selector", "OUT.npz")
    add_seed_argument(parser)


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        metavar="FOLDER",
        help="from `outselect measure` (default: the shipped meta-dataset)",
    )
    parser.add_argument(
        "--groups",
        type=lambda text: text.split(","),
        help="the feature groups to learn from, such as landmarks,kde (default: those that help)",
    )
    add_register_argument(parser)


def run(args: argparse.Namespace) -> None:
    from outselect_py.research import load_metadataset, train_selector
    from outselect_py.tables import check_destination

    check_destination(args.output, inputs=args.data.glob("*.parquet") if args.data else ())
    data = load_metadataset(args.data)
    selector = train_selector(data, groups=args.groups, random_state=args.seed)
    selector.save(args.output)
    print(f"Wrote {selector} to {args.output}")
