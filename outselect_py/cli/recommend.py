"""Recommend an outlier detector for a table."""

import argparse
import json
import sys
from pathlib import Path

from outselect_py.cli.choosing import add_choosing_arguments, read_learning_set, recommend
from outselect_py.cli.inputs import add_table_arguments
from outselect_py.cli.reporting import check_report, write_report

SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--report", type=Path, metavar="OUT.html", help="also score the rows, and write a page"
    )
    add_choosing_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.report:
        check_report(args)
    learning = read_learning_set(args)
    recommendation = recommend(learning, args)
    if args.report:
        write_report(recommendation, learning, args)
        print(f"Wrote {args.report}", file=sys.stderr)
    ranking = recommendation.ranking
    if args.json:
        result = {
            "name": recommendation.name,
            "looking_for": args.looking_for,
            "clean": args.clean,
            "metric": recommendation.verdict.metric,
            "ranking": ranking.rename_axis("name").reset_index().to_dict("records"),
            "explanation": recommendation.explain(),
            "notes": [note._asdict() for note in recommendation.notes],
        }
        print(json.dumps(result, indent=2))
        return
    print(recommendation.explain())
    print(f"\n{'gain':>6}  {'90% interval':<14}  {'CPU s':>6}  candidate")
    for name, gain, low, high, seconds, *_ in ranking.head(SHOWN).itertuples():
        print(f"{gain:+.3f}  {low:+.2f} to {high:+.2f}  {seconds:6.2f}  {name}")
    aim, command, suffix = (
        ("save it for new rows", "fit", "npz")
        if args.clean
        else ("score the rows with it", "score", "csv")
    )
    print(f"\nTo {aim}, run `outselect {command}` with the same arguments and -o OUT.{suffix}")
