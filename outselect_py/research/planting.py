"""Error tasks: any table, with a few of its cells made wrong as people and machines do."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.research.tasks import Task, generator_for, log_uniform
from outselect_py.tables import Table, encode
from outselect_py.tables.frames import column_names

ERROR_RATES = (0.003, 0.04)
FEWEST_ERRORS = 3
MOST_ROWS = 3_000
SENTINELS = (-1, -1, 0, 0, 99, 999, 999, 9_999, -99, -999, -9_999, 99_999)
UNIT_SLIPS = (10, 0.1, 10, 0.1, 100, 0.01, 1_000, 0.001, 2.2046, 1 / 2.54, 12, 1 / 60)
DATE_SLIPS = (365, -365, 3_652, -3_652, 36_524, -36_524, 30, -30)
# How often each kind is drawn, among those that the table has columns for.
KINDS = {
    "unit": 3,
    "sentinel": 3,
    "swap": 2,
    "other-row": 3,
    "digit": 1.5,
    "sign": 0.7,
    "date": 1.5,
    "category": 2,
    "stray": 1.5,
}


class Planted(NamedTuple):
    X: pd.DataFrame
    cells: pd.DataFrame
    """The `row`, `column` and `kind` of each wrong cell."""


def derive_error_tasks(
    X: Any, *, name: str, family: str | None = None, count: int = 3, random_state: int = 0
) -> Iterator[Task]:
    """Turn any table into `count` tasks, whose outliers are rows with a cell made wrong."""
    if count < 1:
        raise ValueError(f"The number of tasks to derive must be 1 or more, not {count}.")
    table, rng = encode(X), generator_for(name, random_state)
    for number in range(count):
        planted = plant_errors(some_rows(table, rng), rng)
        is_wrong = np.isin(np.arange(len(planted.X)), planted.cells["row"])
        if is_wrong.any():
            yield Task(f"{name}!{number}", family or name, planted.X, is_wrong, "errors")


def some_rows(table: Table, rng: np.random.Generator) -> Table:
    """Mostly all of a table, up to a bound, and at times only a small part."""
    size = MOST_ROWS if rng.random() < 0.7 else round(log_uniform((60, MOST_ROWS), rng))
    return table.take(rng.permutation(len(table))[:size])


def plant_errors(table: Table, rng: np.random.Generator) -> Planted:
    """Make one mistake in each of a few rows. In some tables, one mistake is made repeatedly."""
    frame = pd.DataFrame(table.grid).set_axis(column_names(table.grid), axis=1)
    frame = frame.reset_index(drop=True)
    columns = {kind: [] for kind in ("number", "category", "date")}  # type: ignore[var-annotated]
    for c, column in enumerate(table.encoder.columns):
        cells, n_values = frame[column.name], len(pd.unique(table.cells[:, c]))
        if column.kind == "number" and n_values > 2:
            frame[column.name] = table.cells[:, c]
            # A column of a few codes is picked less often than a measurement.
            columns["number"] += [column.name] * (1 if n_values < 10 else 4)
        elif cells.dtype.kind in "mM":
            columns["date"].append(column.name)
        elif 1 < n_values <= 50:
            columns["category"].append(column.name)
    able = [kind for kind in KINDS if columns[kind if kind in columns else "number"]]
    odds = np.array([KINDS[kind] for kind in able]) * rng.gamma(2, size=len(able))
    n_errors = max(FEWEST_ERRORS, round(log_uniform(ERROR_RATES, rng) * len(frame)))
    repeats = rng.choice([0, 0, 0, 0.5, 0.9])
    original, wrong, habit = frame.copy(), [], None
    for row in rng.permutation(len(frame))[: n_errors * bool(able)].tolist():
        if habit is None or rng.random() >= repeats:
            kind = able[rng.choice(len(able), p=odds / odds.sum())]
            names = columns[kind if kind in columns else "number"]
            habit = kind, [names[i] for i in rng.integers(len(names), size=2)], rng.random()
        kind, (name, other), choice = habit
        if kind == "swap":
            changes = {name: original.at[row, other], other: original.at[row, name]}
        elif kind == "stray":
            changes = _stray(original[list(dict.fromkeys(columns["number"]))], row, choice)
        else:
            changes = {name: _MISTAKES[kind](original[name], original.at[row, name], choice, rng)}
        if all(_differs(original[n], original.at[row, n], new) for n, new in changes.items()):
            for changed, value in changes.items():
                frame.at[row, changed] = value
                wrong.append((row, changed, kind))
    return Planted(frame, pd.DataFrame(wrong, columns=["row", "column", "kind"]))


def _differs(column: pd.Series, old: Any, new: Any) -> bool:
    """Whether the change is one that somebody would mind."""
    if pd.isna(old) or pd.isna(new) or old == new:
        return False
    if column.dtype.kind != "f":
        return True
    return bool(
        column.between(min(old, new), max(old, new)).mean() > 0.2
        or not column.min() <= new <= column.max()
    )


def _stray(numbers: pd.DataFrame, row: int, choice: float) -> dict[str, float]:
    """A reading from a faulty source: one or more numbers are off, alike in each such row."""
    rng = np.random.default_rng(int(choice * 2**32))
    count = min(numbers.shape[1], rng.choice([1, 1, 1, 2, 3, 6]))
    moved = numbers.sample(count, axis=1, random_state=rng)
    steps = rng.choice([-1, 1], count) * log_uniform((2.5, 15), rng) * moved.std()
    return {n: moved.at[row, n] + round(steps[n], _decimals(moved[n])) for n in moved}


def _decimals(column: pd.Series) -> int:
    present = column.dropna().to_numpy()
    return next((d for d in range(6) if (present.round(d) == present).all()), 12)


def _one_of(options: tuple[float, ...], choice: float) -> float:
    return options[int(choice * len(options))]


def _unit(column: pd.Series, old: float, choice: float, rng: np.random.Generator) -> float:
    new = old * _one_of(UNIT_SLIPS, choice)
    return round(new, _decimals(column) if rng.random() < 0.5 else 12)


def _digit(column: pd.Series, old: float, choice: float, rng: np.random.Generator) -> float:
    """One of the first digits is replaced, doubled, dropped or changed with the next."""
    text = np.format_float_positional(abs(old), 6, trim="-") if np.isfinite(old) else "0"
    place = min(int(rng.random() < 0.3), len(text) - 1) * ("." not in text[:2])
    head, digit, rest = text[:place], text[place], text[place + 1 :]
    slips = [f"{rng.integers(10)}{rest}", digit * 2 + rest, rest, rest[:1] + digit + rest[1:]]
    return float(np.copysign(float("0" + head + slips[rng.integers(4)]), old))


def _date(column: pd.Series, old: Any, choice: float, rng: np.random.Generator) -> Any:
    """Another month, year or century; or for a time of day, another part of the day."""
    if column.dtype.kind == "M":
        return old + np.timedelta64(int(_one_of(DATE_SLIPS, choice)), "D")
    day, moved = np.timedelta64(1, "D"), old + np.timedelta64(rng.integers(7, 18), "h")
    return moved % day if column.max() < day and pd.notna(old) else old * 10


def _other_row(column: pd.Series, old: Any, choice: float, rng: np.random.Generator) -> Any:
    return column.iat[rng.integers(len(column))]


def _category(column: pd.Series, old: Any, choice: float, rng: np.random.Generator) -> Any:
    others = column[column.notna() & (column != old)] if pd.notna(old) else column
    others = others.drop_duplicates() if choice < 0.5 else others
    return others.iat[rng.integers(len(others))] if len(others) else old


_MISTAKES: dict[str, Callable[[pd.Series, Any, float, np.random.Generator], Any]] = {
    "unit": _unit,
    "sentinel": lambda column, old, choice, rng: float(_one_of(SENTINELS, choice)),
    "other-row": _other_row,
    "digit": _digit,
    "sign": lambda column, old, choice, rng: -old,
    "date": _date,
    "category": _category,
}
