"""Draw a plane of tables: where a candidate is good, and where new tables lie."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from outselect_py.detectors.wording import shortened
from outselect_py.report import style
from outselect_py.selector.plane import GOOD_CHANCE, Plane

MOST_NAMED = 12


def draw_region(axes: Axes, space: Plane, candidate: str) -> None:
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
