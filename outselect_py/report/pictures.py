"""The report's two pictures."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from outselect_py.detectors import TableDetector
from outselect_py.detectors.candidates import BASELINE
from outselect_py.detectors.sample import Sample
from outselect_py.report import style
from outselect_py.report.regions import add_legend, draw_places, draw_region
from outselect_py.selector.description import describe_sample
from outselect_py.selector.plane import Plane, load_plane
from outselect_py.tables import Table

SIZE = (4.9, 3.6)
SHIPPED = Path(__file__).with_name("plane.npz")
BINS = 48
LINEAR_UP_TO = 30.0  # beyond it, one far score would squeeze the rest into a single bar


class Placement(NamedTuple):
    picture: str
    candidate: str
    """Whose region is drawn: the pick's, or Isolation Forest's if the pick was never measured."""
    chance: float | None
    """The share of nearby tables on which it is good. None if no table is near."""
    overall: float
    n_tables: int


@cache
def shipped_plane() -> Plane:
    return load_plane(SHIPPED)


def place_table(table: Table, fitted: TableDetector) -> Placement:
    space = shipped_plane()
    description = describe_sample(Sample(table, 0), space.loadings.index.tolist())
    place = space.place(description.rename("Your table"))
    candidate = fitted.name_ if fitted.name_ in space.good else BASELINE
    figure = style.new_figure(*SIZE)
    axes = figure.subplots()
    style.tidy(axes, "z1: outliers are easier to find to the right", "z2")
    draw_region(axes, space, candidate)
    draw_places(axes, place)
    add_legend(figure)
    chance = space.chances(place)[candidate].iloc[0]
    overall = space.weights @ space.good[candidate]
    return Placement(
        _as_uri(figure), candidate, None if np.isnan(chance) else chance, overall, len(space.good)
    )


def score_picture(scores: np.ndarray, threshold: float) -> str:
    return _as_uri(plot_scores(scores, threshold))


def plot_scores(scores: np.ndarray, threshold: float) -> Figure:
    """A histogram with an edge at the threshold, so that no bar mixes flagged rows with others."""
    is_long = abs(scores).max() > LINEAR_UP_TO
    warp, unwarp = (np.arcsinh, np.sinh) if is_long else (np.asarray, np.asarray)
    offsets = warp(scores) - warp(threshold)
    width = (max(offsets.max(), 0) - min(offsets.min(), 0)) / BINS or 1 / BINS
    bins, counts = np.unique(np.ceil(offsets / width), return_counts=True)
    left, right = (unwarp(warp(threshold) + edge * width) for edge in (bins - 1, bins))

    figure = style.new_figure(*SIZE)
    axes = figure.subplots()
    style.tidy(axes, "Score: higher is more abnormal", "Rows")
    colours = np.where(bins > 0, style.ORANGE, style.FAINT)
    axes.bar(left, counts, right - left, align="edge", color=colours, edgecolor="white", lw=0.4)
    axes.axvline(threshold, color=style.INK, linewidth=1, linestyle=(0, (3, 2)))
    top = axes.get_xaxis_transform()
    axes.text(threshold, 1.02, "Threshold", transform=top, ha="center", size=style.SMALL)
    if is_long:
        axes.set_xscale("asinh")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.set_xlim(min(left[0], threshold), max(right[-1], threshold))
    if counts.max() > 50:  # a lone far row must still show
        axes.set_yscale("log")
        axes.set_ylim(bottom=0.6)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    else:
        axes.locator_params(axis="y", integer=True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(axis="y", color=style.RULE, linewidth=0.7)
    return figure


def _as_uri(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=180, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
