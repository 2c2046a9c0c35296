"""The picture of a cross-validation: the selector beside the alternatives."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from outselect_py.report import style
from outselect_py.research.evaluation import SELECTOR
from outselect_py.selector.explanation import METRIC_NAMES

CEILING = "Best in hindsight"


def plot_comparison(summary: pd.DataFrame) -> Figure:
    """Draw `Evaluation.summary()`: each method's mean, with its paired 95% interval.

    An interval is that of the method's difference from the selector, so one that stops short of
    the selector's line is a clear difference.
    """
    metrics = summary.columns.unique(0)
    # No method can reach the ceiling, and drawing it would squeeze the rest together.
    methods = summary.drop(index=CEILING, errors="ignore")
    methods = methods.sort_values([(metrics[0], "mean")], ascending=False, kind="stable")
    figure = style.new_figure(9, 1.15 + 0.33 * len(methods))
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, metrics, strict=True):
        name = METRIC_NAMES.get(metric, metric)
        ceiling = summary[metric]["mean"].get(CEILING)
        note = "" if ceiling is None else f"{CEILING}: {ceiling:.3f}"
        style.tidy(axes, note, title=name[0].upper() + name[1:])
        _draw_metric(axes, methods[metric])
    panels[0].set_yticks(range(len(methods)), methods.index, fontsize=style.NORMAL)
    panels[0].set_ylim(len(methods) - 0.4, -0.6)
    for label in panels[0].get_yticklabels():
        label.set(**_emphasis(label.get_text()))
    figure.supxlabel(
        "Means over held-out families. Bars: 95% interval of the paired difference from the "
        "selector.",
        color=style.MUTED,
        fontsize=style.SMALL,
    )
    return style.with_literal_text(figure)


def _draw_metric(axes: Axes, results: pd.DataFrame) -> None:
    axes.axvline(results["mean"][SELECTOR], color=style.BLUE, linewidth=1, linestyle=(0, (3, 2)))
    for place, (name, row) in enumerate(results.iterrows()):
        mean, emphasis = row["mean"], _emphasis(str(name))
        ends = mean + row["lead"] - row[["high", "low"]]
        axes.plot(ends, [place, place], color=style.FAINT, linewidth=3, solid_capstyle="round")
        axes.plot(mean, place, "o", color=emphasis["color"], markersize=6 + 2 * (name == SELECTOR))
        axes.annotate(
            f"{mean:.3f}",
            (1.02, place),
            xycoords=axes.get_yaxis_transform(),
            va="center_baseline",
            fontsize=style.NORMAL,
            **emphasis,
        )
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color=style.RULE, linewidth=0.7)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0, pad=8)


def _emphasis(method: str) -> dict:
    if method == SELECTOR:
        return {"color": style.BLUE, "fontweight": "bold"}
    return {"color": style.INK}
