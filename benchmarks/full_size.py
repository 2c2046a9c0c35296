"""Run the main job on every anomaly table at full size: its time, and how its threshold does."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_header, print_row
from sklearn.metrics import matthews_corrcoef

from outselect_py import recommend_detector
from outselect_py.research.corpus import corpus_tables

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("shared", type=Path)
corpus = parser.parse_args().shared / "corpus"

rows = {}
for name, family, X, y in corpus_tables(corpus, "anomaly"):
    start = time.perf_counter()
    detector = recommend_detector(X).build().fit(X)
    seconds, scores = time.perf_counter() - start, detector.decision_scores_
    rows[name.removeprefix("anomaly/")] = {
        "family": family,
        "shape": f"{len(X):,} x {X.shape[1]:,}",
        "seconds": seconds,
        "sound": scores.shape == y.shape and np.isfinite(scores).all() and np.ptp(scores) > 0,
        "flagged": detector.contamination_,
        "default threshold": matthews_corrcoef(y, detector.labels_),
        "top 10%": matthews_corrcoef(y, scores > np.quantile(scores, 0.9)),
        "true rate": matthews_corrcoef(y, scores > np.quantile(scores, 1 - y.mean())),
    }
table = pd.DataFrame(rows).T.infer_objects()

print(f"Finite, varying scores on {table['sound'].sum()} of {len(table)} tables.")
print_header("Slowest tables", "Shape", "Seconds")
for name, row in table.nlargest(5, "seconds").iterrows():
    print_row(name, row["shape"], row["seconds"])
print_header("Flagging rule", "Matthews correlation, mean over families")
for rule in ("default threshold", "top 10%", "true rate"):
    print_row(rule, table.groupby("family")[rule].mean().mean())
print("\nShare flagged, quartiles:", table["flagged"].quantile([0.25, 0.5, 0.75]).round(3).tolist())
