"""Check the most suspect rows one by one, and get a better list after each answer."""

import argparse
import shutil
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli.choosing import add_choosing_arguments, refuse_steering, steering
from outselect_py.cli.fit import add_threshold_arguments
from outselect_py.cli.inputs import add_table_arguments, load, reading_options

if TYPE_CHECKING:
    import pandas as pd

    from outselect_py.cli.answers import AnswersFile
    from outselect_py.review import Review

KEYS = {"y": True, "n": False, "s": None}
PROMPT = "A real outlier?  [y]es  [n]o  [s]kip  [u]ndo  [q]uit  "
MOST_CELLS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--model", type=Path, help="review this saved detector's alarms in FILE")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT.npz",
        help="save a detector that heeds the answers",
    )
    parser.add_argument(
        "--list",
        type=int,
        metavar="N",
        help="ask nothing, but add the next N rows to the answers file, to fill in a spreadsheet",
    )
    add_threshold_arguments(parser)
    add_choosing_arguments(parser, needs_answers=True)


def run(args: argparse.Namespace) -> None:
    from outselect_py.cli.answers import AnswersFile
    from outselect_py.cli.fit import check_model_path

    if args.list is not None and args.list < 0:
        raise ValueError(f"--list takes a number of rows, not {args.list}.")
    file = AnswersFile(args.answers, args.encoding)
    if args.list != 0:
        file.check_writable([args.file])
    if args.output:
        check_model_path(args.output, [args.file, args.answers])
    review, cells = _start(args, file)
    if args.list is None:
        _ask(review, cells, file)
    elif args.list and (rows := review.next(args.list)):
        file.put(rows, None, cells.take(rows), ["; ".join(_reasons(review, r)) for r in rows])
        print(f"Listed {len(rows)} rows. Write yes or no under `answer`, and run this again.")
    verdicts = [*file.verdicts.values()]
    print(
        f"{args.answers} holds {verdicts.count(True)} yes, {verdicts.count(False)} no and "
        f"{verdicts.count(None)} skipped."
    )
    if args.output:
        review.detector().save(args.output)
        print(f"Wrote {args.output}")


def _start(args: argparse.Namespace, file: "AnswersFile") -> tuple["Review", "pd.DataFrame"]:
    from outselect_py.cli.choosing import known_positions, marking_columns
    from outselect_py.detectors import load_detector
    from outselect_py.review import Review
    from outselect_py.tables import read_cells
    from outselect_py.tables.options import ReadOptions
    from outselect_py.tables.typed_frames import with_kinds

    args.ignore = [*args.ignore, *marking_columns(args)]
    if args.model:
        refuse_steering(args, allowed=("answers", "known_outliers", "known_inliers"))
        detector, cells = load_detector(args.model), read_cells(args.file, **reading_options(args))
        kinds = detector._fitted.encoder.spellings(cells, ReadOptions(**reading_options(args)))
        features, options = with_kinds(cells, kinds), {"detector": detector}
    else:
        cells, features, _ = load(args)
        rates = {"contamination": args.contamination, "false_alarm_rate": args.false_alarm_rate}
        options = steering(args) | rates
    file.verify([cells], args.file)
    verdicts = file.verdicts
    review = Review(features, **options)
    outliers, inliers = known_positions(args, lambda: iter([cells]), len(cells))
    review.answer(dict.fromkeys(outliers, True) | dict.fromkeys(inliers, False) | verdicts)
    review.skip(row for row, verdict in verdicts.items() if verdict is None)
    return review, cells


def _ask(review: "Review", cells: "pd.DataFrame", file: "AnswersFile") -> None:
    from outselect_py.cli.answers import WORDS
    from outselect_py.cli.keys import key_reader

    done = [*file.verdicts]
    again: list[int] = []
    with key_reader() as read_key:
        while rows := again or review.next(1):
            row, reasons, again = rows[0], _reasons(review, rows[0]), []
            _show(row, reasons, cells, review)
            key = _wait_for(read_key, "ynsq" + "u" * bool(done))
            print({"u": "undo", "q": "quit"}.get(key) or WORDS[KEYS[key]])
            if key == "q":
                return
            if key == "u":
                again = [done.pop()]
                file.clear(again[0])
                review.answer({again[0]: None})
                continue
            file.put([row], WORDS[KEYS[key]], cells.take([row]), ["; ".join(reasons)])
            review.skip([row]) if key == "s" else review.answer({row: KEYS[key]})
            done.append(row)
    print("\nEvery row has been checked.")


def _wait_for(read_key: Callable[[], str], allowed: str) -> str:
    print(PROMPT, end="", flush=True)
    while (key := read_key().lower()) not in ("", "\x03", "\x04"):  # the end, Ctrl-C and Ctrl-D
        if key[0] in allowed:
            return key[0]
    return "q"


def _reasons(review: "Review", row: int) -> list[str]:
    return [finding.reason for finding in review.findings(row)]


def _show(row: int, reasons: list[str], cells: "pd.DataFrame", review: "Review") -> None:
    from outselect_py.detectors.wording import spell

    answers = [*review.answers.values()]
    named = [f"{spell(name)}={spell(cell)}" for name, cell in cells.iloc[row, :MOST_CELLS].items()]
    named += [f"and {cells.shape[1] - MOST_CELLS:,} more"] * (cells.shape[1] > MOST_CELLS)
    width = max(40, shutil.get_terminal_size().columns - 1)
    print(f"\nRow {row}    (so far {sum(answers)} real of {len(answers)})")
    for text, first in [(", ".join(named), "  "), *((reason, "  > ") for reason in reasons)]:
        # A cell may hold control characters, which a terminal would obey.
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        print(textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * len(first)))
