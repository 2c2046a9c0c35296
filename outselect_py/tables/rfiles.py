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
from rdata.conversion import to_r
from rdata.missing import R_INT_NA
from rdata.parser import RObject, RObjectType

from outselect_py.tables.arrays import as_frame, table_among
from outselect_py.tables.errors import TableError
from outselect_py.tables.options import METADATA_KEY, ReadOptions
from outselect_py.tables.text import as_text

_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.CPLX, RObjectType.STR)
_SECONDS = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


def read_r(path: Path, options: ReadOptions) -> pd.DataFrame:
    node = rdata.parser.parse_file(path, extension=path.suffix.lower()).object
    if node.info.type != RObjectType.LIST:
        return as_frame(_to_python(node))
    return table_among({name: _to_python(item) for name, item in _pairs(node)}, options.sheet)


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
    if node.info.type not in _VECTORS or len(shape := _attribute(node, "dim")) != 2:
        return _column(node, "") if node.info.type in _VECTORS and len(shape) < 2 else None
    margins = dict(_pairs(node.attributes)).get("dimnames")
    matrix, titles = _bare(node).reshape(shape, order="F"), margins and _bare(margins.value[1])
    return matrix if titles is None else pd.DataFrame(matrix, columns=titles)


def _column(node: RObject, name: str) -> pd.Series:
    classes = set(_attribute(node, "class"))
    if "POSIXlt" in classes:
        fields = (_column(field, name).astype(float) for field in node.value[:6])
        second, minute, hour, day, month, year = fields
        date = pd.to_datetime({"year": year + 1900, "month": month + 1, "day": day})
        return date + _from_seconds(second + 60 * minute + 3_600 * hour, "m")
    # scale() leaves a matrix of one column.
    if node.info.type not in _VECTORS or _attribute(node, "dim")[1:] not in ([], [1]):
        raise TableError(f"Column {name!r} holds a list or matrix. Unnest or drop it in R.")
    cells = np.ma.asarray(_bare(node))
    if "factor" in classes:
        levels = pd.Series([None, *_attribute(node, "levels")])
        return pd.Series(pd.Categorical(levels, levels.dropna())[cells.filled(0)])
    if "integer64" in classes:
        return pd.Series(cells.data.view(np.int64), dtype="Int64").replace(-(2**63), pd.NA)
    column = pd.Series(cells.data)
    column = column.convert_dtypes().mask(cells.mask) if np.ma.is_masked(cells) else column
    if "difftime" in classes:
        return _from_seconds(column.astype(float) * _SECONDS[_attribute(node, "units")[0]], "m")
    if "Date" in classes:
        return _from_seconds(column.astype(float) * _SECONDS["days"], "M")
    return _from_seconds(column, "M").dt.tz_localize("UTC") if "POSIXct" in classes else column


def _from_seconds(seconds: pd.Series, kind: str) -> pd.Series:
    fraction, whole = np.modf(np.where(seconds.isna(), np.nan, seconds.astype(float)))
    micros = whole.astype("m8[s]") + (fraction * 1e6).round().astype("m8[us]")
    return pd.Series(micros.view(f"{kind}8[us]"))


def write_rds(
    frame: pd.DataFrame, path: Path, metadata: Mapping[str, object], *, named_rows: bool = False
) -> None:
    numbered = np.ma.array([0, -len(frame)], np.int32, mask=[True, False], fill_value=R_INT_NA)
    row_names = frame.index.map(str).to_numpy(object) if named_rows else numbered
    attributes: dict = {"names": frame.columns.map(str).to_numpy(object), "row.names": row_names}
    attributes |= {METADATA_KEY: json.dumps(dict(metadata))} if metadata else {}
    columns = to_r.build_r_object(RObjectType.VEC, value=[_to_r(c) for _, c in frame.items()])
    table = _classed(columns, ["data.frame"], **attributes)
    rdata.unparser.unparse_file(path, replace(to_r.convert_python_to_r_data(None), object=table))


def _to_r(column: pd.Series) -> RObject:
    kind, cells = column.dtype.kind, column.dropna()
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = as_text(pd.Series(column.cat.categories)).to_numpy(zero_copy_only=False)
        codes = (column.cat.codes.astype("Int32") + 1).mask(column.isna())
        return _classed(_to_r(codes), ["factor"], levels=levels)
    if kind in "mM":
        times = pa.array(column).to_numpy(zero_copy_only=False)
        seconds = pd.Series(times - np.zeros(1, times.dtype)).dt.total_seconds()
        if not np.array_equal(_from_seconds(seconds, kind), times, equal_nan=True):
            return _to_r(column.astype("string"))
        if kind == "m":
            return _classed(_to_r(seconds), ["difftime"], units="secs")
        return _classed(_to_r(seconds), ["POSIXct", "POSIXt"], tzone="UTC")
    largest = max(-int(cells.min()), int(cells.max())) if kind in "iu" and len(cells) else 0
    # Whole numbers that R's doubles would round are kept as text, as such times are.
    if kind not in "biuf" or largest > 2**53:
        return to_r.convert_python_to_r_object(as_text(column).to_numpy(zero_copy_only=False))
    dtype = "boolean" if kind == "b" else "Float64" if kind == "f" or largest >= 2**31 else "Int32"
    masked = to_r.convert_pd_array_to_np_array(column.astype(dtype).array)
    return to_r.convert_python_to_r_object(masked)


def _classed(plain: RObject, kind: list[str], **more: Any) -> RObject:
    # A converter of its own spells each name out, where a shared one would refer back to it.
    pairs = to_r.ConverterFromPythonToR().convert_to_r_attributes({"class": np.array(kind), **more})
    return to_r.build_r_object(plain.info.type, value=plain.value, is_object=True, attributes=pairs)
