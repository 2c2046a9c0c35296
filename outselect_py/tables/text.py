"""Cells as text: trimming, the markers of a missing value, and the names of categories."""

from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "missing", "\\n"}
    | {"?", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#n/a", "#na", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"}
)
PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_PADDING = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\ufeff"
_SAMPLE_SIZE = 200
_TOO_LONG_FOR_A_FLOAT = r"[-+]?\d{16,}"
_TRUTH_WORDS = {"1": frozenset({"true", "yes"}), "0": frozenset({"false", "no"})}


def as_text(column: pd.Series) -> pa.Array:
    """The cells of any column as Arrow strings, null where pandas holds no value."""
    # Arrow's spelling of an object depends on its neighbours, so Python spells all but strings.
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        with suppress(pa.ArrowException, TypeError, UnicodeError):
            text = pa.array(column, from_pandas=True).cast(pa.large_string())
            return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return pa.array(
        [_spell(cell) for cell in column], pa.large_string(), mask=column.isna().to_numpy()
    )


def tidy(text: pa.Array) -> pa.Array:
    """Trim the cells, and turn the markers of a missing value into nulls."""
    text = pc.utf8_trim(text, _PADDING)
    return keep_where(text, ~is_one_of(text, MISSING_MARKERS))


def is_one_of(text: pa.Array, words: frozenset[str]) -> np.ndarray:
    return as_mask(pc.is_in(pc.ascii_lower(text), options=_lookup(words)))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def as_mask(flags: pa.Array) -> np.ndarray:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def keep_where(text: pa.Array, mask: np.ndarray) -> pa.Array:
    return text if mask.all() else pc.if_else(mask, text, pa.scalar(None, text.type))


def spread_sample(text: pa.Array) -> pa.Array:
    """A few present cells from all along the column: enough to rule a kind of value out."""
    present = text.drop_null()
    if len(present) <= _SAMPLE_SIZE:
        return present
    return present.take(np.linspace(0, len(present) - 1, _SAMPLE_SIZE).astype(np.intp))


def distinct_levels(column: pd.Series) -> tuple[pa.Array, np.ndarray]:
    """The category of each distinct cell, and each row's place among those cells.

    A category has one name however a reader typed it: 1, 1.0, "01", True and "yes" are all "1".
    Markers of a missing value are left for `tidy` to find.
    """
    cells = as_text(column).dictionary_encode(null_encoding="encode")
    levels = pc.replace_substring(
        pc.utf8_trim(cells.dictionary, _PADDING), "\N{NO-BREAK SPACE}", " "
    )
    numeric = matches(levels, PLAIN_NUMBER)
    if numeric.any():
        numeric = numeric & ~matches(levels, _TOO_LONG_FOR_A_FLOAT)
        respelled = keep_where(levels, numeric).cast(pa.float64()).cast(levels.type)
        levels = pc.coalesce(respelled, levels)
    for name, words in _TRUTH_WORDS.items():
        if (found := is_one_of(levels, words)).any():
            levels = pc.if_else(found, name, levels)
    return levels, cells.indices.to_numpy()


def _spell(cell: object) -> bytes:
    text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    return text.encode(errors="backslashreplace")


@cache
def _lookup(words: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(words, pa.large_string()))
