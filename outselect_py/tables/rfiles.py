"""R's .rds and .rda files, read and written without R."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import rdata
from rdata.conversion.to_r import ConverterFromPythonToR, build_r_object
from rdata.missing import R_FLOAT_NA, R_INT_NA
from rdata.parser import RObject, RObjectType

from outselect_py.tables.arrays import as_frame, table_among
from outselect_py.tables.errors import TableError
from outselect_py.tables.options import METADATA_KEY, ReadOptions
from outselect_py.tables.text import as_text

_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.CPLX, RObjectType.STR)
_TIME_CLASSES: dict[str, dict] = {
    "M": {"class": np.array(["POSIXct", "POSIXt"]), "tzone": "UTC"},
    "m": {"class": "difftime", "units": "secs"},
}
_SECONDS_PER = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


def read_r(path: Path, options: ReadOptions) -> pd.DataFrame:
    node = rdata.parser.parse_file(path, extension=path.suffix.lower()).object
    if node.info.type != RObjectType.LIST:
        return as_frame(_to_python(node))
    return table_among({name: _to_python(item) for name, item in _pairs(node)}, options.sheet)


def write_rds(frame: pd.DataFrame, path: Path, metadata: Mapping[str, object]) -> None:
    attributes = {
        "names": np.array([str(label) for label in frame.columns], dtype=object),
        "class": "data.frame",
        "row.names": np.ma.array([0, -len(frame)], np.int32, mask=[1, 0], fill_value=R_INT_NA),
    } | ({METADATA_KEY: json.dumps(dict(metadata))} if metadata else {})
    writer = ConverterFromPythonToR()
    columns = build_r_object(RObjectType.VEC, value=[_to_r(c) for _, c in frame.items()])
    rdata.unparser.unparse_file(
        path, replace(writer.convert_to_r_data(None), object=_classed(columns, attributes))
    )


def _pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    while node is not None and node.info.type == RObjectType.LIST:
        yield _bare(node.tag), node.value[0]
        node = node.value[1]


def _bare(node: Any) -> Any:
    # Given the attributes, rdata warns of each class that it does not know, such as a tibble's.
    return rdata.conversion.convert(replace(node, attributes=None), default_encoding="utf-8")


def _attribute(node: RObject, name: str) -> list:
    found = dict(_pairs(node.attributes)).get(name)
    return [] if found is None else _bare(found).tolist()


def _to_python(node: RObject) -> pd.DataFrame | pd.Series | np.ndarray | None:
    """A data frame, matrix or vector. None for a function, a model and the like."""
    if "data.frame" in _attribute(node, "class"):
        # Column by column, as rdata's own conversion keeps only one of two columns of a name.
        names, row_names = _attribute(node, "names"), _attribute(node, "row.names")
        columns = [_column(part, name) for part, name in zip(node.value, names, strict=True)]
        if row_names and isinstance(row_names[0], str):
            names, columns = ["", *names], [pd.Series(row_names), *columns]
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(list(map(str, names)), axis=1)
        frame.attrs.update(json.loads("".join(_attribute(node, METADATA_KEY)) or "{}"))
        return frame
    if node.info.type not in _VECTORS:
        return None
    if not (shape := _attribute(node, "dim")):
        return _column(node, "")
    matrix = _bare(node).reshape(shape, order="F")
    margins = dict(_pairs(node.attributes)).get("dimnames")
    names = _bare(margins.value[1]) if margins and len(shape) == 2 else None
    return matrix if names is None else pd.DataFrame(matrix, columns=names)


def _column(node: RObject, name: str) -> pd.Series:
    classes = set(_attribute(node, "class"))
    if "POSIXlt" in classes:
        second, minute, hour, day, month, year = (
            _column(p, name).astype(float) for p in node.value[:6]
        )
        days = ((year - 70) * 12 + month).to_numpy().astype("M8[M]") - np.datetime64(0, "D")
        days = days / np.timedelta64(1, "D") + day - 1
        return _from_seconds(((days * 24 + hour) * 60 + minute) * 60 + second, "M8[us]")
    # scale() leaves a matrix of one column.
    if node.info.type not in _VECTORS or _attribute(node, "dim")[1:] not in ([], [1]):
        raise TableError(f"Column {name!r} holds a list or matrix. Unnest or drop it in R.")
    cells = np.ma.asarray(_bare(node))
    if "factor" in classes:
        levels = pd.Categorical(
            named := [None, *_attribute(node, "levels")], pd.Series(named).dropna()
        )
        return pd.Series(levels[cells.filled(0)])
    if "integer64" in classes:
        whole = cells.data.view(np.int64)
        return pd.Series(whole, dtype="Int64").mask(whole == np.iinfo(np.int64).min)
    column = pd.Series(cells.data)
    if np.ma.is_masked(cells):
        column = column.convert_dtypes().mask(cells.mask)
    if "difftime" in classes:
        unit = _SECONDS_PER[_attribute(node, "units")[0]]
        return _from_seconds(column.astype(float) * unit, "m8[us]")
    if "Date" in classes:
        return _from_seconds(column.astype(float) * _SECONDS_PER["days"], "M8[us]")
    if "POSIXct" in classes:
        return _from_seconds(column.astype(float), "M8[us]").dt.tz_localize("UTC")
    return column


def _from_seconds(seconds: pd.Series, dtype: str) -> pd.Series:
    fraction, whole = np.modf(seconds.where(np.isfinite(seconds)).to_numpy())
    micros = whole.astype("m8[s]") + (fraction * 1e6).round().astype("m8[us]")
    return pd.Series(micros.view(dtype))


def _to_r(column: pd.Series) -> RObject:
    kind = column.dtype.kind
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = as_text(pd.Series(column.cat.categories)).to_numpy(zero_copy_only=False)
        codes = (column.cat.codes.astype("Int32") + 1).mask(column.isna())
        return _classed(_to_r(codes), {"levels": levels, "class": "factor"})
    if kind in "mM":
        times = pa.array(column).to_numpy(zero_copy_only=False)
        whole, fraction = np.divmod(times - np.zeros(1, times.dtype), np.timedelta64(1, "s"))
        seconds = pd.Series(whole + fraction / np.timedelta64(1, "s"))
        if np.array_equal(_from_seconds(seconds, f"{kind}8[us]"), times, equal_nan=True):
            return _classed(_to_r(seconds), _TIME_CLASSES[kind])
        column = column.astype("string")
    if kind == "b":
        cells = np.ma.array(column.to_numpy(bool, na_value=False), mask=column.isna())
    elif kind in "iu" and column.dropna().between(1 - 2**31, 2**31 - 1).all():
        cells = np.ma.array(
            column.to_numpy(np.int32, na_value=0), mask=column.isna(), fill_value=R_INT_NA
        )
    elif kind == "f" or (kind in "iu" and column.dropna().between(-(2**53), 2**53).all()):
        cells = np.where(column.isna(), R_FLOAT_NA, column.to_numpy(float, na_value=np.nan))
    else:
        # Also whole numbers and times that R's doubles would round.
        cells = as_text(column).to_numpy(zero_copy_only=False)
    return ConverterFromPythonToR().convert_to_r_object(cells)


def _classed(plain: RObject, attributes: dict) -> RObject:
    # A converter of its own spells each name out, where a shared one would refer back to it.
    described = ConverterFromPythonToR().convert_to_r_attributes(attributes)
    return build_r_object(plain.info.type, value=plain.value, is_object=True, attributes=described)
