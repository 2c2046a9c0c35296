"""Candidates: one detector on one scaling, or an ensemble of a few. A name says which."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

from pyod.models.base import BaseDetector

from outselect_py.detectors.cells.judge import JUDGES
from outselect_py.detectors.recipes import RECIPES, Recipe
from outselect_py.detectors.scalings import SCALINGS

BASELINE = "IForest on minmax"
CELLS = "cells"
"""In place of a scaling, for the detectors that take the typed table."""

# The scalings that each recipe is measured on.
MEASURED_ON = {
    "IForest": "minmax asinh",
    "INNE": "standard asinh",
    "KNN(k=3)": "standard",
    "KNN(k=0.5%)": "standard minmax robust asinh whitened",
    "KNN(k=3%)": "standard minmax robust asinh normal whitened",
    "KNN(k=12%)": "standard minmax asinh normal",
    "KNN(k=3%, L1)": "standard minmax robust",
    "KNN(k=1%, core)": "standard minmax asinh normal",
    "KNN(k=6%, core)": "standard minmax robust asinh normal blend",
    "KNN(k=6%, L1, core)": "standard asinh blend",
    "ODM(k=3%)": "standard asinh",
    "ABOD": "standard",
    "CBLOF": "standard asinh",
    "LOF(k=1%)": "standard whitened",
    "LOF(k=10%)": "standard minmax whitened",
    "LOF(k=20)": "standard",
    "COF": "standard",
    "KDE": "standard",
    "OCSVM": "standard minmax",
    "HBOS": "standard",
    "LODA": "standard",
    "ECOD": "standard",
    "COPOD": "standard",
    "PCA": "standard",
    "MCD": "standard",
    "GMM(1)": "standard",
    "GMM(1, core)": "standard asinh blend",
    "GMM(4)": "standard asinh",
    "Contrast": "standard normal blend",
    "Kinship": "standard blend",
    "Rarity": "standard",
    "Zeros": "none",
    **dict.fromkeys(JUDGES, CELLS),
}

# An ensemble takes one detector from each role, so that its members err in different ways.
ROLES = {
    "extreme values": ("KNN(k=6%, L1, core) on standard", "GMM(1, core) on standard"),
    "damped tails": (
        "KNN(k=6%, L1, core) on asinh",
        "KNN(k=6%, core) on asinh",
        "GMM(1, core) on asinh",
    ),
    "rare combinations": ("KNN(k=1%, core) on normal", "KNN(k=6%, core) on blend"),
    "alike outliers": ("Contrast on blend", "Contrast on standard", "Kinship on blend"),
}
_BROAD = (
    "GMM(1, core) on standard + GMM(1, core) on blend + Contrast on normal + Rarity on standard"
)
TEAMS = [
    f"{_BROAD} + KNN(k=12%) on normal + Zeros on none",
    f"{_BROAD} + KNN(k=12%) on normal",
    f"{_BROAD} + KNN(k=12%) on minmax + Zeros on none",
]
# A judge names the wrong cells, and the others order the rows that it finds no fault with.
MIXES = [f"{judge} on {CELLS} + {team}" for judge in JUDGES for team in TEAMS]
JURIES = [
    f"Jury on {CELLS} + {other}"
    for other in (
        "Linear on cells",
        "Trees on cells",
        "KNN(k=3) on standard",
        "LOF(k=20) on standard",
    )
]


# With a clean history nothing needs trimming, and narrow neighbourhoods beat wide ones.
CLEAN_MEMBERS = [
    BASELINE,
    *(f"Nearest on {scaling}" for scaling in ("normal", "decorrelated", "minmax")),
    *(f"Sparsity on {scaling}" for scaling in ("whitened", "decorrelated")),
    "Rarity on standard",
    *(f"{judge} on {CELLS}" for judge in ("Gaps", "Trees", "Jury")),
]
_CLEAN_ROLES = (
    ("Jury on cells", "Trees on cells", ""),
    ("Nearest on normal", "Nearest on decorrelated", "Nearest on normal + Nearest on minmax"),
    ("Sparsity on whitened", "Sparsity on decorrelated", ""),
    ("Rarity on standard", ""),
)
CLEAN_TEAMS = [" + ".join(filter(None, team)) for team in product(*_CLEAN_ROLES)]


@dataclass(frozen=True)
class Member:
    """One detector on one scaling."""

    recipe: Recipe
    scaling: str

    @property
    def name(self) -> str:
        return f"{self.recipe.name} on {self.scaling}"


@dataclass(frozen=True)
class Candidate:
    """One member, or an ensemble of several."""

    members: tuple[Member, ...]

    @property
    def name(self) -> str:
        return " + ".join(member.name for member in self.members)

    @property
    def n_judges(self) -> int:
        return sum(member.recipe.judges_cells for member in self.members)

    def __repr__(self) -> str:
        return repr(self.name)


def as_candidate(name: str | Candidate) -> Candidate:
    """Read a name such as `"KNN(k=3%) on robust + IForest on minmax"`."""
    if isinstance(name, Candidate):
        return name
    if not isinstance(name, str):
        raise TypeError(
            f"Expected a candidate's name, such as {BASELINE!r}, got {name!r}. "
            "Give an outlier rate as contamination=, and a pyod detector to register_detector()."
        )
    return Candidate(tuple(_member(part) for part in name.split(" + ")))


def is_single(name: str) -> bool:
    """Whether a name is that of one detector, and not of an ensemble."""
    return " + " not in name


def as_candidates(names: str | Iterable[str]) -> list[Candidate]:
    """Read one name or many, keeping each once."""
    candidates = [as_candidate(name) for name in ([names] if isinstance(names, str) else names)]
    if not candidates:
        raise ValueError("There are no candidates. Name at least one from candidate_names().")
    return list(dict.fromkeys(candidates))


def members_of(candidates: Iterable[str | Candidate]) -> list[Member]:
    """The members that the candidates need, each once."""
    return list(dict.fromkeys(m for name in candidates for m in as_candidate(name).members))


def candidate_names(*, ensembles: bool = True, clean: bool = False) -> list[str]:
    """Every candidate that is measured by default, registered ones included."""
    names = [f"{name} on {on}" for name, scalings in MEASURED_ON.items() for on in scalings.split()]
    teams = [*(" + ".join(team) for team in product(*ROLES.values())), *TEAMS, *MIXES, *JURIES]
    if clean:
        names = CLEAN_MEMBERS + [name for name in names if _member(name).recipe.kind == "custom"]
        teams = [team for team in CLEAN_TEAMS if not is_single(team)]
    return names + teams if ensembles else names


def register_detector(
    name: str, detector: BaseDetector, *, scalings: Iterable[str] = ("standard",), **how: Any
) -> list[str]:
    """Make any pyod detector a candidate on each of `scalings`, and return the candidates' names.

    `how` sets the fields of `Recipe`, such as `fit_rows` (10,000 here) or `distinct`.
    """
    if not isinstance(detector, BaseDetector):
        raise TypeError(f"Expected an unfitted pyod detector such as KNN(), got {detector!r}.")
    if " + " in name or " on " in name:
        raise ValueError(f"{name!r} contains ' + ' or ' on ', which separate a name's parts.")
    if name in RECIPES and RECIPES[name].kind != "custom":
        raise ValueError(f"{name!r} is a built-in detector. Choose another name.")
    scalings = [_checked_scaling(scaling) for scaling in scalings]
    RECIPES[name] = Recipe(name, "custom", detector, **{"fit_rows": 10_000, **how})
    MEASURED_ON[name] = " ".join(scalings)
    return [f"{name} on {scaling}" for scaling in scalings]


def _member(name: str) -> Member:
    recipe, _, scaling = name.partition(" on ")
    if recipe not in RECIPES:
        raise ValueError(
            f"There is no detector {recipe!r}. Use one of {list(RECIPES)}, "
            "or add your own with register_detector() first."
        )
    if RECIPES[recipe].judges_cells:
        if scaling != CELLS:
            raise ValueError(f"{recipe} takes no scaling. Its name is '{recipe} on {CELLS}'.")
        return Member(RECIPES[recipe], CELLS)
    return Member(RECIPES[recipe], _checked_scaling(scaling))


def _checked_scaling(scaling: str) -> str:
    if scaling not in SCALINGS:
        raise ValueError(
            f"There is no scaling {scaling!r}. A candidate is named 'DETECTOR on SCALING', "
            f"with one of {list(SCALINGS)}."
        )
    return scaling
