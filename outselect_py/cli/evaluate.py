"""Cross-validate a selector by family, beside the alternatives."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from outselect_py.cli.options import add_running_arguments, running_options
from outselect_py.cli.studies import read_results
from outselect_py.cli.train import add_training_arguments

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    parser.add_argument("--folds", type=int, default=10, help="of families (default: 10)")
    parser.add_argument("--forests", action="store_true", help="add outselect's own method")
    parser.add_argument("--ablation", action="store_true", help="show what each group adds")
    parser.add_argument(
        "--corpus",
        type=Path,
        metavar="FOLDER",
        help="the corpus that was measured: judge its labelled tables beside peers",
    )
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw the comparison")
    add_running_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from outselect_py.research import ablation, corpus_checks, cross_validate
    from outselect_py.research.evaluation import compare
    from outselect_py.research.runner import Runner
    from outselect_py.tables import check_destination

    if args.plot:
        check_destination(args.plot)
    data = read_results(args, args.clean)
    folding = {"n_folds": args.folds, "random_state": args.seed, "looking_for": args.looking_for}
    folding["metric"] = args.metric
    if args.corpus and args.looking_for == "errors":
        raise ValueError("--corpus compares on its labelled tables, which hold no planted errors.")
    peers = corpus_checks.peer_scores(args.corpus, data.clean) if args.corpus else None
    found = cross_validate(data, groups=args.groups, forests=args.forests, **folding)
    found = found if peers is None else found.only(peers.index.unique("table"))
    summary = found.summary(peers)
    for metric in summary.columns.unique(0):
        _show(f"{metric}: family means, and the selector's lead", summary[metric])
    _show("Coverage of the 90% intervals", found.coverage())
    if args.plot:
        from outselect_py.report.comparison import plot_comparison

        plot_comparison(summary).savefig(args.plot)
    if args.corpus and not data.clean:
        runner = Runner(**running_options(args))
        gains = corpus_checks.known_outlier_gains(
            found.selectors, args.corpus, runner, args.looking_for
        )
        title = f"roc_auc with known outliers, on {len(gains)} families, and the lead of 5 known"
        _show(title, compare(gains, "5 known"))
        exact = corpus_checks.exact_feature_means(found, args.corpus, runner)
        _show("The selector on exact features", exact.to_frame("mean"))
    if args.ablation:
        _show("Ablation", ablation(data, **folding))


def _show(title: str, table: "pd.DataFrame") -> None:
    print(f"{title}\n{table.to_string(float_format='{:.4f}'.format, na_rep='')}\n", flush=True)
