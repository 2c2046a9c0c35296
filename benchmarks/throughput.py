"""Throughput of `feature_table` over the whole corpus, on one worker and on two."""

import argparse
import os
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # one worker means one core

import numpy as np
from measuring import best_time, print_header, print_row

from outselect_py import feature_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("shared", type=Path)
paths = sorted((parser.parse_args().shared / "corpus").glob("*/*.npz"))
tables = {str(path): np.load(path)["X"] for path in paths}
feature_table({"compiles": np.random.default_rng(0).random((6_000, 3))})

print_header("Workers", "Tables", "Seconds", "Tables per second", "Speed-up")
times = []
for workers in (1, 2):
    times.append(best_time(partial(feature_table, tables, n_jobs=workers), 1))
    print_row(workers, len(tables), times[-1], len(tables) / times[-1], times[0] / times[-1])
