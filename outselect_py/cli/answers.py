"""The answers file: a plain table with a line per row, which a spreadsheet can fill in too."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py.tables import TableError, check_output, outlier_mask, read_cells, write_table
from outselect_py.tables.frames import column_names
from outselect_py.tables.text import as_text, distinct_levels, tidy

FORMAT = "v1"
SKIP = "skip"
WORDS = {True: "yes", False: "no", None: SKIP}
_DECIMAL_COMMA = r"^\s*(-?\d+),(\d+)\s*$"
_OWN_COLUMNS = ["row", "answer", "findings", "check"]


def checks(cells: pd.DataFrame) -> list[str]:
    """A code that changes with a row's cells, but not with their case, spelling or order."""
    columns = []
    names = [name.lower() for name in column_names(cells)]
    for _, column in cells.iloc[:, np.argsort(names, kind="stable")].items():
        text = column.astype("string").str.removesuffix(" 00:00:00").str.lower()
        levels, places = distinct_levels(text.str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True))
        columns.append(tidy(levels).fill_null("").take(places).to_pylist())
    digests = (hashlib.sha256("\x1f".join(row).encode()) for row in zip(*columns, strict=True))
    return [f"{FORMAT}-{digest.hexdigest()[:12]}" for digest in digests]


class AnswersFile:
    """Lines and columns that the user added are kept as they are."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path.expanduser()
        self.lines = pd.DataFrame(columns=_OWN_COLUMNS, dtype="string")
        self._stamp = self._modified()
        if self._stamp:
            self.lines = self._read(encoding)

    @property
    def verdicts(self) -> dict[int, bool | None]:
        """By row, in the file's order. None is a skipped row; an empty answer is not listed."""
        words = self.lines["answer"].str.strip().str.lower().fillna("")
        found: dict[int, bool | None] = {}
        for row, word in zip(self._rows(), words, strict=True):
            if row < 0 or not word:
                continue
            try:
                verdict = None if word in (SKIP, "s", "?") else bool(outlier_mask([word])[0])
            except TableError:
                raise self._error(f"has {word!r} for row {row}. Write yes, no or skip") from None
            if found.setdefault(row, verdict) != verdict:
                raise self._error(f"has two different answers for row {row}. Delete one")
        return found

    def verify(self, batches: Iterable[pd.DataFrame], name: Path) -> None:
        """Refuse answers to other rows than these. A line with no `check` is taken on trust."""
        rows, codes = self._rows(), self.lines["check"].str.strip().str.lower().fillna("")
        if not codes[codes != ""].str.startswith(f"{FORMAT}-").all():
            raise self._error("has a `check` of a newer format, or an edited one. Restore it")
        n_rows, changed = 0, []
        for cells in batches:
            here = np.flatnonzero((rows >= n_rows) & (rows < n_rows + len(cells)) & (codes != ""))
            now = checks(cells.take(rows[here] - n_rows))
            changed += rows[here][codes.to_numpy()[here] != np.array(now, object)].tolist()
            n_rows += len(cells)
        if beyond := rows[rows >= n_rows].tolist():
            raise self._error(f"names row {beyond[0]}, but {name} has rows 0 to {n_rows - 1}")
        if changed:
            raise self._error(
                f"does not fit {name}: rows {sorted(changed)[:5]} are not what they were when they "
                "were listed. Use the table that was reviewed. If you corrected those rows, delete "
                "their lines from the answers"
            )

    def put(
        self, rows: list[int], word: str | None, cells: pd.DataFrame, findings: list[str]
    ) -> None:
        """Give these rows this answer, and write the file. `cells` are the rows' own."""
        shown = cells.set_axis(column_names(cells), axis=1).reset_index(drop=True)
        shown = shown.apply(lambda column: as_text(column).to_pandas()).astype("string")
        shown.columns = [f"input_{n}" if n.lower() in _OWN_COLUMNS else n for n in shown.columns]
        own = {"row": rows, "answer": word, "findings": findings, "check": checks(cells)}
        added = pd.concat([pd.DataFrame(own).astype("string"), shown], axis=1)
        lines, is_listed = self.lines.copy(), np.isin(rows, listed := self._rows())
        for row, code in zip(rows, added["check"], strict=True):
            lines.loc[listed == row, ["answer", "check"]] = word, code
        self._write(pd.concat([lines, added[~is_listed]], ignore_index=True))

    def clear(self, row: int) -> None:
        lines = self.lines.copy()
        lines.loc[self._rows() == row, "answer"] = None
        self._write(lines)

    def check_writable(self, inputs: Iterable[Path]) -> None:
        if self.path.suffix.lower() not in (".csv", ".tsv"):
            raise ValueError(f"Answers are written as text, so end {self.path} with .csv or .tsv.")
        check_output(self.path, inputs=inputs)

    def _write(self, lines: pd.DataFrame) -> None:
        if self._modified() != self._stamp:
            raise self._error("was changed by another program just now. Run the command again")
        write_table(lines, self.path)
        self.lines, self._stamp = lines, self._modified()

    def _modified(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return (status.st_mtime_ns, status.st_size) if status and status.st_size else None

    def _read(self, encoding: str | None) -> pd.DataFrame:
        try:
            lines = read_cells(self.path, header=True)
        except TableError:
            if encoding is None:
                raise
            lines = read_cells(self.path, header=True, encoding=encoding)
        names = [n.lower() if n.lower() in _OWN_COLUMNS else n for n in column_names(lines)]
        lines = lines.set_axis(names, axis=1).astype("string")
        if not {"row", "answer"} <= set(names) or not lines.columns.is_unique:
            raise self._error("needs one column `row` and one column `answer`")
        return lines.reindex(columns=list(dict.fromkeys([*names, *_OWN_COLUMNS]))).astype("string")

    def _rows(self) -> np.ndarray:
        """-1 for a line that has neither a row nor an answer."""
        return np.array([*self._each_row()], int)

    def _each_row(self) -> Iterator[int]:
        for row, word in self.lines[["row", "answer"]].fillna("").to_numpy():
            digits = row.strip().removesuffix(".0").removesuffix(",0")
            if not (digits.isdecimal() or (not digits and not word.strip())):
                raise self._error(f"has {row!r} under `row`. Give a position, counted from 0")
            yield int(digits or -1)

    def _error(self, complaint: str) -> ValueError:
        return ValueError(f"The answers file {self.path} {complaint}.")
