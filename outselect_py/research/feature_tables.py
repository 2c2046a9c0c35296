"""One row of meta-features per table."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from outselect_py.features import compute_features, meta_features
from outselect_py.features.extraction import check_coreset, resolve_definition
from outselect_py.features.registry import FEATURES, select_features
from outselect_py.research.results import KEYS, RESERVED, warn_of
from outselect_py.research.runner import OpenTable, Runner, Step, versions
from outselect_py.research.sources import Source, Tables, as_sources
from outselect_py.research.store import StepResult
from outselect_py.selector.description import descriptors
from outselect_py.selector.own import Functions, as_functions, own_features

OWN = "own features"


def feature_table(
    tables: Tables,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    definition: str = "documented",
    coreset: str | bool | int = "auto",
    groups: str | Iterable[str] | None = None,
    scaling: str | None = None,
    features: Functions = None,
    timings: bool = False,
    **running: Any,
) -> pd.DataFrame:
    """The meta-features of many tables, one row each, in the order given.

    Parameters
    ----------
    tables : a mapping of names to tables, `(X, y)` pairs or paths; or paths, folders and tasks.
    label, ignore : the label column, and columns to leave out, in every table.
    definition, coreset, groups, scaling : as in `meta_features`.
    features : your own, as functions or a mapping of names to them. Each gets the table as floats,
        and the labels if it has a parameter `y`. It returns a number, or a dict of numbers.
    timings : add a `seconds_GROUP` column for each group.
    running : `random_state`, `cache`, `n_jobs`, `client`, `time_limit`, `progress`; see `Runner`.

    A table that fails gets a row of NaN, a warning, and an entry in `attrs["errors"]`.
    """
    sources, runner = as_sources(tables, label, ignore=ignore), Runner(**running)
    groups = groups if groups is None or isinstance(groups, str) else list(groups)
    names = _feature_names(sources, definition, groups, scaling)
    check_coreset(coreset)
    step = Step(describe, (definition, coreset, groups, scaling))
    steps = {"features": step} | own_steps(as_functions(features), _own_with_labels)
    rows, seconds, errors, notes = {}, {}, {}, {}
    own: dict[str, dict[str, float]] = {}
    for source, outcomes in runner.run(sources, steps):
        if isinstance(added := outcomes.get(OWN, StepResult({})), str):
            errors[source.name] = added
        else:
            own[source.name] = added.info
        if isinstance(outcome := outcomes["features"], str):
            errors[source.name] = outcome
        else:
            rows[source.name], seconds[source.name] = (
                outcome.info["values"],
                outcome.info["seconds"],
            )
            if outcome.info["notes"]:
                notes[source.name] = outcome.info["notes"]

    index = pd.Index([source.name for source in sources], name="table")
    table = pd.DataFrame([rows.get(name, {}) for name in index], index, names, dtype=float)
    table = table.join(pd.DataFrame([own.get(name, {}) for name in index], index, dtype=float))
    if timings:
        spent = pd.DataFrame([seconds.get(name, {}) for name in index], index, dtype=float)
        table = table.join(spent.add_prefix("seconds_"))
    table.attrs = {
        "definition": definition,
        "seed": runner.random_state,
        "versions": versions(),
        "errors": errors,
        "notes": notes,
    }
    warn_of(errors)
    return table


def own_steps(functions: dict[str, Any], compute: Callable[..., StepResult]) -> dict[str, Step]:
    if not functions:
        return {}
    if taken := sorted(functions.keys() & {*FEATURES, *descriptors().index, *KEYS, *RESERVED}):
        raise ValueError(f"A feature table has the columns {taken}. Choose other names.")
    if others := [name for name, function in functions.items() if not callable(function)]:
        raise TypeError(f"{others} are no functions. Add columns with MetaDataset.with_features.")
    return {OWN: Step(compute, (functions,), is_kept=False)}


def _own_with_labels(opened: OpenTable, functions: dict[str, Any]) -> StepResult:
    table, is_outlier = opened.loaded
    return StepResult(own_features(functions, table.values, is_outlier))


def describe(
    opened: OpenTable,
    definition: str,
    coreset: str | bool | int,
    groups: str | list[str] | None,
    scaling: str | None,
) -> StepResult:
    source, notes = opened.source, []
    settings: dict[str, Any] = {
        "definition": definition,
        "coreset": coreset,
        "groups": groups,
        "scaling": scaling,
        "random_state": opened.seed,
    }
    if definition == "r":  # The original chooses its own columns, so it gets the table as read.
        features = meta_features(source.read(), source.labels, ignore=source.ignore, **settings)
    else:
        table, is_outlier = opened.loaded
        features = compute_features(table.values, is_outlier, **settings)
        notes = [str(note) for note in table.notes]
    return StepResult(
        {"values": features.to_dict(), "seconds": features.attrs["seconds"], "notes": notes}
    )


def _feature_names(
    sources: Sequence[Source], definition: str, groups: str | list[str] | None, scaling: str | None
) -> list[str]:
    """Also refuses wrong settings at once, and not once per table."""
    labelled = any(source.labels is not None for source in sources)
    original = resolve_definition(definition).is_original
    chosen = select_features(groups, scaling, None, labelled=labelled, original=original)
    return [feature.name for feature in chosen]
