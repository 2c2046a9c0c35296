"""From a table to its meta-features."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.features.dataset import Dataset
from outselect_py.features.declaration import Family, Undefined
from outselect_py.features.definition import Definition
from outselect_py.features.original import Original
from outselect_py.features.points import LONG
from outselect_py.features.registry import GROUPS, Feature, select_features
from outselect_py.tables import TableError, as_table, split_labels
from outselect_py.tables.frames import ColumnChoice, column_names, find_listed_columns
from outselect_py.threads import in_threads, serial_libraries

AUTO_EXACT_ROWS = 5_000
"""`coreset="auto"` is exact up to this many distinct rows."""

MOST_EXACT_ROWS = 200_000
"""Exact neighbours take quadratic time, so they are refused past this many distinct rows."""

DEFAULT_OBSERVERS = 1_000
LEAST_OBSERVERS = 10

_THREADED_CELLS = 2_500
_WORK_ORDER = {"kde": 1, "local_density": 2, "residual": 3, "dbscan": 4, "graph": 5}
"""The densities are let go before the graph is built, which keeps the peak of memory low."""


def meta_features(
    X: Any,
    y: Any = None,
    definition: str | Definition = "documented",
    coreset: str | bool | int = "auto",
    groups: str | Iterable[str] | None = None,
    random_state: int | None = 0,
    *,
    scaling: str | None = None,
    names: str | Iterable[str] | None = None,
    ignore: ColumnChoice = None,
) -> pd.Series:
    """Describe a table by outselect's meta-features.

    Parameters
    ----------
    X : data frame, array or path
    y : labels (0/1, booleans or yes/no) or the name of their column, optional
        Without labels, only the features that need none are returned.
    definition : "documented", "r" or an `Original`
        "r" gives the numbers of the R package, quirks and choice of columns included.
    coreset : "auto", True, False or a number of observers
        "auto" is exact up to 5,000 distinct rows, and always for the original's definition.
    groups : names from `GROUPS`, optional
    random_state : seed of the coreset. Exact features use no randomness.
    scaling : "min_max" or "median_iqr", optional
        Only this scaling. "min_max" is the original's 178-feature set.
    names : feature names, optional
        Only these, in this order, instead of `groups` and `scaling`.
    ignore : columns to leave out, by name or position, optional

    Returns
    -------
    pandas.Series
        Its `attrs` hold `definition`, `method` ("exact" or "coreset"), `coreset_size`,
        `undefined` (why each NaN is one) and `seconds` (by group).
    """
    definition = resolve_definition(definition)
    X = as_table(X, ignore=ignore)
    ignore = [column_names(X)[position] for position in find_listed_columns(X, ignore)]
    X, is_outlier = split_labels(X, y)
    ignore = [name for name in ignore if name in column_names(X)]
    values, columns = definition.read(X, ignore)
    return compute_features(
        values,
        is_outlier,
        definition=definition,
        coreset=coreset,
        groups=groups,
        random_state=random_state,
        scaling=scaling,
        names=names,
        columns=columns,
    )


def compute_features(
    values: np.ndarray,
    is_outlier: np.ndarray | None = None,
    *,
    definition: str | Definition = "documented",
    coreset: str | bool | int = "auto",
    groups: str | Iterable[str] | None = None,
    random_state: int | None = 0,
    scaling: str | None = None,
    names: str | Iterable[str] | None = None,
    columns: Sequence[str] = (),
) -> pd.Series:
    """`meta_features` for a table that is already a finite array, and a boolean mask.

    `columns` names the array's columns, since the original's residuals depend on the name `y`.
    """
    definition = resolve_definition(definition)
    labelled = is_outlier is not None
    features = select_features(
        groups, scaling, names, labelled=labelled, original=definition.is_original
    )
    check_coreset(coreset)
    if labelled:
        is_outlier = split_labels(values, is_outlier)[1]
    if not any(feature.family.needs_labels for feature in features):
        is_outlier = None
    with serial_libraries(), np.errstate(all="ignore"):
        started = perf_counter()
        data = prepare(values, is_outlier, definition, columns)
        if any(feature.family.needs_neighbours for feature in features):
            choose_method(data, definition, coreset, random_state)
        seconds = defaultdict(float, preparation=perf_counter() - started)
        found, reasons = _evaluate(features, data, definition, seconds)
    index = [feature.name for feature in features]
    result = pd.Series([found[name] for name in index], index, dtype=float)
    result.attrs = {
        "definition": definition.name,
        "method": "coreset" if data.coreset_sizes else "exact",
        "coreset_size": max(data.coreset_sizes, default=None),
        "undefined": reasons,
        "seconds": dict(seconds),
    }
    return result


def prepare(
    values: np.ndarray,
    is_outlier: np.ndarray | None,
    definition: Definition,
    columns: Sequence[str] = (),
) -> Dataset:
    """Check an array against what the definition needs."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    needs = f"definition={definition.name!r} needs"
    if values.ndim != 2 or not values.shape[1]:
        raise TableError(f"Expected rows and columns, not an array of shape {values.shape}.")
    if len(values) < definition.least_rows:
        raise TableError(
            f"The table has {len(values)} rows, and {needs} {definition.least_rows}. Add rows."
        )
    largest = np.maximum(values.max(), -values.min())
    if not np.isfinite(largest):
        raise TableError("The array has missing or infinite cells. meta_features fills them in.")
    # Near the largest float, a column's range would overflow. No feature minds a common factor.
    data = definition.dataset(values / 16 if largest > 1e307 else values, is_outlier, columns)
    if data.n_columns < definition.least_columns:
        raise TableError(
            f"{data.n_columns} of the table's columns vary, and {needs} "
            f"{definition.least_columns}. Add a column that is not constant."
        )
    return data


