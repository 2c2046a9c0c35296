"""Arguments that several commands share."""

import argparse
import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

Arguments = argparse.ArgumentParser | argparse._ArgumentGroup


def add_seed_argument(parser: Arguments) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def add_output_argument(parser: Arguments, what: str, metavar: str = "OUT") -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=what)


def add_looking_for_argument(parser: Arguments, what: str) -> None:
    parser.add_argument(
        "--looking-for",
        choices=("errors", "groups", "anything"),
        default="anything",
        help=f"{what} (default: anything)",
    )


def add_clean_argument(parser: Arguments, what: str) -> None:
    parser.add_argument("--clean", action="store_true", help=what)


def add_candidates_argument(parser: Arguments, what: str) -> None:
    parser.add_argument(
        "--candidates",
        metavar="NAME",
        action="extend",
        # A comma inside brackets belongs to a name, as in GMM(1, core).
        type=lambda text: [name.strip() for name in re.split(r",(?![^()]*\))", text)],
        help=f"{what}; repeat it, or separate names with commas",
    )


def add_register_argument(parser: Arguments) -> None:
    add_function_argument(
        parser,
        "--register",
        "make a pyod or scikit-learn detector (a class or an instance) the candidate 'NAME on "
        "standard', such as sklearn.svm:OneClassSVM",
    )


def add_function_argument(parser: Arguments, option: str, what: str) -> None:
    parser.add_argument(
        option, metavar="MODULE:NAME", action="append", default=[], help=f"{what}; may be repeated"
    )


def imported(paths: list[str]) -> dict[str, Any]:
    """By name."""
    # An installed command, unlike `python`, does not look for modules in the working folder.
    if paths:
        sys.path.append(str(Path.cwd()))
    found = {}
    for path in paths:
        try:
            found[path.replace(":", ".").rpartition(".")[2]] = item = resolve_name(path)
        except (AttributeError, ImportError) as error:
            raise ValueError(f"Cannot register {path}: {error}") from error
        if not (callable(item) or hasattr(item, "fit")):
            raise ValueError(f"Cannot register {path}: it is no function and no detector.")
    return found


def register_detectors(paths: list[str]) -> None:
    from outselect_py.detectors import register_detector

    for name, found in imported(paths).items():
        try:
            register_detector(name, found() if isinstance(found, type) else found)
        except TypeError as error:
            raise ValueError(f"Cannot register {name}: {error}") from error


def add_running_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument("--jobs", type=int, default=-1, help="processes (default: one per core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    group.add_argument(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="where finished work is kept, so that a run resumes (default: OUT.cache)",
    )
    group.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="for one step on one table"
    )
    add_seed_argument(group)


def running_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `Runner`."""
    output = getattr(args, "output", None)
    cache = args.cache or (output and output.absolute().with_name(f"{output.name}.cache"))
    options = {"random_state": args.seed, "n_jobs": args.jobs, "cache": cache}
    if args.time_limit is not None:
        options["time_limit"] = args.time_limit
    if args.scheduler:
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError("--scheduler needs Dask. Install the `dask` extra.") from error
        options["client"] = Client(args.scheduler)
    return options
