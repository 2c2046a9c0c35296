"""Hand tables of features to R. This needs neither R nor rpy2."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from outselect_py.features import ORIGINAL_LAYOUT
from outselect_py.tables import TableError, atomic_path, check_output
from outselect_py.tables.options import FilePath


def to_original_layout(features: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The original's 346 columns in its order, from one table's features or a row for each table.

    Features that were not computed are NaN, and columns that the original lacks are left out.
    """
    rows = features.to_frame().T if isinstance(features, pd.Series) else features
    if not rows.columns.isin(ORIGINAL_LAYOUT).any():
        raise TableError(
            "No column is one of outselect's features. Pass the result of meta_features or "
            "feature_table, with a column for each feature."
        )
    distinct = rows.loc[:, ~rows.columns.duplicated()]
    return distinct.reindex(columns=ORIGINAL_LAYOUT).astype(float)


def export_rds(
    features: pd.DataFrame | pd.Series, path: FilePath, *, inputs: Iterable[FilePath] = ()
) -> None:
    """Write features as the data frame that the original's ComputeMetaFeaturesAll returns.

    The index gives the row names, and NaN becomes NA. `path` may not be one of `inputs`.
    """
    from outselect_py.tables.rfiles import write_rds

    if Path(path).suffix.lower() != ".rds":
        raise TableError(f"Cannot write an R file to {path}. End its name with .rds.")
    target = check_output(path, inputs=inputs)
    rows = to_original_layout(features)
    if (names := pd.Index([*map(str, rows.index)])).has_duplicates:
        raise TableError(
            f"Several rows are named {names[names.duplicated()][0]!r}, which R does not allow. "
            "Rename them, or number the rows with reset_index(drop=True)."
        )
    with atomic_path(target) as draft:
        write_rds(rows, draft, {}, named_rows=not rows.index.equals(pd.RangeIndex(len(rows))))
