"""Performances, features and families from anywhere, lined up by the tables' names."""

import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from outselect_py.research.results import KEYS, has_result_columns, load_results
from outselect_py.tables import read_cells, read_table
from outselect_py.tables.errors import listing

Frame: TypeAlias = pd.DataFrame | str | PathLike[str]
Families: TypeAlias = Mapping[str, Any] | pd.Series | Frame | Callable[[str], Any] | None

_ABOUT_A_RUN = ["seed", "family"]


def as_performance(frame: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row per table and candidate, as the mean over any seeds, and a column per metric.

    The `keyed` frame is laid out so, or has a column per candidate, whose values are `metric`.
    """
    if "definition" in frame.attrs:
        raise ValueError("Expected a performance table, but this is a feature table.")
    _refuse_repeats(frame, "performance table")
    frame = _numbers(frame.drop(columns=_ABOUT_A_RUN, errors="ignore"), "performance table")
    if frame.index.nlevels == 1:
        keys = pd.MultiIndex.from_product([frame.index, frame.columns])
        frame = pd.DataFrame({metric: frame.to_numpy().ravel()}, keys)
    frame = frame.groupby(level=[0, 1], sort=False).mean().rename_axis(list(KEYS))
    if infinite := frame.columns[np.isinf(frame).any()].tolist():
        raise ValueError(f"The performance table holds an infinite {infinite[0]}. Empty that cell.")
    return frame


def as_features(given: Frame | pd.Series, tables: pd.Index) -> pd.DataFrame:
    """A row for each of `tables`, of NaN where there is none."""
    frame = keyed(given.to_frame(given.name or "own") if isinstance(given, pd.Series) else given)
    if frame.index.nlevels > 1 or frame.index.has_duplicates:
        raise ValueError("Expected a feature table, with one row per table.")
    if len(frame) and not frame.index.isin(tables).any():
        raise ValueError(
            f"The features and performances share 0 tables by name: the first has "
            f"{listing(frame.index, 2)}, and the second {listing(tables, 2)}."
        )
    is_feature = ~frame.columns.str.startswith("seconds_") & ~frame.columns.isin(_ABOUT_A_RUN)
    features = _numbers(frame.loc[:, is_feature], "feature table").reindex(tables)
    features.attrs = frame.attrs
    return features


def named_families(given: Families, tables: pd.Index | list[str]) -> dict[str, str]:
    """From a mapping, a function of the name, or a frame or file of `table` and `family`."""
    if isinstance(given, str | PathLike):
        return _listed_families(read_cells(given, header=True), str(given))
    if isinstance(given, pd.DataFrame):
        return _listed_families(given.reset_index(drop="table" in given), "The frame of families")
    if callable(given):
        given = {name: given(name) for name in tables}
    pairs = {} if given is None else pd.Series(given, dtype=object).dropna()
    return {str(name): str(family) for name, family in pairs.items()}


def families_within(*frames: pd.DataFrame) -> pd.DataFrame | None:
    """From a column `family` of the first `keyed` frame that has one."""
    for frame in (frame for frame in frames if "family" in frame):
        tables = frame.index.get_level_values(0)
        return pd.DataFrame({"table": tables, "family": frame["family"].to_numpy()})
    return None


def as_families(given: Families, tables: pd.Index) -> pd.Series:
    """A table that is not listed is a family by itself."""
    known = named_families(given, tables)
    if known and not tables.isin(list(known)).any():
        raise ValueError(
            f"The families name none of the tables. Use their names, such as {tables[0]!r}."
        )
    # A shared list may name more tables than were measured. Strays on both sides suggest a typo.
    if (strays := known.keys() - set(tables)) and (unlisted := set(tables) - known.keys()):
        warnings.warn(
            f"The families list {listing(sorted(strays))}, which have no results, and "
            f"omit {listing(sorted(unlisted))}, which count as families by themselves.",
            stacklevel=4,
        )
    return pd.Series([known.get(name, name) for name in tables], tables, name="family")


def _listed_families(cells: pd.DataFrame, origin: str) -> dict[str, str]:
    cells = cells.rename(columns=lambda name: str(name).strip().lower())
    if sorted(cells.columns[cells.columns.isin(["table", "family"])]) != ["family", "table"]:
        raise ValueError(f"{origin} must have one column named table and one named family.")
    pairs = cells[["table", "family"]].dropna().astype(str).map(str.strip)
    pairs = pairs[pairs["family"] != ""].drop_duplicates()
    if torn := pairs["table"][pairs["table"].duplicated()].tolist():
        raise ValueError(f"{origin} puts {torn[0]!r} in two families. Keep one of the rows.")
    if pairs.empty:
        raise ValueError(f"{origin} gives no table a family. Fill in both columns.")
    names = pairs["family"].drop_duplicates()
    bare = names.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if alike := names[bare.duplicated(keep=False)].tolist():
        raise ValueError(f"{origin} has the families {alike}. Spell them alike, or clearly apart.")
    return dict(pairs.to_numpy())


def keyed(given: Frame) -> pd.DataFrame:
    """Indexed by the table's name, and by any candidate and seed, all as text."""
    frame = given if isinstance(given, pd.DataFrame) else _read(Path(given))
    own = (*KEYS, *_ABOUT_A_RUN)
    frame = frame.rename(
        columns=lambda n: low if (low := str(n).strip().lower()) in own else str(n)
    )
    is_numbered = frame.index.names == [None] and frame.index.dtype.kind == "i"
    if "table" in frame:  # A column with no name then holds the row numbers of R or pandas.
        frame = frame.set_index("table").drop(columns=["", "Unnamed: 0"], errors="ignore")
    elif is_numbered and frame.shape[1] and frame.iloc[:, 0].dtype.kind in "OU":
        frame = frame.set_index(frame.columns[0])
    if "candidate" in frame:
        frame = frame.set_index([key for key in ("candidate", "seed") if key in frame], append=True)
    if frame.index.nlevels > 3:
        raise ValueError("The index may hold the table, the candidate and the seed, and no more.")
    keys = frame.rename_axis([*KEYS, "seed"][: frame.index.nlevels]).index.to_frame(index=False)
    is_named = keys.notna().all(axis=1).to_numpy()
    if frame[~is_named].notna().any(axis=None):
        raise ValueError("A row has values, but no name of a table or candidate. Fill it in.")
    names = [pd.Index(column[is_named]).astype(str).str.strip() for _, column in keys.items()]
    return frame[is_named].set_index(names)


def _read(path: Path) -> pd.DataFrame:
    cells = read_cells(path, header=True)
    if has_result_columns(cells):
        return load_results(path)
    frame = read_table(path, header=True)
    is_name = cells.columns.astype(str).str.strip().str.lower().isin(KEYS)
    is_name[0] |= not cells.columns.astype(str).str.strip().str.lower().isin(["table"]).any()
    for position in np.flatnonzero(is_name):  # as written: 007 is not 7
        frame.isetitem(position, cells.iloc[:, position].astype("string").replace("", pd.NA).array)
    return frame


def _refuse_repeats(frame: pd.DataFrame, noun: str) -> None:
    for names in (frame.index, frame.columns):
        if names.has_duplicates:
            repeated = names[names.duplicated()][0]
            raise ValueError(f"The {noun} lists {repeated!r} twice. Keep one of the rows.")


def _numbers(frame: pd.DataFrame, noun: str) -> pd.DataFrame:
    """Without the columns of remarks, which hold no number at all."""
    others = frame.select_dtypes(exclude=["number", "bool"]).astype("string")
    is_number = others.apply(pd.to_numeric, errors="coerce").notna()
    is_word = others.notna() & ~is_number
    for name in others.columns[is_word.any() & is_number.any()]:
        raise ValueError(
            f"The {noun} has {others[name][is_word[name]].iloc[0]!r} among the numbers of its "
            f"column {name!r}. Correct or empty that cell."
        )
    frame = frame.drop(columns=others.columns[is_word.any()])
    if frame.empty:
        raise ValueError(f"The {noun} holds no numbers. Check that it is the right one.")
    # R's NA is a signalling NaN, at which NumPy would warn.
    return frame.astype(float).mask(frame.isna())
