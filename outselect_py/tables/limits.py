"""How small and how large a table may be."""

from collections.abc import Iterable

import pyarrow as pa

from outselect_py.tables.errors import TableError, counted

MIN_ROWS = 10
HEAD_ROWS = 100  # that are searched for the header
BATCH_CELLS = 2_000_000  # that are held at a time, of a file that is streamed
MAX_ROWS = 100_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 1_000_000_000


def require_enough(n_rows: int, n_columns: int) -> None:
    if n_columns == 0:
        raise TableError(
            f"The table is empty: it has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 "
            "is required. Give one column per measurement."
        )
    if n_rows == 0:
        raise TableError(f"The table is empty: it has no rows. Give at least {MIN_ROWS}.")
    if n_rows < MIN_ROWS:
        hint = " If each column is a case, transpose it." if n_columns >= MIN_ROWS else ""
        raise TableError(
            f"The table has only {counted(n_rows, 'row')} (n_samples={n_rows}), too few to tell "
            f"usual from unusual. Give at least {MIN_ROWS} rows.{hint}"
        )


def require_within_limits(n_rows: int, n_columns: int) -> None:
    reduce_columns = "Select columns, or reduce them first (scikit-learn's TruncatedSVD does)"
    sample_rows = "Fit on a sample of the rows, then score the rest in batches"
    if n_columns > MAX_COLUMNS:
        raise TableError(
            f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. {reduce_columns}."
        )
    if n_rows > MAX_ROWS:
        raise TableError(f"The table has too many rows; the limit is {MAX_ROWS:,}. {sample_rows}.")
    if n_rows * n_columns > MAX_CELLS:
        raise TableError(
            f"The table reaches {n_rows:,} x {n_columns:,} cells, which take "
            f"{n_rows * n_columns * 8 / 1e9:,.0f} GB as numbers; the limit is {MAX_CELLS:,} cells. "
            f"{sample_rows}. {reduce_columns}."
        )


def gather_within_limits(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    """One table of the batches. Reading stops at the first that passes a limit."""
    gathered, n_rows = [], 0
    for batch in batches:
        require_within_limits(n_rows := n_rows + len(batch), len(schema))
        gathered.append(batch)
    return pa.Table.from_batches(gathered, schema)
