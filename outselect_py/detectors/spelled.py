"""Recipes for detectors that are not built in: a name with settings, or the user's own object."""

import ast
import inspect
import re
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from pyod.models.base import BaseDetector

from outselect_py.detectors.recipes import RECIPES, Recipe, Share
from outselect_py.detectors.scikit import ScikitDetector

OWN_FIT_ROWS = 10_000


def recipe_named(name: str) -> Recipe:
    """A listed one, `KNN(k=5)`, `LOF(k=2%)`, or pyod's settings as in `IForest(n_estimators=9)`."""
    if name in RECIPES:
        return RECIPES[name]
    algorithm, bracket, settings = name.removesuffix(")").partition("(")
    if not (bracket and name.endswith(")") and (model := _model_of(algorithm))):
        raise ValueError(
            f"There is no detector {name!r}. Use one of {list(RECIPES)}, one with other settings "
            "such as 'KNN(k=5)', or an object of your own."
        )
    size = re.fullmatch(r"k=(?:([1-9]\d*)|(\d+(?:\.\d+)?)%)", settings)
    if size and "n_neighbors" in inspect.signature(resolve_name(str(model.detector))).parameters:
        k = Share(0, int(size[1])) if size[1] else Share(float(size[2]) / 100)
        sized = {**model.settings, "n_neighbors": k}
        fit_rows = OWN_FIT_ROWS if size[1] and model.scores_new_rows else model.fit_rows
        return replace(model, name=name, settings=sized, fit_rows=fit_rows)
    try:
        return replace(recipe_of(_plain_class(model)(**_keywords(settings))), name=name)
    except (SyntaxError, TypeError, ValueError) as error:
        raise ValueError(
            f"Cannot read the settings of {name!r} ({error}). Give k alone, or pyod's own keywords "
            "with plain values, as in 'KNN(n_neighbors=5, p=1)'."
        ) from error


def recipe_of(detector: Any, **how: Any) -> Recipe:
    """For an unfitted pyod or scikit-learn detector. It is named after its changed settings."""
    is_scikit = hasattr(detector, "get_params") and any(
        hasattr(type(detector), method) for method in ("score_samples", "decision_function")
    )
    if isinstance(detector, type) or not (isinstance(detector, BaseDetector) or is_scikit):
        raise TypeError(
            "Expected a candidate's name, or an unfitted pyod or scikit-learn detector such as "
            f"KNN(), got {detector!r}. Give an outlier rate as contamination=."
        )
    kind, defaults = type(detector), inspect.signature(type(detector)).parameters
    changed = ", ".join(
        f"{key}={value!r}"
        for key, value in detector.get_params(deep=False).items()
        if key not in defaults or repr(value) != repr(defaults[key].default)
    )
    name = " ".join(f"{kind.__name__}({changed})".split()).replace(" + ", "+")
    # Under the name of a listed algorithm, a saved selector would take it for that one.
    if (model := _model_of(kind.__name__)) and kind is not _plain_class(model):
        name = f"{kind.__module__.partition('.')[0]}.{name}"
    adapted = detector if isinstance(detector, BaseDetector) else ScikitDetector(detector)
    return Recipe(name, "custom", adapted, **{"fit_rows": OWN_FIT_ROWS, **how})


def _model_of(algorithm: str) -> Recipe | None:
    """The listed recipe with the plainest settings."""
    kin = [r for r in RECIPES.values() if r.algorithm == algorithm and r.kind != "custom"]
    return min((r for r in kin if not r.judges_cells), key=lambda r: len(r.name), default=None)


def _plain_class(model: Recipe) -> type:
    """pyod's own, where ours only speeds up some of its settings."""
    ours = resolve_name(str(model.detector))
    base = ours.__mro__[1]
    return base if base.__name__ == ours.__name__ else ours


def _keywords(settings: str) -> dict[str, Any]:
    call = ast.parse(f"f({settings})", mode="eval").body
    if not isinstance(call, ast.Call) or call.args:
        raise ValueError("each needs a name")
    given = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    return {"n_neighbors" if key == "k" else key: value for key, value in given.items()}
