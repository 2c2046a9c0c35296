"""Numbers as people write them: decimal commas, thousands marks, currencies and percentages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.text import PLAIN_NUMBER, as_mask, keep_where, matches

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUP_MARKS = f"{_SPACES}'\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCY = "R\\$|US\\$|[$€£¥₹]|USD|EUR|GBP|CHF"
_INFINITY = r"[-+]?(?i:inf|infinity)"

# Applied in order, these leave a sign, digits and marks.
_UNDRESS = (
    (r"""^['"]\s*(.*?)\s*['"]?$""", r"\1"),
    (f"[{_SPACES}]*({_CURRENCY}|%$)[{_SPACES}]*", ""),
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    ("∞", "inf"),
)


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, its thousands grouped by any other mark."""
    group = f"[{',' if decimal == '.' else '.'}{_GROUP_MARKS}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|{_INFINITY}"


def plain_numbers(text: pa.Array) -> np.ndarray | None:
    """The values if every cell is spelled as a program writes it. This is the fast path."""
    try:
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """The value of each tidied cell, NaN where it is not a number."""
    values = np.full(len(text), np.nan)
    pending = as_mask(text.is_valid())
    if decimal == ".":
        if (plain := plain_numbers(text)) is not None:
            return plain
        is_plain = matches(text, PLAIN_NUMBER)
        values[is_plain] = text.filter(is_plain).cast(pa.float64()).to_numpy()
        pending = pending & ~is_plain
    if pending.any():
        values[pending] = _parse_dressed(text.filter(pending), decimal)
    return values


def decimal_votes(text: pa.Array) -> int:
    """How many more cells make sense only with a decimal comma than only with a point."""
    bare = _undress(text)
    with_comma, with_point = (matches(bare, number_pattern(mark)) for mark in ",.")
    return int(with_comma.sum()) - int(with_point.sum())


def _undress(text: pa.Array) -> pa.Array:
    if matches(text.drop_null(), r"-?[\d.,]+").all():
        return text
    for pattern, replacement in _UNDRESS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _parse_dressed(text: pa.Array, decimal: str) -> np.ndarray:
    bare = _undress(text)
    bare = keep_where(bare, matches(bare, number_pattern(decimal)))
    group = "," if decimal == "." else "."
    bare = pc.replace_substring_regex(bare, f"[{group}{_GROUP_MARKS}]", "")
    values = pc.replace_substring(bare, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(as_mask(pc.ends_with(text, "%")), values / 100, values)
