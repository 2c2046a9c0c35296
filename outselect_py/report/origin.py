"""Where a reported table came from, and the code that scores it again."""

import shlex
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors import TableDetector
from outselect_py.detectors.candidates import as_candidate
from outselect_py.detectors.sample import as_seed
from outselect_py.tables import as_table
from outselect_py.tables.frames import Grid, column_names

MOST_LISTED_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Origin:
    """The file that a table came from, if any, and how it was read."""

    file: str | None = None
    read_options: Mapping[str, Any] = field(default_factory=dict)
    left_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The cells of the columns that the user left out, row for row."""
    saved_index: Sequence[str] = ()
    """Those of them that the file stores as its index, which `read_table` sets aside itself."""
    n_rows: int | None = None
    """Of the whole file, if the table may be a sample of it."""
    known_rows: Sequence[int] | None = None
    """The positions in the whole file of the detector's `examples`."""
    harmless_rows: Sequence[int] | None = None
    """Those of its `inlier_examples`."""
    arguments: Sequence[str] = ()
    """Those that `outselect score` needs to read the file alike."""


def locate_rows(examples: Any, batches: Iterable[Grid]) -> list[int] | None:
    """Where each example first occurs. None if one does not, or if there are too many to list."""

    def keys(grid: Grid) -> np.ndarray:
        frame = pd.DataFrame(grid, copy=False).set_axis(column_names(grid), axis=1)
        frame = frame.filter(items=column_names(examples))
        return pd.util.hash_pandas_object(frame, index=False, categorize=False).to_numpy()

    wanted = keys(examples := as_table(examples, allow_row=True))
    if len(wanted) > MOST_LISTED_ROWS:
        return None
    distinct, first = np.unique(np.concatenate([*map(keys, batches)]), return_index=True)
    found = pd.Index(distinct).get_indexer(pd.Index(wanted))
    return first[found].tolist() if (found >= 0).all() else None


def python_code(detector: TableDetector, origin: Origin) -> str:
    """Everything from outside goes through `repr`, so no name can become code."""
    members = as_candidate(detector.candidate).members
    if origin.file is None:
        lines = [
            "from outselect_py import TableDetector",
            "",
            "# X is your table, as a DataFrame or an array.",
        ]
    else:
        options = [f"{key}={value!r}" for key, value in origin.read_options.items()]
        lines = ["from outselect_py import TableDetector, read_table", ""]
        lines.append(f"X = read_table({', '.join([repr(origin.file), *options])})")
        if left_out := [name for name in origin.left_out if name not in origin.saved_index]:
            lines.append(f"X = X.drop(columns={left_out!r})")
    if custom := [member.recipe.name for member in members if member.recipe.kind == "custom"]:
        lines.append(f"# In a new process, give register_detector your own {custom!r}.")
    labelled = (
        ("known", "examples", "outliers", origin.known_rows),
        ("harmless", "inlier_examples", "inliers", origin.harmless_rows),
    )
    for name, *_, rows in labelled:
        if rows is not None:
            indent = " " * (len(name) + 4)
            lines.append(textwrap.fill(f"{name} = {list(rows)}", 90, subsequent_indent=indent))
    parts = [members[0].name, *(f" + {member.name}" for member in members[1:])]
    lines += ["detector = TableDetector(", "\n".join(f"    {part!r}" for part in parts) + ","]
    if detector.contamination is not None:
        lines.append(f"    contamination={float(detector.contamination)!r},")
    if detector.looking_for != "anything":
        lines.append(f"    looking_for={detector.looking_for!r},")
    if detector.ignore is not None:
        lines.append(f"    ignore={np.array(detector.ignore, object).tolist()!r},")
    if detector.clean:
        lines.append("    clean=True,")
    for name, parameter, noun, rows in labelled:
        if rows is not None:
            lines.append(f"    {parameter}=X.take({name}, axis=0),")
        elif getattr(detector, parameter) is not None:
            lines.append(f"    {parameter}=None,  # put the rows of your known {noun} here")
    lines += [
        f"    random_state={as_seed(detector.random_state)},",
        ").fit(X)",
        "scores = detector.decision_scores_  # higher is more abnormal",
        "flags = detector.labels_  # 1 above the threshold",
        "findings = detector.findings(X)",
    ]
    return "\n".join(lines)


def shell_code(detector: TableDetector, origin: Origin) -> str | None:
    """For a POSIX shell. A table that has no file has no command."""
    if (name := origin.file) is None:
        return None
    file = f"./{name}" if name.startswith("-") else name
    settings = [f"--seed={as_seed(detector.random_state)}"]
    if detector.contamination is not None:
        settings.append(f"--contamination={float(detector.contamination)!r}")
    if detector.looking_for != "anything":
        settings.append(f"--looking-for={detector.looking_for}")
    settings += ["--clean"] * detector.clean
    marked = {"--known-outliers": origin.known_rows, "--known-inliers": origin.harmless_rows}
    for option, rows in marked.items():
        if rows and not any(a.startswith((option, "--answers")) for a in origin.arguments):
            settings.append(f"{option}={','.join(map(str, rows))}")
    lines = [
        ["outselect", "score", file, *origin.arguments],
        ["--detector", as_candidate(detector.candidate).name],
        [*settings, "--explain", f"--output={Path(name).stem}-scored.csv"],
    ]
    return " \\\n  ".join(map(shlex.join, lines))
