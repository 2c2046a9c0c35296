"""Hand tables of features to R. This needs neither R nor rpy2."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from outselect_py.features import ORIGINAL_LAYOUT
from outselect_py.tables import TableError, write_table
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
    """Write features as the data frame that the original's ComputeMetaFeaturesAll returns."""
    if Path(path).suffix.lower() != ".rds":
        raise TableError(f"Cannot write an R file to {path}. End its name with .rds.")
    write_table(to_original_layout(features), path, inputs=inputs)
