"""How features are declared: names, meanings and the need for labels sit beside the code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from outselect_py.features.summaries import STATISTICS


class Undefined(Exception):
    """No feature of a family has a value on this table. The message says why."""


@dataclass(frozen=True, eq=False)
class Family:
    """A few features that one function computes together."""

    group: str
    meanings: Mapping[str, str]  # by name; for a scaled family, by the stem of the name
    compute: Callable[[Any], ArrayLike]  # takes a Space if scaled, else a Dataset
    scaled: bool
    needs_labels: bool
    needs_neighbours: bool
    undefined: str  # why a value is NaN, when the function raised no more exact reason
    in_r: str | None  # how the original differs; None if it lacks these features


def family(
    group: str,
    meanings: Mapping[str, str],
    *,
    scaled: bool = False,
    needs_labels: bool = False,
    needs_neighbours: bool = False,
    undefined: str = "",
    in_r: str | None = "",
) -> Callable[[Callable[[Any], ArrayLike]], Family]:
    """Declare a function that returns one value for each name in `meanings`, in that order."""
    return lambda compute: Family(
        group, meanings, compute, scaled, needs_labels, needs_neighbours or scaled, undefined, in_r
    )


RATIO_UNDEFINED = (
    "The statistic is 0 on the rows in the denominator, or a group has too few rows for it."
)


def ratio_meanings(
    stem: str, quantity: str, above: str, below: str, tails: tuple[str, str] = ("95P", "05P")
) -> dict[str, str]:
    """Names and meanings for the ratios of the eight statistics between two groups of rows."""
    suffixes = ("Mean", "Median", "SD", "IQR", "Max", "Min", *tails)
    return {
        f"{stem}_{suffix}": f"Ratio of the {statistic} of {quantity}: {above} over {below}."
        for suffix, statistic in zip(suffixes, STATISTICS, strict=True)
    }


def overlap_meanings(stem: str, proxies: str) -> dict[str, str]:
    return {
        f"{stem}_1": f"Share of the outliers that are {proxies}.",
        f"{stem}_2": f"Share of the {proxies} that are outliers.",
    }
