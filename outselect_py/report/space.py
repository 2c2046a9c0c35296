"""The picture of an instance space."""

import textwrap
from collections.abc import Iterable

import pandas as pd
from matplotlib.figure import Figure

from outselect_py.detectors.candidates import algorithm_of
from outselect_py.report import style
from outselect_py.report.regions import add_legend, draw_places, draw_region
from outselect_py.research.analyses import InstanceSpace
from outselect_py.research.analyses.study import measured_names

PANELS = 6
PANELS_PER_ROW = 3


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


def _leaders(space: InstanceSpace) -> list[str]:
    singles = space.study.single_detectors().performance.columns
    names = (space.study.weights @ space.good[singles]).sort_values(ascending=False).index
    if len(names) <= PANELS:
        return names.tolist()
    is_repeat = names.map(algorithm_of).duplicated()
    return [*names[~is_repeat], *names[is_repeat]][:PANELS]
