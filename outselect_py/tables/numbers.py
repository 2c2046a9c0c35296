"""Numbers as people write them: decimal commas, thousands marks, currencies and percentages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.text import PLAIN_NUMBER, as_mask, keep_where, matches, tidy

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUP_MARKS = f"{_SPACES}'\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCY = "R\\$|US\\$|[$€£¥₹]|USD|EUR|GBP|CHF"
_WITH_UNIT = rf"^[-+\d.,]*\d[{_SPACES}]?(?P<unit>[a-zA-Zµ°][a-zA-Z/²³]{{0,7}})$"
_TRIAL_CELLS = 200
_INFINITY = r"[-+]?(?i:inf|infinity)"

# Applied in order, these leave a sign, digits and marks.
_UNDRESS = (
    (r"""^['"]\s*(.*?)\s*['"]?$""", r"\1"),
    (f"[{_SPACES}]*({_CURRENCY}|%$)[{_SPACES}]*", ""),
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (r"^[<>≤≥]=? ?|([\d.,])\+$", r"\1"),
    ("∞", "inf"),
)


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, its thousands grouped by any other mark."""
    group = f"[{_other_mark(decimal)}{_GROUP_MARKS}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|{_INFINITY}"


def plain_numbers(text: pa.Array, decimal: str) -> np.ndarray | None:
    """The values if every cell is missing or is digits with this decimal mark: the fast path."""
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    values = _cast(text)
    if values is None and _cast(tidy(text[:_TRIAL_CELLS])) is not None:
        return _cast(tidy(text))
    return values


def _cast(text: pa.Array) -> np.ndarray | None:
    try:
        # Arrow reads on past a failure, slowly, so a few cells are tried first.
        if len(text) > _TRIAL_CELLS:
            text[:_TRIAL_CELLS].cast(pa.float64())
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """The value of each tidied cell, NaN where it is not a number.

    `decimal` settles a cell such as 1,234. One that can be read in only one way is read that way.
    """
    pointed = text if decimal == "." else pc.replace_substring(text, ",", ".")
    is_plain = matches(text, PLAIN_NUMBER.replace(r"\.", f"[{decimal}]"))
    values = keep_where(pointed, is_plain).cast(pa.float64()).to_numpy(False, writable=True)
    for mark in (decimal, _other_mark(decimal)):
        pending = np.isnan(values) & as_mask(text.is_valid())
        if pending.any():
            values[pending] = _parse_dressed(text.filter(pending), mark)
    return values


def shown_decimal(text: pa.Array) -> str | None:
    """The decimal mark with which more of these tidied cells make sense, if either."""
    bare = _undress(text.filter(pc.match_substring_regex(text, r"[.,]\d")))
    with_comma, with_point = (matches(bare, number_pattern(mark)).sum() for mark in ",.")
    return None if with_comma == with_point else "," if with_comma > with_point else "."


def shared_unit(text: pa.Array) -> str:
    """The unit after the numbers, as in 12 kg, if most cells have one and it is always the same."""
    units = pc.extract_regex(text, _WITH_UNIT).drop_null().field("unit")
    return units[0].as_py() if len(units) > len(text) / 2 and len(units.unique()) == 1 else ""


def without_unit(text: pa.Array, unit: str) -> pa.Array:
    return pc.replace_substring_regex(text, rf"[{_SPACES}]*\Q{unit}\E$", "") if unit else text


def _other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def _undress(text: pa.Array) -> pa.Array:
    if matches(text.drop_null(), r"-?[\d.,]+").all():
        return text
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _UNDRESS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _parse_dressed(text: pa.Array, decimal: str) -> np.ndarray:
    bare = _undress(text)
    bare = keep_where(bare, matches(bare, number_pattern(decimal)))
    bare = pc.replace_substring_regex(bare, f"[{_other_mark(decimal)}{_GROUP_MARKS}]", "")
    values = pc.replace_substring(bare, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(as_mask(pc.ends_with(text, "%")), values / 100, values)
