"""Tell titles, the header and the data apart in the first lines of a sheet of text cells."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.text import MISSING_MARKERS, PLAIN_NUMBER

HEAD_ROWS = 100
_JUDGED_COLUMNS = 200
# A number, date or time in any spelling: digits and marks with no word among them.
_VALUE = re.compile(r"[\W_]*\d([\d\W_]|(?<=[\d.])[eE](?=[-+\d])|(?<=\d)[TZ])*|[-+]?(?i:inf)")
_CAPTION = re.compile(r"[#*] ?[^\W\d]|\(\d+ rows|[^,;|\t]+: |([^\s,;|]*[^\W\d] +){3}")
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}( 00:00:00)?|(\d\d?[-/.]){2}(19|20)?\d\d")

Row = list[str]
Line = tuple[int, Row]


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell.strip()) is not None


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def is_caption(row: Row) -> bool:
    """A comment, or a lone sentence such as a title or a footnote."""
    is_comment = row[0].startswith(("# ", "##")) and not is_value(row[-1])
    return is_comment or (is_blank(row[1:]) and _CAPTION.match(row[0].strip()) is not None)


def find_start(head: Sequence[Line], width: int, header: bool | None) -> tuple[int, bool]:
    """The position in `head` at which the table starts, and whether its header is there."""
    rows = {
        position: [cell.strip() for cell in row[:_JUDGED_COLUMNS]]
        for position, (_, row) in enumerate(head)
        if not is_blank(row)
    }
    if not rows:
        raise TableError("It is empty. Give a header and one line per row.")
    full = [n for n in rows if len(head[n][1]) == width]
    columns = list(zip(*(rows[n] for n in full[len(full) // 2 :]), strict=True))
    measured = [j for j, cells in enumerate(columns) if _mostly_values(cells)]
    n_used = sum(map(any, columns))

    start = next((n for n in rows if not _is_title(rows, n, n_used)), min(rows))
    if start - 1 in full and _could_be_names(rows[start - 1]) and any(map(is_value, rows[start])):
        start -= 1
    later = [row for n, row in rows.items() if n > start]
    if header is None and (start not in full or _is_header(rows[start], later, measured)):
        if later and start in full and _is_second_header(later[0], later[1:], measured):
            raise TableError(
                f"It seems to have a second header row, {listing(filter(None, later[0]), 3)}. "
                f"Delete one of the two, or pass --skip-rows {head[start + 1][0] - 1} to use the "
                "second, or --header if it is data."
            )
        return start, True
    # With no header in between, a row with many gaps looks like a title.
    while not header and start - 1 in full and not _words_in(rows[start - 1], measured):
        if is_caption(rows[start - 1]):
            break
        if header is None:
            raise TableError(
                f"It has no header, so line {head[start - 1][0]} may be a title or a row with "
                f"gaps. Pass --no-header to keep it, or --skip-rows {head[start][0] - 1}."
            )
        start -= 1
    return start, bool(header)


def _says_something(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS


def _mostly_values(cells: Sequence[str]) -> bool:
    return sum(map(is_value, cells)) > sum(map(_says_something, cells)) / 2


def _words_in(row: Row, columns: list[int]) -> list[str]:
    return [
        row[j] for j in columns if j < len(row) and _says_something(row[j]) and not is_value(row[j])
    ]


def _could_be_names(row: Row) -> bool:
    """Whether a seeming title is a header after all: one with blank names, or "# of beds" first."""
    names = [cell for cell in row if cell]
    return len(names) > 1 and ":" not in names[0] and not any(map(is_value, names))


def _is_title(rows: dict[int, Row], position: int, n_used: int) -> bool:
    """A line of words that leaves most of the table's columns empty."""
    row = rows[position]
    filled = [cell for cell in row if cell]
    if all(map(is_value, filled)):
        return False
    if n_used < 2:
        is_apart = position + 1 not in rows and not any(map(is_value, rows.get(position + 2, "0")))
        return is_apart or row[0].startswith(("# ", "sep="))
    if len(filled) == 1:
        return bool(row[0]) or n_used > 2
    is_setting = filled[0].endswith(":") and len(filled) < n_used
    return is_caption(row) or is_setting or len(filled) <= n_used / 2


def _is_header(row: Row, later: list[Row], measured: list[int]) -> bool:
    if not measured:
        return _count_recurring(row, later) <= len(row) / 2
    words, numbers = _words_in(row, measured), [row[j] for j in measured if is_value(row[j])]
    if words and len(words) >= len(numbers):
        return True
    # Names that are numbers: pandas' 0, 1, 2, or years and wavelengths.
    others = [[other[j] for j in measured if j < len(other)] for other in later]
    if numbers == ["0", "1"] and not words:
        return not any(other[-1:] in (["0"], ["1"]) for other in others)
    if _is_series(numbers) and not any(map(_is_series, others)):
        return True
    if words:
        raise TableError(
            f"Its first row has {words[0]!r} among numbers, so it may be a header or data. "
            "Pass --header or --no-header."
        )
    return False


def _is_second_header(row: Row, later: list[Row], measured: list[int]) -> bool:
    """Whether a row, such as one of units, has words above numbers and is like no later row."""
    is_like_data = any(map(is_value, row)) or _count_recurring(row, later)
    return bool(_words_in(row, measured)) and not is_like_data


def _count_recurring(row: Row, later: list[Row]) -> int:
    filled = [(j, cell) for j, cell in enumerate(row) if _says_something(cell)]
    return sum(any(cell in other[j : j + 1] for other in later) for j, cell in filled)


def _is_series(cells: Row) -> bool:
    if len(cells) > 1 and all(map(_PERIOD.fullmatch, cells)):
        return True
    if len(cells) < 3 or not all(re.fullmatch(PLAIN_NUMBER, cell) for cell in cells):
        return False
    steps = [float(b) - float(a) for a, b in pairwise(cells)]
    is_even = bool(np.allclose(steps, steps[0], atol=0)) and (steps[0] == 1 or len(cells) > 4)
    return min(steps) > 0 and (is_even or len(cells) > 20)
