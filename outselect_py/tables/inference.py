"""The one place that decides what a column holds. Odd cells are outvoted, never obeyed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables import dates, numbers
from outselect_py.tables.errors import TableError
from outselect_py.tables.frames import column_names, columns_at
from outselect_py.tables.kinds import Dates, Durations, Kind, Numbers
from outselect_py.tables.options import DECIMAL_HINT, ReadOptions
from outselect_py.tables.text import as_mask, as_text, matches, spread_sample, tidy

SPELLINGS = "outselect_spellings"
"""The key of `DataFrame.attrs` under which a typed frame remembers how its file was written."""
NUMBERS = Numbers()

_STRAY_SHARE, _STRAY_LEVELS = 0.2, 0.03
# A unit, bound or word that more of the cells have is the column's custom, and not a slip.
_CUSTOM_SHARE = 0.1
_MANY_VALUES, _FEW_WORDS = 10, 2
# Longer than any 64-bit integer: a card or parcel number, not a count.
_LONG_CODE = r"\d{20,40}"
_VOTING_COLUMNS = 100


def find_kinds(
    frame: pd.DataFrame, positions: Sequence[int], options: ReadOptions | None = None
) -> dict[int, Kind | None]:
    """By position, the kind of value that each column holds, or None for categories and text."""
    names, dtypes, options = column_names(frame), frame.dtypes.tolist(), options or ReadOptions()
    found: dict[int, Kind | None] = dict.fromkeys(positions, NUMBERS)
    texts, others = {}, [p for p in positions if dtypes[p].kind not in "iuf" and dtypes[p] != "?"]
    for position, column in zip(others, columns_at(frame, others), strict=True):
        if column.dtype.kind == "c":
            raise TableError(
                f"Complex data not supported, as in column {names[position]!r}. "
                "Give the real and imaginary parts apart."
            )
        is_duration = column.dtype.kind == "m" or pd.api.types.infer_dtype(column) == "timedelta"
        found[position] = (
            Durations() if is_duration else Dates() if column.dtype.kind == "M" else None
        )
        if found[position] is None and not isinstance(column.dtype, pd.CategoricalDtype):
            texts[position] = as_text(column)

    remembered = json.loads(frame.attrs.get(SPELLINGS, "{}"))
    for position in positions if remembered else ():
        # Only a column that is still as `read_table` typed it.
        if names[position] in remembered and not isinstance(dtypes[position], pd.StringDtype):
            noun, fields = remembered[names[position]]
            kind: Any = next(kind for kind in (Numbers, Dates, Durations) if kind.noun == noun)
            if isinstance(found[position], kind) or dtypes[position] == "O":
                found[position] = kind(*(tuple(f) if isinstance(f, list) else f for f in fields))
                texts.pop(position, None)

    samples = [tidy(spread_sample(text)) for text in islice(texts.values(), _VOTING_COLUMNS)]
    shown = numbers.shown_decimal(pa.concat_arrays(samples)) if samples else None
    hint = frame.attrs.get(DECIMAL_HINT, ".")
    return found | {p: _written(text, names[p], options, shown, hint) for p, text in texts.items()}


def remembering(kinds: Mapping[str, Kind]) -> dict[str, str]:
    """The `attrs` from which `find_kinds` takes these kinds. One string is cheap to copy."""
    spelled = {n: [k.noun, [*vars(k).values()]] for n, k in kinds.items() if k != type(k)()}
    return {SPELLINGS: json.dumps(spelled)} if spelled else {}


def _written(
    text: pa.Array, name: str, options: ReadOptions, shown: str | None, hint: str
) -> Kind | None:
    """`shown` is the decimal mark that the table's cells show, and `hint` the one to assume."""
    sample, decimal = tidy(spread_sample(text)).drop_null(), options.decimal or shown
    if len(sample) and matches(sample, _LONG_CODE).mean() > 0.5:
        return None
    is_settled = decimal or not pc.any(pc.match_substring_regex(text, "[.,]")).as_py()
    if is_settled and numbers.plain_numbers(text, decimal or hint) is not None:
        return Numbers(decimal=decimal or hint)
    # Most text is told from a few cells, which spares tidying the rest.
    sample = sample or spread_sample(tidy(text))
    sample = sample.filter(matches(sample, r".*\d.*"))
    kind: Kind
    if not len(sample):
        return None
    if matches(sample, dates.DATE).mean() > 0.5:
        distinct, order = tidy(text.unique()), options.date_order
        day_first = order == "day-first" if order else dates.is_day_first(distinct, name, True)
        kind = Dates((), day_first, dates.century_start(distinct))
    elif matches(sample, dates.DURATION).mean() > 0.5:
        kind = Durations()
    elif (units := _units(sample)) is None:
        return None
    else:
        kind = Numbers(units=units)
    present = tidy(text).drop_null()
    if (markers := _markers(kind, present)) is None:
        return None
    if isinstance(kind, Dates) and not options.date_order:  # Only real dates are worth a question.
        kind = replace(kind, day_first=dates.is_day_first(distinct, name))
    if isinstance(kind, Numbers):
        own = options.decimal or numbers.shown_decimal(sample) or numbers.shown_decimal(present)
        kind = replace(kind, decimal=own or shown or _assumed_decimal(present, name, hint))
    return replace(kind, markers=markers)


