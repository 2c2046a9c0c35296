"""One row of meta-features per table."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from outselect_py.features import compute_features, meta_features
from outselect_py.features.extraction import check_coreset, resolve_definition
from outselect_py.features.registry import select_features
from outselect_py.research.results import warn_of
from outselect_py.research.runner import Runner, Step, Subject, versions
from outselect_py.research.sources import Source, Tables, as_sources
from outselect_py.research.store import Result


def feature_table(
    tables: Tables,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    definition: str = "documented",
    coreset: str | bool | int = "auto",
    groups: str | Iterable[str] | None = None,
    scaling: str | None = None,
    timings: bool = False,
    **running: Any,
) -> pd.DataFrame:
    """The meta-features of many tables, one row each, in the order given.

    Parameters
    ----------
    tables : a mapping of names to tables, `(X, y)` pairs or paths; or paths, folders and tasks.
    label, ignore : the label column, and columns to leave out, in every table.
    definition, coreset, groups, scaling : as in `meta_features`.
    timings : add a `seconds_GROUP` column for each group.
    running : `random_state`, `cache`, `n_jobs`, `client`, `time_limit`, `progress`; see `Runner`.

    A table that fails gets a row of NaN, a warning, and an entry in `attrs["errors"]`.
    """
    sources, runner = as_sources(tables, label, ignore=ignore), Runner(**running)
    groups = groups if groups is None or isinstance(groups, str) else list(groups)
    names = _feature_names(sources, definition, groups, scaling)
    check_coreset(coreset)
    step = Step(
        describe_as_r if definition == "r" else describe, (definition, coreset, groups, scaling)
    )
    rows, seconds, errors, notes = {}, {}, {}, {}
    for source, outcomes in runner.run(sources, {"features": step}):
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


def describe(
    subject: Subject,
    definition: str,
    coreset: str | bool | int,
    groups: str | list[str] | None,
    scaling: str | None,
) -> Result:
    table, is_outlier = subject.loaded
    features = compute_features(
        table.values,
        is_outlier,
        definition=definition,
        coreset=coreset,
        groups=groups,
        scaling=scaling,
        random_state=subject.seed,
    )
    return _as_result(features, [str(note) for note in table.notes])


def describe_as_r(
    subject: Subject,
    definition: str,
    coreset: str | bool | int,
    groups: str | list[str] | None,
    scaling: str | None,
) -> Result:
    """The original chooses its own columns, so it is given the table as it was read."""
    source = subject.source
    given = source.read(), source.labels, definition, coreset, groups, subject.seed
    return _as_result(meta_features(*given, scaling=scaling, ignore=source.ignore), [])


def _as_result(features: pd.Series, notes: list[str]) -> Result:
    return Result(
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
