"""Result tables: how they record their origin, report failures, and go to and from files."""

import json
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from outselect_py.tables import read_cells, read_table, write_table

FORMAT = 1
KEYS = ("table", "candidate")
# CSV has no place for metadata, so every kind of file carries these as columns.
_ORIGIN = ("definition", "seed", "versions")
_TEXT = (*KEYS, "error", "definition", "versions")
RESERVED = (*_ORIGIN, "error", "format", "seconds", "family")
_SHOWN_FAILURES = 10


class FailedWorkWarning(UserWarning):
    """Some tables or detectors failed. Their values are NaN and the rest are complete."""


def warn_of(errors: Mapping[str, str]) -> None:
    if errors:
        shown = [f"\n  {name}: {error}" for name, error in list(errors.items())[:_SHOWN_FAILURES]]
        message = f"{len(errors)} failed, and the rest is complete:{''.join(shown)}"
        warnings.warn(message, FailedWorkWarning, stacklevel=3)


def error_key(*names: object) -> str:
    """How `attrs["errors"]` names a table, or a candidate on a table, perhaps with a seed."""
    return " / ".join(map(str, names))


def save_results(
    results: pd.DataFrame, path: str | Path, *, inputs: Iterable[str | Path] = ()
) -> None:
    """Write a feature or performance table as .csv, .parquet or .rds, with its origin."""
    if "versions" not in results.attrs:
        raise ValueError(
            "Expected a frame from feature_table or performance_table, with its attrs."
        )
    keys = results.index.to_frame(index=False)
    errors = results.attrs["errors"]
    origin = {
        name: results.attrs[name] for name in _ORIGIN if name in results.attrs and name not in keys
    }
    notes = {
        "error": pd.array([errors.get(error_key(*key)) for key in keys.to_numpy()], "string"),
        **origin,
        "versions": json.dumps(origin["versions"]),
        "format": FORMAT,
    }
    frame = pd.concat([keys, results.reset_index(drop=True), pd.DataFrame(notes)], axis=1)
    write_table(frame, path, inputs=inputs)


def has_result_columns(table: pd.DataFrame) -> bool:
    return {"table", "format", "error", "seed", "versions"} <= set(table.columns)


def load_results(path: str | Path) -> pd.DataFrame:
    """Read what `save_results` or a command wrote."""
    cells = read_cells(path, header=True)
    if not has_result_columns(cells) or cells.empty:
        raise ValueError(f"{path} is not a feature or performance table of outselect-py.")
    text = cells.filter(items=_TEXT).astype("string").replace("", pd.NA)
    if Path(path).suffix.lower() not in (".parquet", ".rds"):  # undo the mark on formulas
        text = text.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
    typed = read_table(path, header=True).drop(columns=text.columns)
    words = [
        name for name, column in typed.select_dtypes(exclude="number").items() if column.count()
    ]
    if words or text["versions"].isna().any():
        raise ValueError(
            f"{path} has added rows, or text in the columns {words[:3]}. Remove what was added."
        )
    if (typed.pop("format") > FORMAT).any():
        raise ValueError(f"{path} has a newer format than {FORMAT}. Upgrade outselect-py.")
    seeds, keys = typed.pop("seed").astype(int), [key for key in KEYS if key in text]
    is_repeated = "candidate" in text and seeds.nunique() > 1
    names = pd.concat([text[keys].astype(str), *[seeds] * is_repeated], axis=1)
    failed = names.join(text["error"]).dropna().to_numpy()
    results = pd.concat([names, typed.astype(float)], axis=1).set_index(names.columns.tolist())
    results.attrs = {
        **text.filter(items=["definition"]).iloc[0],
        "seed": int(seeds.iloc[0]),
        "versions": json.loads(text["versions"].iloc[0]),
        "errors": {error_key(*row[:-1]): row[-1] for row in failed},
    }
    return results
