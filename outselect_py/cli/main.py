"""Parse the command line, run one subcommand, and show its errors without a traceback."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from outselect_py.cli.options import register_detectors

# Each has `add_arguments(parser)` and `run(args)`. Heavy imports wait inside `run`, so that
# `--help` answers at once.
COMMANDS = (
    *("recommend", "score", "fit", "review", "features", "coreset", "crosscheck"),
    *("performance", "measure", "train", "evaluate", "analyse", "export"),
)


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A column's name may have letters that the console's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    from outselect_py.cli.compiling import announce_compiling

    try:
        with warnings.catch_warnings(), announce_compiling():
            warnings.showwarning = lambda message, *_, **__: _complain(message)
            if getattr(args, "register", None):
                register_detectors(args.register)
            return args.run(args) or 0
    except BrokenPipeError:  # as in `outselect ... | head`
        return 1
    except (ValueError, OSError, ImportError) as error:
        _complain(error)
        return 1
    except MemoryError:
        _complain("Out of memory. Use --ignore to leave columns out, or save the table as Parquet.")
        return 1
    except KeyboardInterrupt:
        return 130


def _complain(message: object) -> None:
    print(f"outselect: {message}", file=sys.stderr)
