"""The look that all plots share. It is set on each figure, never in matplotlib's settings."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

INK, MUTED, FAINT, RULE = "#1c2430", "#5b6675", "#aeb7c3", "#e3e7ec"
BLUE, PALE_BLUE, ORANGE = "#1f66b3", "#dceafa", "#d4570f"
# They stay apart with the common kinds of colour blindness.
CYCLE = (BLUE, ORANGE, "#00875f", "#a8529b", "#a67c00", "#3a9fcf", "#b3261e", INK)
SMALL, NORMAL = 9, 10


def new_figure(width: float, height: float) -> Figure:
    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08, wspace=0.03)
    return Figure((width, height), dpi=150, facecolor="white", layout=layout)


def tidy(axes: Axes, x_label: str = "", y_label: str = "", title: str = "") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(which="both", color=FAINT, labelcolor=MUTED, labelsize=SMALL)
    axes.set_axisbelow(True)
    axes.set_xlabel(x_label, color=MUTED, fontsize=SMALL)
    axes.set_ylabel(y_label, color=MUTED, fontsize=SMALL)
    axes.set_title(title, loc="left", color=INK, fontsize=NORMAL, fontweight="bold")


def with_literal_text(figure: Figure) -> Figure:
    """Users' names may hold dollar signs, which matplotlib would read as mathematics."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure
