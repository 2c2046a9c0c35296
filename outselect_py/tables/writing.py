"""Write result tables: atomically, never over an input, and with text that stays text."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from odm.archive import atomic_path
from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.frames import column_names, with_int32_codes
from outselect_py.tables.limits import BATCH_CELLS
from outselect_py.tables.numbers import number_pattern
from outselect_py.tables.options import METADATA_KEY, FilePath
from outselect_py.tables.text import as_mask, as_text, matches

Metadata = Mapping[str, str | int | float]
Frames = Iterable[pd.DataFrame]
Paths = Iterable[FilePath]

_SUFFIXES = (".csv", ".tsv", ".parquet", ".rds")
_NOT_PLAIN = r"[^\w.-]|^-.*[^\d.]"
_FORMULA = r"^\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\t\r]"
# These begin with a sign, yet no spreadsheet runs them.
_HARMLESS = rf" *(-+|[-+][$€£¥]?({number_pattern('.')}|{number_pattern(',')}) ?[%$€£]?) *"


def write_table(
    frame: pd.DataFrame, path: FilePath, *, inputs: Paths = (), metadata: Metadata | None = None
) -> None:
    """Write the columns, without the index, as .csv, .tsv, .parquet or .rds.

    The file appears whole or not at all, and may not be one of `inputs`. Parquet and .rds keep
    `metadata`, which `read_table` returns in the frame's `attrs`.
    """
    write_batches([frame], path, inputs=inputs, metadata=metadata)


def write_batches(
    batches: Frames, path: FilePath, *, inputs: Paths = (), metadata: Metadata | None = None
) -> None:
    """Like `write_table`, for frames with the same columns, of which one is held at a time."""
    target = check_output(path, inputs=inputs)
    remaining, suffix = iter(batches), target.suffix.lower()
    with atomic_path(target) as draft:
        first = next(remaining, pd.DataFrame())
        if suffix == ".rds":
            from outselect_py.tables.rfiles import write_rds

            write_rds(pd.concat([first, *remaining], ignore_index=True), draft, metadata or {})
        elif suffix == ".parquet":
            _write_parquet(first, remaining, draft, metadata or {})
        else:
            with draft.open("w", encoding="utf-8", newline="") as stream:
                stream.writelines(_delimited(first, remaining, "," if suffix == ".csv" else "\t"))


def check_output(path: FilePath, *, inputs: Paths = ()) -> Path:
    """Refuse a path that `write_table` would refuse, before any long work is done."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in _SUFFIXES:
        raise TableError(f"Cannot write {target}. End its name with one of {listing(_SUFFIXES)}.")
    check_destination(target, inputs=inputs)
    return target


def check_destination(target: Path, *, inputs: Paths = ()) -> None:
    """Refuse to write any kind of file over an input or a folder, or where it cannot go."""
    sources = [Path(source).expanduser() for source in inputs]
    if target.exists() and any(source.exists() and target.samefile(source) for source in sources):
        raise TableError(f"The output {target} is also an input. Choose another name for it.")
    if target.is_dir():
        raise TableError(f"The output {target} is a folder. Give the name of a file.")
    folder = target.resolve().parent
    if not folder.is_dir():
        raise TableError(f"The folder {target.parent} does not exist. Create it first.")
    if not os.access(target if target.exists() else folder, os.W_OK):
        raise TableError(f"You have no permission to write {target}. Choose another place.")


def _delimited(first: pd.DataFrame, rest: Frames, delimiter: str) -> Iterator[str]:
    # pyarrow's own CSV writer quotes every text cell, and so every number that was read as text.
    names = _spell(pd.Series(map(str, first.columns), dtype=object), delimiter)
    yield delimiter.join(names.to_pylist()) + "\n"
    step, between = max(1000, BATCH_CELLS // max(1, len(names))), pa.scalar(delimiter, names.type)
    # A row of one empty cell must not become a blank line.
    gaps = pc.JoinOptions("replace", '""' if len(names) == 1 else "")
    for frame in chain([first], rest) if names else ():
        for start in range(0, len(frame), step):
            cells = [_spell(c, delimiter) for _, c in frame.iloc[start : start + step].items()]
            lines = pc.binary_join_element_wise(*cells, between, options=gaps)
            yield "\n".join(lines.to_numpy(zero_copy_only=False)) + "\n"


def _spell(column: pd.Series, delimiter: str) -> pa.Array:
    """Mark formulas as text with an apostrophe, and quote the cells that need it."""
    # Arrow would write a duration as a bare count, and pad every time with zeros.
    text = as_text(column.astype("string") if column.dtype.kind in "mM" else column)
    if column.dtype.kind in "biuf" or not as_mask(pc.match_substring_regex(text, _NOT_PLAIN)).any():
        return text
    if (formulas := as_mask(pc.match_substring_regex(text, _FORMULA))).any():
        marked = pc.utf8_replace_slice(text, 0, 0, "'")
        text = pc.if_else(formulas & ~matches(text, _HARMLESS), marked, text)
    # A spreadsheet may split at a semicolon or tab too, and run what follows it.
    special = pc.match_substring_regex(text, f'^ |["\\r\\n\\t;{delimiter}]')
    quote, nothing = pa.array(['"', ""], text.type)
    doubled = pc.replace_substring(text, '"', '""')
    return pc.if_else(special, pc.binary_join_element_wise(quote, doubled, quote, nothing), text)


def _write_parquet(first: pd.DataFrame, rest: Frames, path: Path, metadata: Metadata) -> None:
    opening = frame_to_arrow(first)
    schema = opening.schema.with_metadata({METADATA_KEY: json.dumps(dict(metadata))})
    # Dictionaries only slow the writing of measurements down.
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, schema, use_dictionary=repetitive) as writer:
        for table in chain([opening], map(frame_to_arrow, rest)):
            writer.write_table(table.cast(schema))


def frame_to_arrow(frame: pd.DataFrame) -> pa.Table:
    def convert(column: pd.Series) -> pa.Array:
        # Arrow would force mixed objects into the first one's type.
        if pd.api.types.infer_dtype(column) not in ("mixed", "mixed-integer"):
            with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
                return pa.array(column, from_pandas=True)
        return as_text(column)

    # Parquet readers refuse repeated names.
    names = [str(label) for label in frame.columns]
    distinct = names if len(set(names)) == len(names) else column_names(frame)
    return with_int32_codes(pa.table([convert(column) for _, column in frame.items()], distinct))
