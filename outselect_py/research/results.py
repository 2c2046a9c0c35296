"""Result tables: how they record their origin, report failures, and go to and from files."""

import json
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from outselect_py.tables import write_table

FORMAT = 1
KEYS = ("table", "candidate")
# CSV has no place for metadata, so every kind of file carries these as columns.
_ORIGIN = ("definition", "seed", "versions")
_TEXT = (*KEYS, "error", "definition", "versions")
_SHOWN_FAILURES = 10


class FailedWorkWarning(UserWarning):
    """Some tables or detectors failed. Their values are NaN and the rest are complete."""


def warn_of(errors: Mapping[str, str]) -> None:
    if errors:
        shown = [f"\n  {name}: {error}" for name, error in list(errors.items())[:_SHOWN_FAILURES]]
        message = f"{len(errors)} failed, and the rest is complete:{''.join(shown)}"
        warnings.warn(message, FailedWorkWarning, stacklevel=3)


def error_key(*names: str) -> str:
    """How `attrs["errors"]` names a table, or a candidate on a table."""
    return " / ".join(names)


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
    origin = {name: results.attrs[name] for name in _ORIGIN if name in results.attrs}
    notes = {
        "error": pd.array([errors.get(error_key(*key)) for key in keys.to_numpy()], "string"),
        **origin,
        "versions": json.dumps(origin["versions"]),
        "format": FORMAT,
    }
    frame = pd.concat([keys, results.reset_index(drop=True), pd.DataFrame(notes)], axis=1)
    write_table(frame, path, inputs=inputs)


def load_results(path: str | Path) -> pd.DataFrame:
    """Read what `save_results` or a command wrote."""
    frame = _read(Path(path))
    if not {"table", "format", "error", "seed", "versions"} <= set(frame.columns):
        raise ValueError(f"{path} is not a feature or performance table of outselect-py.")
    if (frame.pop("format") > FORMAT).any():
        raise ValueError(f"{path} has a newer format than {FORMAT}. Upgrade outselect-py.")
    keys = [key for key in KEYS if key in frame]
    failed = frame[frame["error"].notna()]
    errors = {error_key(*row[:-1]): row[-1] for row in failed[[*keys, "error"]].to_numpy()}
    origin = {name: frame[name].iloc[:1].tolist()[0] for name in _ORIGIN if name in frame}
    results = frame.drop(columns=["error", *origin]).set_index(keys).astype(float)
    results.attrs = origin | {
        "seed": int(origin["seed"]),
        "versions": json.loads(origin["versions"]),
        "errors": errors,
    }
    return results


def _read(path: Path) -> pd.DataFrame:
    if path.suffix.lower() not in (".csv", ".tsv"):
        from outselect_py.tables import read_cells

        return read_cells(path)
    frame = pd.read_csv(
        path,
        sep="\t" if path.suffix.lower() == ".tsv" else ",",
        dtype=dict.fromkeys(_TEXT, str),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    for column in frame.columns.intersection(_TEXT):  # undo the mark that keeps formulas text
        frame[column] = frame[column].str.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
    return frame