def resolve_definition(definition: str | Definition) -> Definition:
    if isinstance(definition, Definition):
        return definition
    if definition not in ("documented", "r"):
        raise ValueError(f"Unknown definition {definition!r}. Use 'documented' or 'r'.")
    return Original() if definition == "r" else Definition()


def check_coreset(coreset: object) -> None:
    is_size = isinstance(coreset, Integral) and int(coreset) >= LEAST_OBSERVERS
    if not (is_size or isinstance(coreset, bool | np.bool_) or coreset == "auto"):
        raise ValueError(
            f"coreset must be 'auto', True, False or a size of at least {LEAST_OBSERVERS}, "
            f"not {coreset!r}."
        )


def choose_method(
    data: Dataset, definition: Definition, coreset: str | bool | int, random_state: int | None
) -> None:
    """Decide whether neighbours are found exactly or through a coreset."""
    check_coreset(coreset)
    n_points = len(data.distinct.rows)
    if coreset == "auto":
        coreset = n_points > AUTO_EXACT_ROWS and not definition.is_original
    if coreset:
        data.max_observers = DEFAULT_OBSERVERS if coreset == 1 else int(coreset)
        data.seed = int(np.random.default_rng(random_state).integers(2**31))
    elif n_points > MOST_EXACT_ROWS:
        raise ValueError(
            f"Exact features compare every pair of rows, and are limited to {MOST_EXACT_ROWS:,} "
            f"distinct rows. This table has {data.n_rows:,} rows. Pass coreset=True."
        )


def _evaluate(
    features: list[Feature], data: Dataset, definition: Definition, seconds: dict[str, float]
) -> tuple[dict[str, float], dict[str, str]]:
    """Each feature's value, and the reason for each NaN.

    The scalings run side by side, unless the table is so long that memory comes first.
    """
    found, reasons, spent = {}, {}, []
    plans: dict[str | None, dict[str, dict[Family, list[Feature]]]] = {}
    for feature in features:
        groups = plans.setdefault(feature.scaling, {})
        groups.setdefault(feature.family.group, {}).setdefault(feature.family, []).append(feature)

    def evaluate(scaling: str | None) -> None:
        plan = plans[scaling]
        source = definition.space(data, scaling, list(plan)) if scaling else data
        for group in sorted(plan, key=lambda group: _WORK_ORDER.get(group, 0)):
            started = perf_counter()
            for family, wanted in plan[group].items():
                values, reason = _values(family, data, source, definition)
                for feature in wanted:
                    found[feature.name] = value = values[feature.position]
                    if value != value:
                        reasons[feature.name] = reason
            source.finish(group)
            spent.append((group, perf_counter() - started))

    is_large = data.values.size > _THREADED_CELLS
    in_threads(evaluate, list(plans), worthwhile=is_large and data.n_rows <= LONG)
    for group, time in sorted(spent, key=lambda pair: GROUPS.index(pair[0])):
        seconds[group] += time
    return found, {f.name: reasons[f.name] for f in features if f.name in reasons}


def _values(
    family: Family, data: Dataset, source: Any, definition: Definition
) -> tuple[list[float], str]:
    try:
        values = np.asarray(definition.compute(family, data, source), dtype=float).tolist()
    except Undefined as error:
        return [np.nan] * len(family.meanings), str(error)
    return values, definition.why_nan(family)
