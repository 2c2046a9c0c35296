"""Train a selector on a meta-dataset."""

import argparse
from pathlib import Path

from outselect_py.cli.options import (
    add_clean_argument,
    add_looking_for_argument,
    add_output_argument,
    add_register_argument,
    add_seed_argument,
)
from outselect_py.cli.studies import add_results_arguments, read_results, result_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    add_output_argument(parser, "the selector to write, for --selector", "OUT.npz")
    add_seed_argument(parser)
    parser.add_argument(
        "--judges", action="store_true", help="DATA is a corpus: train the cell judges' weights"
    )
    parser.add_argument(
        "--guide", action="store_true", help="DATA is a corpus: train the weights for answers"
    )
    parser.add_argument(
        "--plane", action="store_true", help="fit the plane in which reports place a table"
    )


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    add_results_arguments(parser)
    parser.add_argument(
        "--groups",
        type=lambda text: text.split(","),
        help="the feature groups to learn from, such as landmarks,kde (default: those that help)",
    )
    add_looking_for_argument(parser, "learn from the tasks with planted errors, the others, or all")
    add_clean_argument(parser, "learn from clean histories, as `measure --clean` gives them")
    add_register_argument(parser)


def run(args: argparse.Namespace) -> None:
    from outselect_py.detectors.network import save_networks
    from outselect_py.research import train_selector
    from outselect_py.tables import check_destination

    check_destination(args.output, inputs=result_files(args))
    if args.judges:
        from outselect_py.research.judges import gather_lessons, train_judges

        save_networks(train_judges(gather_lessons(args.data or Path())), args.output)
        print(f"Wrote the judges' weights to {args.output}")
        return
    if args.guide:
        from outselect_py.research.reviews import gather_reviews, train_guide

        lessons = gather_reviews(args.data or Path())
        save_networks({"Guide": train_guide(lessons.values())}, args.output)
        print(f"Wrote the guide's weights to {args.output}")
        return
    if args.plane:
        from outselect_py.research.analyses.space import report_space
        from outselect_py.selector.plane import save_plane

        save_plane(report_space(read_results(args, args.clean)), args.output)
        print(f"Wrote the plane to {args.output}")
        return
    selector = train_selector(
        read_results(args, args.clean),
        looking_for=args.looking_for,
        groups=args.groups,
        metric=args.metric,
        random_state=args.seed,
    )
    selector.save(args.output)
    print(f"Wrote {selector} to {args.output}")
