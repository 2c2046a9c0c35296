"""Files and data frames in, one typed table out; and result tables back to files."""

from odm.archive import atomic_path
from outselect_py.tables.encoding import encode
from outselect_py.tables.errors import TableError
from outselect_py.tables.labels import outlier_mask, split_labels
from outselect_py.tables.reading import read_batches, read_cells
from outselect_py.tables.table import Encoder, Note, Table
from outselect_py.tables.typed_frames import as_table, read_table, with_exact_numbers
from outselect_py.tables.writing import (
    check_destination,
    check_output,
    write_batches,
    write_table,
)

__all__ = [
    "Encoder",
    "Note",
    "Table",
    "TableError",
    "as_table",
    "atomic_path",
    "check_destination",
    "check_output",
    "encode",
    "outlier_mask",
    "read_batches",
    "read_cells",
    "read_table",
    "split_labels",
    "with_exact_numbers",
    "write_batches",
    "write_table",
]
