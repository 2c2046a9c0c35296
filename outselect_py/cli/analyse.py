"""Analyse measured tables: instance space, scalings, detector clusters and difficulty."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from outselect_py.cli.studies import add_results_arguments, read_results, result_files

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from outselect_py.research.analyses import InstanceSpace, Study

SHOWN_ROWS = 12
PICTURES = (".png", ".svg", ".pdf")


class Findings(NamedTuple):
    text: list[str]
    table: "pd.DataFrame"
    draw: Callable[[], "Figure"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    analyses = parser.add_subparsers(title="analyses", metavar="ANALYSIS", required=True)

    space = _add_analysis(analyses, "space", _space, "each table's place")
    space.add_argument(
        "--good",
        choices=("absolute", "relative"),
        default="absolute",
        help="a ROC AUC of at least 0.8 (the default), or within 0.05 of the best",
    )
    space.add_argument(
        "--show", metavar="NAME", action="append", help="a candidate to draw; may be repeated"
    )
    space.add_argument(
        "--place",
        type=Path,
        metavar="TABLE",
        action="append",
        default=[],
        help="a new table to place in the space; may be repeated",
    )
    space.add_argument("--label", metavar="COLUMN", help="the new tables' column of labels")
    space.add_argument(
        "--ignore", metavar="COLUMN", action="append", default=[], help="a column of theirs to skip"
    )

    scaling = _add_analysis(analyses, "scaling", _scaling, "each detector's tests")
    scaling.add_argument(
        "--scalings",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B",
        help="those to compare (default: the measured of minmax,standard,robust,mad,none)",
    )
    clusters = _add_analysis(analyses, "clusters", _clusters, "each detector's cluster")
    clusters.add_argument("--clusters", type=int, metavar="N", help="(default: from the tree)")
    difficulty = _add_analysis(analyses, "difficulty", _difficulty, "every table's figures")
    for analysis in (scaling, clusters, difficulty):
        analysis.set_defaults(place=[])


def _add_analysis(
    analyses: argparse._SubParsersAction, name: str, find: Callable[..., Findings], written: str
) -> argparse.ArgumentParser:
    parser = analyses.add_parser(name, help=find.__doc__, description=find.__doc__)
    add_results_arguments(parser)
    parser.add_argument(
        "--candidates", metavar="NAME", action="append", help="use only these; may be repeated"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help=f"write {written}: .csv, .parquet or .rds"
    )
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw it: .png, .svg or .pdf")
    parser.set_defaults(find=find)
    return parser


def run(args: argparse.Namespace) -> None:
    from outselect_py.research.analyses import as_study
    from outselect_py.tables import atomic_path, check_destination, check_output, write_table

    inputs = [*result_files(args), *args.place]
    inputs += [file for path in inputs if path.is_dir() for file in path.iterdir()]
    if args.output:
        check_output(args.output, inputs=inputs)
    if args.plot:
        check_destination(args.plot, inputs=inputs)
        if args.plot.suffix.lower() not in PICTURES:
            raise ValueError(f"Cannot draw {args.plot}. End its name with one of {PICTURES}.")

    args.results = read_results(args)
    study = as_study(args.results, metric=args.metric, candidates=args.candidates)
    findings = args.find(study, args)
    tables, families = len(study.families), study.families.nunique()
    heading = f"{study.metric} on {tables:,} tables in {families:,} families"
    print(heading, *findings.text, sep="\n\n")
    if args.output:
        write_table(findings.table.reset_index(), args.output, inputs=inputs)
        print(f"Wrote {args.output}")
    if args.plot:
        with atomic_path(args.plot) as draft:
            findings.draw().savefig(draft, format=args.plot.suffix[1:].lower())
        print(f"Wrote {args.plot}")


def _space(study: "Study", args: argparse.Namespace) -> Findings:
    """Project the tables onto a plane, and find where each detector is good."""
    import pandas as pd

    from outselect_py.report import plot_instance_space
    from outselect_py.research.analyses import instance_space

    if study.features is None:
        raise ValueError("An instance space needs features. Name their file with --features.")
    space = instance_space(study, good=args.good)
    text = [f"On unseen families, the plane predicts {space.explained():.0%} of the variance."]
    for axis, correlations in space.correlations().items():
        strongest = correlations[correlations.abs().nlargest(3).index]
        text.append(f"{axis} follows " + ", ".join(f"{n} ({r:+.2f})" for n, r in strongest.items()))
    shown = args.candidates or study.single_detectors().performance.columns
    regions = space.footprints().loc[lambda regions: regions.index.isin(shown)]
    text.append(_shown("Regions of good performance", regions, SHOWN_ROWS))
    table, new = space.points.join(study.families), None
    if args.place:
        new = _describe(space, args)
        places = space.place(new)
        for name, chances in space.chances(places).iterrows():
            title = "{} lies at ({:.2f}, {:.2f})".format(name, *places.loc[name])
            best = chances[regions.index].dropna().nlargest(3).to_frame("good nearby")
            text.append(_shown(title, best) if len(best) else f"{title}, far from every table.")
        table = pd.concat([table, places]).rename_axis("table")
    return Findings(text, table, lambda: plot_instance_space(space, args.show, new))


def _describe(space: "InstanceSpace", args: argparse.Namespace) -> "pd.DataFrame":
    """The new tables' features, computed as those of the space's own tables were."""
    import pandas as pd

    from outselect_py.detectors.sample import Sample
    from outselect_py.research import feature_table
    from outselect_py.research.sources import as_sources
    from outselect_py.selector.description import describe_sample

    ignored = [name for given in args.ignore for name in given.split(",")]
    sources = as_sources(args.place, args.label, ignore=ignored)
    if definition := args.results.definition:
        return feature_table(
            sources, definition=definition, random_state=args.results.seed, n_jobs=1
        )
    names = space.loadings.index.tolist()
    rows = {s.name: describe_sample(Sample(s.load()[0], 0), names) for s in sources}
    return pd.DataFrame(rows).T


def _scaling(study: "Study", args: argparse.Namespace) -> Findings:
    """Test how much the scaling of the columns matters."""
    from outselect_py.report import plot_critical_difference
    from outselect_py.research.analyses import compare_scalings, scaling_sensitivity

    found = scaling_sensitivity(study, args.scalings)
    test, reference = found.overall, found.cells["scaling"].cat.categories[0]
    text = [
        _shown(
            f"Friedman's test: chi-squared {test.statistic:.1f}, p = {test.p_value:.2g}; "
            f"critical difference {test.critical_difference:.2f}",
            test.mean_ranks.to_frame("mean rank"),
        ),
        _shown("Post-hoc tests", test.pairs),
        _shown("Each detector", found.detectors),
        _shown("Each scaling beside the first", compare_scalings(study, reference)),
    ]
    try:
        model = found.mixed_model()
    except ValueError as error:
        text.append(f"No mixed model. {error}")
    else:
        title = f"{model.formula}\nWald's test of the scalings: p = {model.p_value:.2g}"
        text.append(_shown(title, model.effects))
        text.append(_shown("Random effects", model.deviations.to_frame("deviation")))
    return Findings(text, found.detectors, lambda: plot_critical_difference(test))


def _clusters(study: "Study", args: argparse.Namespace) -> Findings:
    """Cluster the detectors that perform alike."""
    from outselect_py.report import plot_clusters
    from outselect_py.research.analyses import cluster_detectors

    found = cluster_detectors(study, args.clusters)
    text = [_shown("Clusters, best first", found.members)]
    return Findings(text, found.members, lambda: plot_clusters(found))


def _difficulty(study: "Study", args: argparse.Namespace) -> Findings:
    """Rate how hard each table is, and how much the detectors differ on it."""
    from outselect_py.report import plot_difficulty
    from outselect_py.research.analyses import table_difficulty

    tables = table_difficulty(study)
    text = [_shown("Hardest first", tables, SHOWN_ROWS)]
    if len(tables) > SHOWN_ROWS:
        diverse = tables.sort_values("diversity", ascending=False)
        text.append(_shown("Most diverse first", diverse, SHOWN_ROWS))
    return Findings(text, tables, lambda: plot_difficulty(tables))


def _shown(title: str, table: "pd.DataFrame", most: int | None = None) -> str:
    head = table.iloc[:most]
    part = f" ({len(head)} of {len(table):,})" if len(head) < len(table) else ""
    return f"{title}{part}\n{head.to_string(float_format='{:.3g}'.format, na_rep='')}"
