"""The picture of an instance space."""

import textwrap
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from outselect_py.detectors.candidates import algorithm_of
from outselect_py.detectors.wording import shortened
from outselect_py.report import style
from outselect_py.research.analyses import InstanceSpace
from outselect_py.research.analyses.space import GOOD_CHANCE
from outselect_py.research.analyses.study import measured_names

PANELS = 6
PANELS_PER_ROW = 3
MOST_NAMED = 12


def plot_instance_space(
    space: InstanceSpace,
    candidates: Iterable[str] | None = None,
    new: pd.DataFrame | pd.Series | None = None,
) -> Figure:
    """One panel per candidate, with its region of good performance.

    `candidates` defaults to the six different algorithms that are most often good. `new` holds
    the features of tables to place in the space.
    """
    names = _leaders(space) if candidates is None else measured_names(candidates, space.good)
    places = None if new is None else space.place(new)
    columns = min(len(names), PANELS_PER_ROW)
    rows, side = -(-len(names) // columns), 3.2 if columns > 1 else 5.4
    figure = style.new_figure(side * columns, 0.85 * side * rows + 0.6)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    good = space.study.weights @ space.good
    for axes, name in zip(panels, names, strict=False):
        style.tidy(axes, "z1", "z2", textwrap.fill(name, int(10 * side)))
        axes.tick_params(labelbottom=True)
        note = f"Good on {good[name]:.0%}"
        axes.text(0.03, 0.95, note, transform=axes.transAxes, color=style.BLUE, size=style.SMALL)
        draw_region(axes, space, name)
        if places is not None:
            draw_places(axes, places)
    for axes in panels[len(names) :]:
        axes.remove()
    add_legend(figure)
    return style.with_literal_text(figure)


def draw_region(axes: Axes, space: InstanceSpace, candidate: str) -> None:
    """The tables, coloured by whether the candidate is good on them, over its region."""
    chance = space.grid[candidate].unstack().T.fillna(0)
    if (chance >= GOOD_CHANCE).any(axis=None):
        plane = (chance.columns, chance.index, chance)
        axes.contourf(*plane, [GOOD_CHANCE, 2], colors=[style.PALE_BLUE])
        axes.contour(*plane, [GOOD_CHANCE], colors=[style.BLUE], linewidths=0.6, zorder=3)
    is_good = space.good[candidate].to_numpy()
    size = float(np.clip(12_000 / len(is_good), 4, 36))
    colours = np.where(is_good, style.BLUE, style.FAINT)
    x, y = space.points.to_numpy().T
    axes.scatter(x, y, size, colours, linewidths=0, alpha=0.8, zorder=2)


def draw_places(axes: Axes, places: pd.DataFrame) -> None:
    axes.scatter(
        places["z1"], places["z2"], 260, style.ORANGE, marker="*", edgecolors="white", zorder=4
    )
    for name, x, y in places.itertuples() if len(places) <= MOST_NAMED else ():
        side = 1 if x < 0 else -1  # towards the middle, so that it stays inside
        axes.annotate(
            shortened(name, 24) if isinstance(name, str) else "New table",
            (x, y),
            (6 * side, 13),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            color=style.ORANGE,
            fontsize=style.SMALL,
            fontweight="bold",
            path_effects=[withStroke(linewidth=3.5, foreground="white")],
        )


def add_legend(figure: Figure) -> None:
    handles = [
        Line2D([], [], color=style.BLUE, marker="o", linestyle="", label="Good"),
        Line2D([], [], color=style.FAINT, marker="o", linestyle="", label="Not good"),
        Patch(fc=style.PALE_BLUE, ec=style.BLUE, lw=0.6, label="Good on most nearby tables"),
    ]
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=len(handles),
        frameon=False,
        fontsize=style.SMALL,
        labelcolor=style.MUTED,
        handletextpad=0.4,
    )


def _leaders(space: InstanceSpace) -> list[str]:
    singles = space.study.single_detectors().performance.columns
    names = (space.study.weights @ space.good[singles]).sort_values(ascending=False).index
    if len(names) <= PANELS:
        return names.tolist()
    is_repeat = names.map(algorithm_of).duplicated()
    return [*names[~is_repeat], *names[is_repeat]][:PANELS]
