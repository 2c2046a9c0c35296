"""Find the original outselect and run it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.features import Original
from outselect_py.features.extraction import prepare
from outselect_py.features.original.table import as_numbers, as_r_frame
from outselect_py.r.session import RSetupError, call, require_packages
from outselect_py.tables import TableError, split_labels

SOURCE_VARIABLE = "OUTSELECT_R_SOURCE"
# All that the feature code uses. The installed package imports twelve more.
PACKAGES = ("dbscan", "FNN", "igraph", "infotheo", "ks", "moments", "quantmod")


@dataclass(frozen=True)
class RRun:
    """One run of the original."""

    features: pd.Series  # 346 values as R gave them, so four names occur twice
    seconds: float  # inside R, without starting it or loading packages
    versions: dict[str, str]  # of R and its packages

    @property
    def distinct_features(self) -> pd.Series:
        return self.features[~self.features.index.duplicated()]


def r_features(X: Any, y: Any) -> pd.Series:
    """Compute outselect's meta-features with its own R code.

    `X` and `y` are as in `meta_features`, and so is the result: each name once, in the
    original's order. R's NA is NaN. The code comes from the source folder that the environment
    variable OUTSELECT_R_SOURCE names, or else from the installed R package.
    """
    return run_original(*labelled_table(X, y)).distinct_features


def labelled_table(X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """The data frame and labels that R is given, if the original can use them."""
    X, is_outlier = split_labels(X, y)
    if is_outlier is None:
        raise TableError(
            "The original outselect needs to know the outliers. Pass y: one label for each row, "
            "or the name of the column that holds them."
        )
    frame = as_r_frame(X, [])
    prepare(as_numbers(frame)[0], is_outlier, Original())  # R's errors do not say what is lacking
    return frame, is_outlier


def run_original(frame: pd.DataFrame, is_outlier: np.ndarray) -> RRun:
    """R gets the names, words and gaps as they are, and makes numbers of them itself."""
    source_file = find_original()
    source = [str(source_file)] if source_file else []
    cells, levels = zip(*(_column_for_r(column) for _, column in frame.items()), strict=True)
    result = call("run_original", source, frame.columns.tolist(), cells, levels, is_outlier)
    if isinstance(result, list):
        raise ValueError(f"The original outselect stopped on this table. R said: {result[0]}")
    names, numbers, (seconds,) = result
    versions = r_versions(PACKAGES if source_file else (*PACKAGES, "outselect"))
    # R's NA is a signalling NaN, which would make NumPy warn in later arithmetic.
    numbers[np.isnan(numbers)] = np.nan
    return RRun(pd.Series(numbers, index=names), float(seconds), versions)


def _column_for_r(column: pd.Series) -> tuple[np.ndarray | list[str | None], list[str]]:
    """The cells, and the levels if the column is a factor."""
    if column.dtype == float:
        return column.to_numpy(), []
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    spell = repr if is_factor else str  # the levels 1 and "1" are two
    levels = [*map(spell, column.cat.categories.tolist())] if is_factor else []
    return [None if pd.isna(cell) else spell(cell) for cell in column.astype(object)], levels


def r_versions(packages: tuple[str, ...]) -> dict[str, str]:
    require_packages(packages)
    return dict(zip(("R", *packages), call("versions", list(packages)), strict=True))


def definition_for(versions: dict[str, str]) -> Original:
    """The form of our `definition="r"` that follows these versions of R and ks."""
    r, ks = (tuple(map(int, versions[name].split("."))) for name in ("R", "ks"))
    return Original(newer_density=r >= (4, 4), newer_ks=ks >= (1, 15))


def find_original() -> Path | None:
    """Load what the original needs. Returns its source file, or None for the installed package."""
    folder = os.environ.get(SOURCE_VARIABLE)
    if not folder:
        if call("package_problems", ["outselect"]) == ["absent"]:
            raise RSetupError(
                "The original outselect was not found. Clone https://github.com/sevvandi/outselect "
                f"and set {SOURCE_VARIABLE} to that folder, or install it in R with "
                '`remotes::install_github("sevvandi/outselect")`.'
            )
        require_packages((*PACKAGES, "outselect"))
        return None
    source_file = Path(folder, "R", "Feature_Functions.R").expanduser()
    if not source_file.is_file():
        raise RSetupError(
            f"{SOURCE_VARIABLE} is {folder}, which holds no R/Feature_Functions.R. Set it to a "
            "clone of https://github.com/sevvandi/outselect, or unset it to use the installed "
            "R package."
        )
    require_packages(PACKAGES)
    return source_file
