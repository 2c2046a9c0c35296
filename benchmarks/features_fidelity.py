"""How closely coreset features follow exact ones, beside a uniform sample of the same size.

Runs on every corpus table of 5,000 to 50,000 rows. The exact features take several minutes and
are kept in CACHE: empty it when the documented definition changes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py.features import catalogue, compute_features

GROUPS = ["dbscan", "kde", "local_density", "residual", "graph"]


def load(shared: Path, kind: str, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    stored = np.load(shared / "corpus" / kind / f"{name}.npz")
    return stored["X"].astype(float), stored["y"] == 1 if kind == "anomaly" else None


def exact_features(X: np.ndarray, y: np.ndarray | None, path: Path) -> pd.Series:
    if not path.exists():
        compute_features(X, y, coreset=False, groups=GROUPS).to_csv(path)
    return pd.read_csv(path, index_col=0).iloc[:, 0]


def estimates(X: np.ndarray, y: np.ndarray | None) -> tuple[pd.Series, pd.Series]:
    coreset = compute_features(X, y, coreset=True, groups=GROUPS)
    rows = np.random.default_rng(0).permutation(len(X))[: coreset.attrs["coreset_size"]]
    labels = None if y is None else y[rows]
    return coreset, compute_features(X[rows], labels, coreset=False, groups=GROUPS)


def spearman(exact: pd.DataFrame, estimate: pd.DataFrame) -> pd.Series:
    """Across tables, for each feature whose exact value varies. A constant estimate scores 0."""
    exact, estimate = exact.round(9), estimate.round(9)
    varies = exact.columns[exact.nunique() > 1]
    scores = {
        name: exact[name].corr(estimate[name], "spearman")
        if estimate[name][exact[name].notna()].nunique() > 1
        else 0.0
        for name in varies
    }
    return pd.Series(scores).fillna(0)


def report(exact: pd.DataFrame, coreset: pd.DataFrame, sample: pd.DataFrame) -> None:
    scores = catalogue().join(
        pd.DataFrame({"coreset": spearman(exact, coreset), "sample": spearman(exact, sample)}),
        how="inner",
    )
    print(f"Median Spearman correlation with the exact features, across {len(exact)} tables.\n")
    print("| Group | Features | Count | Coreset | Its lower quartile | Uniform sample |")
    print("| --- | --- | --- | --- | --- | --- |")
    for group in GROUPS:
        for needs_labels, part in scores[scores.group == group].groupby("needs_labels"):
            print(
                f"| {group} | {'labelled' if needs_labels else 'label-free'} | {len(part)} "
                f"| {part['coreset'].median():.3f} | {part['coreset'].quantile(0.25):.3f} "
                f"| {part['sample'].median():.3f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cache", type=Path)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    manifest = pd.read_csv(args.shared / "corpus" / "manifest.csv")
    results = []
    for table in manifest[manifest.n.between(5_000, 50_000)].itertuples():
        X, y = load(args.shared, table.kind, table.name)
        exact = exact_features(X, y, args.cache / f"{table.kind}-{table.name}.csv")
        results.append((exact, *estimates(X, y)))
    report(
        *(pd.DataFrame(list(rows)).reset_index(drop=True) for rows in zip(*results, strict=True))
    )


if __name__ == "__main__":
    main()
