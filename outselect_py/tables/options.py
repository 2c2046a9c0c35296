"""What a user can state about a file, where its content leaves room for doubt."""

import os
from dataclasses import dataclass

from outselect_py.tables.errors import TableError

FilePath = str | os.PathLike[str]

DATE_ORDERS = ("day-first", "month-first")
METADATA_KEY = "outselect"
# Keys of `DataFrame.attrs`, by which a reader tells what the cells alone do not show.
DECIMAL_HINT = "outselect_decimal"
SAVED_INDEX = "outselect_index"
READ_NOTES = "outselect_notes"


@dataclass(frozen=True)
class ReadOptions:
    """None means that the file's content decides."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise TableError(f"The date order is one of {DATE_ORDERS}, not {self.date_order!r}.")
        if self.delimiter is not None and len(self.delimiter) != 1:
            raise TableError(f"The delimiter is one character, not {self.delimiter!r}.")
        if self.skip_rows < 0:
            raise TableError(f"The number of rows to skip is 0 or more, not {self.skip_rows}.")
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise TableError(f"There is no encoding {self.encoding!r}. Try cp1252.") from error
