"""Wrote a coreset, result tables, a meta-dataset and its selector, under release 0.1.0."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from odm import ODM
from outselect_py import feature_table, research

HERE = Path(__file__).parent
CANDIDATES = ["IForest on minmax", "KNN(k=3%) on robust", "HBOS on standard + PCA on standard"]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    ODM(max_observers=20, metric="manhattan", random_state=1).fit(X).save(HERE / "coreset-1.npz")
    y = np.arange(80) < 5
    tables = {f"t{n}": (rng.normal(size=(80, 4)) + n / 2 * y[:, None], y) for n in range(6)}
    with_failure = tables | {"=broken": ([[1, 2]], [0])}
    features = feature_table(with_failure, groups=["simple", "statistical"], n_jobs=1)
    performance = research.performance_table(with_failure, CANDIDATES, n_jobs=1)
    for suffix in ("csv", "parquet", "rds"):
        research.save_results(features, HERE / f"features-1.{suffix}")
        research.save_results(performance, HERE / f"performance-1.{suffix}")
    data = research.build_metadataset(tables, CANDIDATES, n_jobs=1)
    data.save(HERE / "meta-dataset-1")
    research.train_selector(data).save(HERE / "selector-1-trained.npz")
