"""Candidates: one detector on one scaling, or an ensemble of a few. A name says which."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from outselect_py.detectors.cells.judge import JUDGES
from outselect_py.detectors.recipes import RECIPES, Recipe
from outselect_py.detectors.spelled import recipe_named, recipe_of
from outselect_py.scalings import SCALINGS

BASELINE = "IForest on minmax"
DEFAULT_SCALING = "standard"
CELLS = "cells"
"""In place of a scaling, for the detectors that take the typed table."""

# The scalings that each recipe is measured on.
MEASURED_ON = {
    "IForest": "minmax asinh",
    "INNE": "standard asinh",
    "KNN(k=3, mean)": "standard",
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
    **{
        f"{algorithm}(k=5%)": "standard"
        for algorithm in ("INFLO", "KDEOS", "LDF", "LDOF", "LoOP", "ODIN", "SimplifiedLOF")
    },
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
        "KNN(k=3, mean) on standard",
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
# To find anything, a team fills every role, and measures nearness in the columns as they are.
CLEAN_MIXES = [" + ".join(t) for t in product(*_CLEAN_ROLES) if all(t) and "on normal" in t[1]]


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
    label: str = ""
    """The user's own name for it."""

    @property
    def name(self) -> str:
        return self.label or " + ".join(member.name for member in self.members)

    @property
    def is_custom(self) -> bool:
        return any(member.recipe.kind == "custom" for member in self.members)

    @property
    def n_judges(self) -> int:
        return sum(member.recipe.judges_cells for member in self.members)

    def __repr__(self) -> str:
        return repr(self.name)


def as_candidate(given: Any) -> Candidate:
    """From a name such as `"KNN(k=3%) on robust + IForest on minmax"`, or an unfitted detector."""
    if isinstance(given, Candidate):
        return given
    if isinstance(given, str):
        return Candidate(tuple(_member(part) for part in given.split(" + ")))
    return Candidate((Member(recipe_of(given), DEFAULT_SCALING),))


def is_single(name: str) -> bool:
    """Whether a name is that of one detector, and not of an ensemble."""
    return " + " not in name


def algorithm_of(name: str) -> str:
    """A single detector's name without its settings and scaling. It need not be one of ours."""
    return name.partition(" on ")[0].partition("(")[0]


def as_candidates(given: Any) -> list[Candidate]:
    """One or many, each kept once, or a mapping from the user's own names.

    An object is scaled as a name such as "mine on robust" says.
    """
    if isinstance(given, Mapping):
        candidates = [_labelled(str(label), item) for label, item in given.items()]
    else:
        is_one = isinstance(given, str | Candidate) or hasattr(given, "get_params")
        candidates = [as_candidate(item) for item in ([given] if is_one else given)]
    if not candidates:
        raise ValueError("There are no candidates. Name at least one from candidate_names().")
    return list(dict.fromkeys(candidates))


def _labelled(label: str, given: Any) -> Candidate:
    members, (_, on, scaling) = as_candidate(given).members, label.rpartition(" on ")
    if on and scaling in SCALINGS and not isinstance(given, str | Candidate):
        members = (replace(members[0], scaling=scaling),)
    return Candidate(members, "" if label == Candidate(members).name else label)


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
    name: str, detector: Any, *, scalings: Iterable[str] = (DEFAULT_SCALING,), **how: Any
) -> list[str]:
    """Give a pyod or scikit-learn detector a name, and return it with each of `scalings`.

    `how` sets the fields of `Recipe`, such as `fit_rows` (10,000 here) or `distinct`.
    """
    recipe = recipe_of(detector, **how)
    if " + " in name or " on " in name:
        raise ValueError(f"{name!r} contains ' + ' or ' on ', which separate a name's parts.")
    if name in RECIPES and RECIPES[name].kind != "custom":
        raise ValueError(f"{name!r} is a built-in detector. Choose another name.")
    scalings = [_checked_scaling(scaling) for scaling in scalings]
    RECIPES[name] = replace(recipe, name=name)
    MEASURED_ON[name] = " ".join(scalings)
    return [f"{name} on {scaling}" for scaling in scalings]


def _member(name: str) -> Member:
    spelled, on, scaling = name.partition(" on ")
    if not (recipe := recipe_named(spelled)).judges_cells:
        return Member(recipe, _checked_scaling(scaling) if on else DEFAULT_SCALING)
    if on and scaling != CELLS:
        raise ValueError(f"{spelled} takes no scaling. Its name is '{spelled} on {CELLS}'.")
    return Member(recipe, CELLS)


def _checked_scaling(scaling: str) -> str:
    if scaling not in SCALINGS:
        raise ValueError(
            f"There is no scaling {scaling!r}. A candidate is named 'DETECTOR on SCALING', "
            f"with one of {list(SCALINGS)}."
        )
    return scaling
