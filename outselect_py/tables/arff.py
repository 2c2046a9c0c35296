"""Weka's ARFF. SciPy's reader refuses strings, accents, sparse rows and most quoting."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from outselect_py.tables.delimited import read_lines
from outselect_py.tables.errors import TableError
from outselect_py.tables.frames import arrow_to_frame
from outselect_py.tables.layout import rows_to_cells
from outselect_py.tables.options import ReadOptions

_TOKEN = re.compile(r"""%.*|('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|[^\s,{}%]+)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = ("numeric", "real", "integer", "{", "string", "date")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M"}
_DATE_FIELDS |= {"ss": "%S", "SSS": "%f", "'": ""}


def read_arff(path: Path, options: ReadOptions) -> pd.DataFrame:
    lines = enumerate(read_lines(path, options.encoding), 1)
    attributes = []
    for number, line in lines:
        keyword, *words = [_unquote(token) for token in _TOKEN.findall(line) if token] or [""]
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute":
            if len(words) < 2 or words[1].lower() not in _KINDS:
                raise TableError(f"Line {number:,} declares no plain column. Save it as CSV.")
            attributes.append((words[0], words[1].lower(), "".join(words[2:3])))
    else:
        raise TableError("It has no @data line. Export it again, or correct its suffix.")
    # A sparse row leaves out zeros and first levels.
    zeros = [{"{": first, "string": "", "date": ""}.get(kind, "0") for _, kind, first in attributes]
    frame = arrow_to_frame(rows_to_cells(_rows(lines, zeros), len(zeros)))
    for name, (_, kind, detail) in zip(frame.columns, attributes, strict=True):
        # A column with a cell that belies its type stays text, like that of a CSV file.
        with suppress(ValueError):
            if kind == "date":
                pattern = re.sub(r"(.)\1*", lambda run: _DATE_FIELDS.get(run[0], run[0]), detail)
                frame[name] = pd.to_datetime(frame[name], format=pattern or "ISO8601")
            elif kind != "string":
                frame[name] = frame[name].astype("category" if kind == "{" else float)
    return frame.set_axis([name for name, _, _ in attributes], axis=1)


def _rows(lines: Iterator[tuple[int, str]], zeros: list[str]) -> Iterator[list[str]]:
    for number, line in lines:
        if not (cells := list(filter(None, _TOKEN.findall(line)))):
            continue
        if cells[-3:-2] == ["{"]:  # the row's weight
            del cells[-3:]
        if cells[:1] == ["{"] and cells[-1] == "}" and len(cells) % 2 == 0:
            given = dict(zip(cells[1:-1:2], cells[2:-1:2], strict=True))
            cells = [given.pop(str(j), zero) for j, zero in enumerate(zeros)] + list(given)
        elif len(cells) != len(zeros):  # Many files leave cells with spaces unquoted.
            cells = [cell.strip() for cell in line.split(",")]
        if len(cells) != len(zeros) or "{" in cells:
            raise TableError(f"Line {number:,} does not fit the {len(zeros)} attributes. Mend it.")
        yield ["" if cell == "?" else _unquote(cell) for cell in cells]


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[0] != token[-1]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
