"""Check the seven local detectors against ELKI 0.7.1, and time them beside it.

    python benchmarks/local_detectors.py SHARED
    python benchmarks/local_detectors.py --record tests/detectors/elki.csv

It needs Java and Debian's package `elki`.
"""

import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import best_time, corpus_table, print_header, print_row
from scipy.stats import spearmanr

from outselect_py.detectors.local import METHODS, local_scores

ELKI = ["java", "-cp", "/usr/share/java/elki.jar"]
ELKI += ["de.lmu.ifi.dbs.elki.application.KDDCLIApplication"]
K = 20
TABLES = ["wilt", "pageblocks", "pendigits", "optdigits", "magic-gamma", "shuttle"]
TREE = "tree.spatial.kd.SmallMemoryKDTree"
STORE = "preprocessed.knn.MaterializeKNNPreprocessor"
GAUSSIAN = (4 * np.pi) ** 0.1  # undoes the factor that ELKI gives this kernel's width
SETTINGS = {
    "INFLO": f"lof.INFLO -inflo.k {K} -inflo.m 1e9",
    "KDEOS": f"lof.KDEOS -kdeos.k.min {K // 2} -kdeos.k.max {K} -kdeos.idim 1"
    f" -kdeos.kernel.scale {GAUSSIAN}",
    "LDF": f"lof.LDF -ldf.k {K} -ldf.h 1",
    "LDOF": f"lof.LDOF -ldof.k {K}",
    "LoOP": f"lof.LoOP -loop.kcomp {K}",
    "ODIN": f"distance.ODIN -odin.k {K}",
    "SimplifiedLOF": f"lof.SimplifiedLOF -lof.k {K}",
}


def elki(X: np.ndarray, names: list[str], *options: str) -> str:
    classes, *settings = zip(*(SETTINGS[name].split(" ", 1) for name in names), strict=True)
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        np.savetxt(file.name, X, "%.17g")
        command = [*ELKI, "-dbc.in", file.name, "-evaluator", "NoAutomaticEvaluation", *options]
        command += ["-algorithm", ",".join(f"outlier.{name}" for name in classes)]
        command += " ".join(settings[0]).split()
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def elki_scores(X: np.ndarray) -> pd.DataFrame:
    scores = {}
    for name in METHODS:
        output = elki(X, [name], "-db.index", TREE, "-resulthandler", "ResultWriter")
        lines = re.findall(r"^ID=(\d+) .*=(\S+)$", output, re.M)
        scores[name] = pd.Series({int(row): float(score) for row, score in lines}).sort_index()
    scores["ODIN"] *= -1
    return pd.DataFrame(scores).reset_index(drop=True)


def elki_seconds(X: np.ndarray, *indexes: str) -> float:
    """By its own clock, without starting Java or reading the file. One search serves all seven."""
    options = ["-db.index", ",".join([*indexes, STORE]), "-materialize.k", str(K + 2), "-time"]
    output = elki(X, [*METHODS], *options, "-resulthandler", "DiscardResultHandler")
    return sum(map(int, re.findall(r"\.(?:construction|runtime): (\d+) ms", output))) / 1e3


def main(shared: Path) -> None:
    print_header("Table", "Distinct rows", "ELKI, s", "Ours, s", "Times faster", "Ours, one by one")
    totals, agreement = np.zeros(3), {}
    for name in TABLES:
        X = np.unique(corpus_table(shared, f"adbench-{name}"), axis=0)
        X = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12)
        theirs = min(elki_seconds(X, *indexes) for indexes in [[TREE], []][: 1 + (len(X) < 1e4)])
        together = best_time(partial(local_scores, X, K), 2)
        apart = sum(best_time(partial(method(K).fit, X), 1) for method in METHODS.values())
        totals += theirs, together, apart
        print_row(name, f"{len(X):,} x {X.shape[1]}", theirs, together, theirs / together, apart)
        if len(X) < 6_000:
            ours, expected = local_scores(X, K), elki_scores(X)
            agreement[name] = {m: spearmanr(ours[m], expected[m]).statistic for m in METHODS}
    print_row("Total", "", *totals[:2], totals[0] / totals[1], totals[2])
    print("\nRank correlation with ELKI", pd.DataFrame(agreement).round(6), sep="\n")


def record(path: Path) -> None:
    rng = np.random.default_rng(0)
    smooth = rng.standard_t(3, (120, 3)).round(4)
    tied = np.unique(rng.integers(0, 7, (140, 3)), axis=0).astype(float)
    parts = [pd.DataFrame(X, columns=[*"abc"]).join(elki_scores(X)) for X in (smooth, tied)]
    pd.concat(parts, keys=["smooth", "tied"], names=["table"]).droplevel(1).to_csv(
        path, float_format="%.12g"
    )


if __name__ == "__main__":
    record(Path(sys.argv[2])) if sys.argv[1] == "--record" else main(Path(sys.argv[1]))
