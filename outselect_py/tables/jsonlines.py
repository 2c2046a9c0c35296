"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from outselect_py.tables.delimited import read_lines
from outselect_py.tables.errors import TableError
from outselect_py.tables.frames import arrow_to_frame
from outselect_py.tables.limits import require_within_limits
from outselect_py.tables.options import ReadOptions
from outselect_py.tables.writing import frame_to_arrow


def read_json_lines(path: Path, options: ReadOptions) -> pd.DataFrame:
    # pyarrow's reader refuses a file in which one cell differs in type from its column.
    records = []
    for number, line in enumerate(read_lines(path, options.encoding), 1):
        try:
            if line.strip():
                records.append(dict(_cells(json.loads(line))))
                require_within_limits(len(records), len(records[-1]))
        except (json.JSONDecodeError, AttributeError) as error:
            raise TableError(f"Line {number:,} is not one JSON object. Mend it.") from error
    return arrow_to_frame(frame_to_arrow(pd.DataFrame(records, dtype=object)))


def _cells(record: dict, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, cell in record.items():
        if isinstance(cell, dict):
            yield from _cells(cell, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(cell, ensure_ascii=False) if type(cell) is list else cell
