"""The lines of a text file, and rows of text as Arrow columns."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from outselect_py.tables.errors import TableError
from outselect_py.tables.frames import numbered_names
from outselect_py.tables.limits import gather_within_limits

_CHUNK_ROWS = 5_000


def read_lines(path: Path, encoding: str, first: int = 1) -> Iterator[str]:
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as stream:
            for number, line in enumerate(islice(stream, first - 1, None)):
                if number < 2 and "\0" in line:
                    raise UnicodeError
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise TableError(
            f"It is not text in the encoding {encoding}. Save it as UTF-8, or name its "
            "encoding: --encoding cp1252 for a Windows CSV file, utf-16 for 'Unicode text'."
        ) from error


def text_schema(width: int) -> pa.Schema:
    return pa.schema(dict.fromkeys(numbered_names(width), pa.large_string()))


def rows_to_cells(rows: Iterable[Sequence[str]], width: int) -> pa.Table:
    """Rows of equal width as Arrow columns, in which an empty cell is null."""
    remaining, schema = iter(rows), text_schema(width)
    chunks = iter(lambda: list(zip(*islice(remaining, _CHUNK_ROWS), strict=True)), [])
    batches = ([[cell or None for cell in column] for column in chunk] for chunk in chunks)
    return gather_within_limits((pa.record_batch(b, schema=schema) for b in batches), schema)
