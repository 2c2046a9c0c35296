"""Numbers as people write them: decimal commas, thousands marks, units and currencies."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.text import PLAIN_NUMBER, as_mask, keep_where, matches, tidy

CURRENCY_CODES = "usd|eur|gbp|chf"
CURRENCY = rf"\pL{{0,2}}\p{{Sc}}|{CURRENCY_CODES}"
BOUND = r"^[<>≤≥]=? ?|([\d.,])\+$"
_GROUP_MARKS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\u2019"
_PARTS = (
    r"^(?P<sign>[-+]?)(?P<before>\pL{2,3}\.|[\pL\p{Sc}]{0,4}) *"
    rf"(?P<digits>[-+]?(?:[.,]?\d(?:[\d.,{_GROUP_MARKS}]*\d)?[.,]?(?:[eE][-+]?\d+)?|inf))"
    r" *(?P<after>(?:[^\d .,+-]\D{0,15}[23]?)?)$"
)
_TRIAL_CELLS = 200

# Applied in order, these leave a sign, digits, marks and a unit.
_UNDRESS = (
    (r"""^['"]\s*(.*?)\s*['"]?$""", r"\1"),
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^(\D*)\((.*)\)$", r"-\1\2"),
    (r"^([\d.,]*\d)-$", r"-\1"),
    (r"(\d)[.,]-", r"\1"),
    (BOUND, r"\1"),
    ("∞|(?i:infinity|inf)$", "inf"),
)


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, its thousands grouped by any other mark."""
    group = f"[{_other_mark(decimal)}{_GROUP_MARKS}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"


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


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The signed digits and the unit of each tidied cell, or nulls if it holds no one number."""
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _UNDRESS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    sign, before, digits, after = pc.extract_regex(text, _PARTS).flatten()
    nothing = pa.scalar("", text.type)
    unit = pc.binary_join_element_wise(before, after, nothing)
    # Letter case and plurals do not change a unit, but for milli and mega.
    unit = pc.replace_substring_regex(unit, r"^M([WVJ]|Hz|Pa)", r"mega\1")
    unit = pc.replace_substring_regex(pc.utf8_lower(unit), r"(\pL\pL)[s.]$", r"\1")
    return pc.binary_join_element_wise(sign, digits, nothing), unit


def parse_numbers(text: pa.Array, decimal: str, units: tuple[str, ...]) -> np.ndarray:
    """The value of each tidied cell, NaN where it is no number or is in none of `units`.

    `decimal` settles a cell such as 1,234. One that can be read in only one way is read that way.
    """
    is_plain = matches(text, PLAIN_NUMBER.replace(r"\.", f"[{decimal}]"))
    values = _as_floats(keep_where(text, is_plain))
    if (dressed := np.isnan(values) & as_mask(text.is_valid())).any():
        digits, unit = split_units(text.filter(dressed))
        fits = as_mask(pc.is_in(unit, pa.array(["", "%", *units], unit.type)))
        digits = keep_where(digits, fits if units else fits | matches(unit, CURRENCY))
        read = _with_mark(digits, decimal)
        if np.isnan(read).any():
            read = np.where(np.isnan(read), _with_mark(digits, _other_mark(decimal)), read)
        values[dressed] = np.where(matches(unit, "%"), read / 100, read)
    return values


def shown_decimal(text: pa.Array) -> str | None:
    """The decimal mark with which more of these tidied cells make sense, if either."""
    digits = split_units(text.filter(pc.match_substring_regex(text, r"^\D{0,5}[\d.,]*[.,]\d")))[0]
    with_comma, with_point = (matches(digits, number_pattern(mark)).sum() for mark in ",.")
    return None if with_comma == with_point else "," if with_comma > with_point else "."


def _cast(text: pa.Array) -> np.ndarray | None:
    try:
        # Arrow reads on past a failure, slowly, so a few cells are tried first.
        if len(text) > _TRIAL_CELLS:
            text[:_TRIAL_CELLS].cast(pa.float64())
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def _other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def _with_mark(digits: pa.Array, decimal: str) -> np.ndarray:
    digits = keep_where(digits, matches(digits, number_pattern(decimal)))
    grouping = f"[{_other_mark(decimal)}{_GROUP_MARKS}]"
    return _as_floats(pc.replace_substring_regex(digits, grouping, ""))


def _as_floats(digits: pa.Array) -> np.ndarray:
    return pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(False, writable=True)
