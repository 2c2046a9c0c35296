"""The user's own candidates and features: code, which no stored file holds."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import Candidate, as_candidate

Functions = Mapping[str, Any] | Iterable[Callable[..., Any]] | Callable[..., Any] | None


@dataclass(frozen=True)
class Own:
    candidates: Mapping[str, Candidate | None] = field(default_factory=dict)
    """Those that their names do not describe. None if only the name was stored."""
    features: Mapping[str, Any] = field(default_factory=dict)
    """A function or a value, for a feature or for a family `NAME.KEY` of them."""

    def find(self, name: str) -> Candidate | None:
        """None for a name that stands for nothing here, as one measured elsewhere does."""
        if name in self.candidates:
            return self.candidates[name]
        try:
            return as_candidate(name)
        except ValueError:
            return None

    def candidate(self, name: str) -> Candidate:
        if (found := self.find(name)) is None:
            raise ValueError(
                f"There is no detector {name!r} to build. Say what it is with "
                f"selector.using(candidates={{{name!r}: detector}}) or register_detector(), or "
                "rank the names alone with selector.rank(features)."
            )
        return found


def as_functions(given: Functions) -> dict[str, Any]:
    """From a mapping of names, or from functions that have names."""
    if given is None or isinstance(given, Mapping | pd.Series):
        return {str(name): value for name, value in dict({} if given is None else given).items()}
    listed = [given] if callable(given) else list(given)
    named = {getattr(function, "__name__", "<"): function for function in listed}
    if len(named) < len(listed) or not all(map(str.isidentifier, named)):
        raise ValueError("Each function needs a name of its own. Give a mapping: {'name': f}.")
    return named


def own_features(
    functions: Mapping[str, Any], values: np.ndarray, is_outlier: np.ndarray | None = None
) -> dict[str, float]:
    """Each function gets the table as floats, and the labels if it has a parameter `y`."""
    found = {}
    for name, result in functions.items():
        if callable(result):
            labels = {"y": is_outlier} if is_outlier is not None and _takes_labels(result) else {}
            result = result(values.copy(), **labels)  # it may change its argument
        is_family = isinstance(result, Mapping | pd.Series)
        for key, value in dict(result).items() if is_family else [(None, result)]:
            if not isinstance(value, Real | np.bool_):
                raise ValueError(
                    f"The feature {name!r} gave a {type(value).__name__}. Return one number, or a "
                    "dict of numbers."
                )
            found[f"{name}.{key}" if is_family else name] = float(value)
    return found


def _takes_labels(function: Callable[..., Any]) -> bool:
    return inspect.isfunction(function) and "y" in inspect.signature(function).parameters
