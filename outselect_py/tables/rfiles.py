"""R's .rds and .rda files, read and written without R."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.conversion.to_r import ConverterFromPythonToR, build_r_object
from rdata.missing import R_FLOAT_NA, R_INT_NA
from rdata.parser import RObject, RObjectType

from outselect_py.tables.arrays import table_among
from outselect_py.tables.errors import TableError
from outselect_py.tables.options import METADATA_KEY, ReadOptions
from outselect_py.tables.text import as_text

_SECONDS_PER_DAY = 86_400
_SECONDS_PER = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}


def read_r(path: Path, options: ReadOptions) -> pd.DataFrame:
    with warnings.catch_warnings():
        # rdata warns of each class that it has no constructor for, such as a tibble's.
        warnings.simplefilter("ignore", UserWarning)
        node = rdata.parser.parse_file(path).object
        objects = {} if node.info.type == RObjectType.LIST else {"X": _to_python(node)}
        while node.info.type == RObjectType.LIST:
            objects[_convert(node.tag)] = _to_python(node.value[0])
            node = node.value[1]
    return table_among(objects, options.sheet)


def write_rds(frame: pd.DataFrame, path: Path, metadata: Mapping[str, object]) -> None:
    converter = ConverterFromPythonToR()
    attributes = {
        "names": np.array([str(label) for label in frame.columns], dtype=object),
        "class": "data.frame",
        "row.names": _integers(pd.Series([None, -len(frame)], dtype="Int32")),
    }
    if metadata:
        attributes[METADATA_KEY] = json.dumps(dict(metadata))
    table = build_r_object(
        RObjectType.VEC,
        value=[_to_r(column, converter) for _, column in frame.items()],
        is_object=True,
        attributes=converter.convert_to_r_attributes(attributes),
    )
    rdata.unparser.unparse_file(path, replace(converter.convert_to_r_data(None), object=table))


def _convert(node: RObject | None) -> Any:
    # Columns are converted with no class constructors, and get their meaning in `_column`.
    return {} if node is None else rdata.conversion.convert(node, {}, default_encoding="utf-8")


def _to_python(node: RObject) -> Any:
    attributes = _convert(node.attributes)
    if "data.frame" in attributes.get("class", ()):
        # Column by column, as rdata's own conversion keeps only one of two columns of a name.
        names, row_names = list(attributes["names"]), attributes["row.names"]
        columns = [_column(part, name) for part, name in zip(node.value, names, strict=True)]
        if np.asarray(row_names).dtype.kind == "U":
            names, columns = ["", *names], [pd.Series(row_names), *columns]
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(list(map(str, names)), axis=1)
        frame.attrs.update(json.loads(attributes.get(METADATA_KEY, ["{}"])[0]))
        return frame
    value = _convert(node)
    if len(attributes.get("dim", ())) == 2 and "dimnames" in attributes:
        names = attributes["dimnames"][1]
        return np.asarray(value) if names is None else pd.DataFrame(np.asarray(value), None, names)
    return value


def _column(node: RObject, name: str) -> pd.Series:
    attributes, cells = _convert(node.attributes), _convert(node)
    classes = set(attributes.get("class", ()))
    # scale() leaves a matrix of one column.
    if node.info.type == RObjectType.VEC or np.size(cells) != len(cells):
        raise TableError(f"Column {name!r} holds a list or matrix. Unnest or drop it in R.")
    cells = np.ma.asarray(cells).ravel()
    if "factor" in classes:
        return pd.Series(pd.Categorical.from_codes(cells.filled(0) - 1, attributes["levels"]))
    if "integer64" in classes:
        whole = cells.data.view(np.int64)
        return pd.Series(whole, dtype="Int64").mask(whole == np.iinfo(np.int64).min)
    column = pd.Series(cells.data)
    if np.ma.is_masked(cells):
        column = column.convert_dtypes().mask(cells.mask)
    if classes & {"Date", "POSIXct"}:
        seconds = column.astype(float) * (_SECONDS_PER_DAY if "Date" in classes else 1)
        return pd.to_datetime((seconds * 1e6).round(), unit="us", utc="POSIXct" in classes)
    if "difftime" in classes:
        return pd.to_timedelta(column.astype(float) * _SECONDS_PER[attributes["units"][0]], "s")
    return column


def _to_r(column: pd.Series, converter: ConverterFromPythonToR) -> RObject:
    kind = column.dtype.kind
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = _strings(pd.Series(column.cat.categories))
        codes = _integers((column.cat.codes.astype("Int32") + 1).mask(column.isna()))
        return _classed(codes, {"levels": levels, "class": "factor"}, converter)
    if kind == "M":
        seconds = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        attributes = {"class": np.array(["POSIXct", "POSIXt"]), "tzone": "UTC"}
        return _classed(_reals(seconds), attributes, converter)

    if kind == "b":
        cells = np.ma.array(column.to_numpy(bool, na_value=False), mask=column.isna())
    elif kind in "iu" and _all_within(column, 2**31 - 1):
        cells = _integers(column)
    elif kind == "f" or (kind in "iu" and _all_within(column, 2**53)):
        cells = _reals(column)
    else:
        # Also whole numbers that R's doubles would round.
        cells = _strings(column)
    return converter.convert_to_r_object(cells)


def _classed(cells: np.ndarray, attributes: dict, converter: ConverterFromPythonToR) -> RObject:
    plain = converter.convert_to_r_object(cells)
    described = converter.convert_to_r_attributes(attributes)
    return build_r_object(plain.info.type, value=plain.value, is_object=True, attributes=described)


def _all_within(column: pd.Series, bound: int) -> bool:
    present = column.dropna()
    return present.empty or -bound <= int(present.min()) <= int(present.max()) <= bound


def _integers(column: pd.Series) -> Any:
    return np.ma.array(
        column.to_numpy(np.int32, na_value=0), mask=column.isna(), fill_value=R_INT_NA
    )


def _reals(column: pd.Series) -> Any:
    return np.where(column.isna(), R_FLOAT_NA, column.to_numpy(float, na_value=np.nan))


def _strings(column: pd.Series) -> Any:
    return as_text(column).to_numpy(zero_copy_only=False)
