"""Record the original's outputs with the R at hand: `python tests/r/record.py`."""

import json

import pandas as pd
from tables import RECORDED, TABLES

from outselect_py.r.original import labelled_table, run_original

if __name__ == "__main__":
    runs = {name: run_original(*labelled_table(X, y)) for name, (X, y) in TABLES.items()}
    versions = runs["plain"].versions
    stem = RECORDED / "r{}_{}".format(*versions["R"].split("."))
    stem.with_suffix(".json").write_text(json.dumps(versions, indent=2) + "\n")
    outputs = pd.DataFrame({name: run.features for name, run in runs.items()})
    outputs.to_csv(stem.with_suffix(".csv"), index_label="feature")
