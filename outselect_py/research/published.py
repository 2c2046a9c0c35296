"""The study that the original outselect ships: 14 methods on about 12,000 tables."""

import os
import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from outselect_py.features.registry import FEATURES
from outselect_py.r.original import SOURCE_VARIABLE
from outselect_py.r.session import RSetupError, call
from outselect_py.research.metadataset import MetaDataset, as_metadataset
from outselect_py.tables import read_table
from outselect_py.tables.errors import listing

# Each table of results, and the list of its rows' names unless it has them. Earlier ones count.
RESULTS: dict[str, dict[str, str | None]] = {
    "roc_auc": {
        "perf_vals_roc_all": "filenames_roc",
        "perf_vals_roc_subset": "filenames_roc",
        "perf_vals_mm": "filenames_mm",
        "not_normed_perfs_roc_14": None,
    },
    "average_precision": {
        "perf_vals_pr_all": "filenames_pr",
        "perf_vals_pr_subset": "filenames_pr",
    },
}
DESCRIPTIONS = {"features_all": "filenames_roc", "features_all_pr": "filenames_pr"}
OUR_SCALINGS = {
    "Min_Max": "minmax",
    "Mean_SD": "standard",
    "Median_IQR": "robust",
    "Median_MAD": "mad",
    "Original": "none",
}
_NAME = re.compile(rf"(?:PERF_)?(.+)_({'|'.join(OUR_SCALINGS)})")
_VARIANT = re.compile(r"_(C\d+_P\d+|withoutdupl).*")
_FILES = {
    *DESCRIPTIONS,
    *(n for files in RESULTS.values() for pair in files.items() for n in pair if n),
}


def load_original_study(folder: str | Path | None = None) -> MetaDataset:
    """The original's published results, features and families, for the analyses and for training.

    `folder` is its source, or its folder in an R library. The default is the source that
    OUTSELECT_R_SOURCE names, or else the installed package. Only an installed package needs R.
    """
    folder = Path(folder or os.environ.get(SOURCE_VARIABLE) or _installed()).expanduser()
    if not (folder / "data" / "Rdata.rdb").is_file():
        return _read_study(folder / "data")
    with TemporaryDirectory() as unpacked:
        call("unpack_data", [str(folder / "data" / "Rdata")], sorted(_FILES), [unpacked])
        return _read_study(Path(unpacked))


def _installed() -> str:
    if not (folder := call("package_folder", ["outselect"])[0]):
        raise RSetupError("R has no package outselect. Install it, or give its source folder.")
    return folder


def _read_study(data: Path) -> MetaDataset:
    absent = {name for name in _FILES if not (data / f"{name}.rda").is_file()}

    def joined(files: dict) -> pd.DataFrame:
        frames = [_read(data, *pair) for pair in files.items() if absent.isdisjoint(pair)]
        found = frames[0] if frames else pd.DataFrame()
        for frame in frames[1:]:
            found = found.combine_first(frame)
        return found

    results = {metric: joined(files) for metric, files in RESULTS.items()}
    if results["roc_auc"].empty:
        raise ValueError(f"{data} holds none of outselect's results. Give the package's folder.")
    if absent:
        lacking = listing(f"{name}.rda" for name in sorted(absent))
        warnings.warn(f"This copy of outselect lacks {lacking}. The rest is read.", stacklevel=3)
    performance = pd.DataFrame({m: r.stack() for m, r in results.items() if not r.empty})
    features = joined(DESCRIPTIONS).filter(items=FEATURES)
    return as_metadataset(
        performance.dropna(how="all"),
        None if features.empty else features,
        families=lambda name: _VARIANT.sub("", name).lower(),
        definition="r",
    )


def _read(data: Path, name: str, names: str | None) -> pd.DataFrame:
    frame = read_table(data / f"{name}.rda")
    tables = (
        frame["filename"] if "filename" in frame else read_table(data / f"{names}.rda").iloc[:, 0]
    )
    if len(tables) != len(frame):
        raise ValueError(f"{name}.rda and {names}.rda differ in length. Get outselect again.")
    frame = frame.select_dtypes("number").set_axis(tables.astype(str).to_numpy())
    if name in DESCRIPTIONS:
        return frame
    parts = {column: found for column in frame if (found := _NAME.fullmatch(str(column)))}
    if not parts:
        raise ValueError(f"No column of {name}.rda names a method and a normalisation.")
    renamed = [f"{found[1]} on {OUR_SCALINGS[found[2]]}" for found in parts.values()]
    return frame[list(parts)].set_axis(renamed, axis=1)