def _units(sample: pa.Array) -> tuple[str, ...] | None:
    """The units that the numbers share, or None if the cells are codes such as Q3 or 1_yes."""
    n_cells = pc.count_distinct(sample).as_py()
    if n_cells <= _MANY_VALUES and matches(sample, "[A-Za-z][ -#%-~]*").all():
        has_currency = pc.match_substring_regex(sample, numbers.CURRENCY_CODES, ignore_case=True)
        if not as_mask(has_currency).any():
            return None  # the commonest codes, told without the slow search for units
    digits, unit = numbers.split_units(sample)
    n_values = pc.count_distinct(digits).as_py()
    is_bound = as_mask(pc.match_substring_regex(sample, numbers.BOUND))
    if is_bound.mean() > _CUSTOM_SHARE and n_values < n_cells <= _MANY_VALUES:
        return None  # among few levels, <38 and >38 are two
    by_unit = digits.to_pandas().groupby(unit.to_pandas()).agg(["size", "nunique"])
    shared = by_unit.query(f"size > {_CUSTOM_SHARE * len(sample)} and nunique > 1")
    units = tuple(shared.index.drop("", errors="ignore"))
    if by_unit["size"].filter([*units, ""]).sum() <= len(sample) / 2:
        return None
    if matches(pa.array(units, pa.string()), numbers.CURRENCY).all():
        return units
    if matches(sample, r"\pL.*").mean() > 0.5:
        is_price = matches(sample, r"\pL{1,3}(\.? \d.*|.*\d[.,]\d\d)").mean() > 0.9
        return units if is_price and n_values > _MANY_VALUES else None
    return units if len(units) == 1 or matches(sample, r".*\d[.,]\d.*").any() else None


def _markers(kind: Kind, present: pa.Array) -> tuple[str, ...] | None:
    """The column's own words for a missing value, or None if it is not of this kind after all."""
    values = kind.measure(pd.Series(pd.arrays.ArrowExtensionArray(present)))
    unread = np.isnan(values)
    words = pc.ascii_lower(present.filter(unread)).to_pandas().value_counts()
    # Among a few values, such as 1Story and 2Story, words are more likely levels than slips.
    is_varied = len(pd.unique(values[~unread])) > _MANY_VALUES
    most_strays = max(len(values) > 2, (_STRAY_SHARE if is_varied else _STRAY_LEVELS) * len(values))
    if unread.sum() > most_strays and not (is_varied and len(words) <= _FEW_WORDS):
        return None
    return tuple(words.index[words > max(2, _CUSTOM_SHARE * len(values))])


def _assumed_decimal(text: pa.Array, name: str, hint: str) -> str:
    # Every mark has three digits after it. Beside numbers such as 987, it may group thousands.
    marked = text.filter(pc.match_substring_regex(text, rf"\d[{hint}]\d{{3}}"))
    if marked and matches(text, r"-?\d{3}").any():
        raise TableError(
            f"Column {name!r} has numbers such as {marked[0].as_py()!r}, and nothing shows "
            f"whether {hint!r} marks decimals or thousands. Pass --decimal . or "
            "--decimal , (in Python, decimal= of read_table, or convert the column)."
        )
    return hint
