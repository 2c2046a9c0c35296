"""Wrote the saved detectors of format 1. Run it only to add the files of a new format."""

from pathlib import Path

import numpy as np
import pandas as pd

from outselect_py import TableDetector

HERE = Path(__file__).parent
EVERY_PART = (
    "Jury on cells + IForest on minmax + INNE on asinh + KNN(k=3, mean) on blend"
    " + ODM(k=3%) on robust"
    " + ABOD on standard + LOF(k=20) on whitened + KDE on standard + HBOS on standard"
    " + ECOD on standard + PCA on standard + GMM(1) on standard + MCD on standard"
    " + Contrast on normal + Kinship on standard + Rarity on standard + Zeros on none"
    " + INFLO(k=9) + KDEOS(k=9) + LDF(k=9) + LDOF(k=9) + LoOP(k=9) + ODIN(k=9)"
    " + SimplifiedLOF(k=9)"
)


def draw(n, seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n, 12)).round(2) + 9 * (np.arange(n) % 4 == 0)[:, None]
    table = pd.DataFrame(numbers).add_prefix("m")
    table["code"] = [f"k{seed}-{n}" for n in range(n)]
    table["day"] = [f"2024-03-{day:02}" for day in rng.integers(1, 29, n)]
    table["took"] = [f"00:{minutes:02}:00" for minutes in rng.integers(1, 50, n)]
    return table.assign(kind=rng.choice(list("abcdefghi"), n))


if __name__ == "__main__":
    history, later = draw(160, 0), draw(30, 1)
    later.loc[::5, "m1"] = 30
    detectors = {
        "survey": TableDetector(EVERY_PART, examples=history[:2], inlier_examples=history[2:5]),
        "watch": TableDetector("Nearest on normal + Sparsity on decorrelated", clean=True),
        "groups": TableDetector("KNN(k=50)", looking_for="groups"),
    }
    for name, detector in detectors.items():
        detector.fit(history if name == "groups" else history[:60]).save(
            HERE / f"detector-1-{name}.npz"
        )
    scores = {name: detector.decision_function(later) for name, detector in detectors.items()}
    later.assign(**scores).to_csv(HERE / "detector-1-scores.csv", index=False)
