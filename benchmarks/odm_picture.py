"""Draw the picture in docs/odm.md: observers on generated toy sets."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.preprocessing import minmax_scale

from odm import ODM

N_ROWS = 6000
SETTINGS = {
    "ODM()": {},
    "ODM(n_observers=60)": {"n_observers": 60},
    "ODM(max_observers=60)": {"max_observers": 60},
}


def toy_sets() -> list[np.ndarray]:
    """Each has a dozen stray rows, to show which coresets keep them."""
    centres, widths = [(-5, -3), (0, 4), (5, -2), (6, 5)], [1.3, 0.9, 0.5, 0.25]
    shapes = (
        make_blobs([3000, 2000, 900, 100], centers=centres, cluster_std=widths, random_state=0),
        make_moons(N_ROWS, noise=0.06, random_state=0),
        make_circles(N_ROWS, noise=0.04, factor=0.45, random_state=0),
    )
    rng = np.random.default_rng(0)
    return [np.vstack([minmax_scale(X), rng.uniform(-0.3, 1.3, (12, 2))]) for X, _ in shapes]


def draw(path: Path) -> None:
    figure = Figure(figsize=(9, 9), layout="constrained")
    for X, panels in zip(toy_sets(), figure.subplots(3, 3), strict=True):
        for (title, settings), panel in zip(SETTINGS.items(), panels, strict=True):
            model = ODM(random_state=0, **settings).fit(X)
            panel.scatter(*X.T, s=4, color="0.65", linewidths=0)
            areas = 10 + model.populations_ / 3
            panel.scatter(*model.observers_.T, s=areas, color="#c0392b", alpha=0.75, linewidths=0)
            panel.set(xticks=[], yticks=[], xlim=(-0.35, 1.35), ylim=(-0.35, 1.35))
            counts = f"{len(areas)} observers for {model.populations_.sum():,} rows"
            panel.set_title(f"{title}\n{counts}", fontsize=10)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the image to write")
    draw(parser.parse_args().output)
