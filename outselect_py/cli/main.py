"""Parse the command line, run one subcommand, and show its errors without a traceback."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

# Each has `add_arguments(parser)` and `run(args)`. Heavy imports wait inside `run`, so that
# `--help` answers at once.
COMMANDS = ("recommend", "score", "coreset", "crosscheck", "train")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="outselect", description="Pick an outlier detector for a table that has no labels."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"outselect_py.cli.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return args.run(args) or 0
    except (ValueError, OSError, ImportError) as error:
        print(f"outselect: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
