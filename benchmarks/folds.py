"""Judges, guides and selectors that were each trained without one of three folds of families."""

import zlib
from itertools import product
from pathlib import Path

from joblib import Memory

from outselect_py.detectors.cells.judge import JUDGES
from outselect_py.detectors.model import Model
from outselect_py.detectors.network import save_networks
from outselect_py.detectors.recipes import RECIPES
from outselect_py.detectors.threshold import LOOKING_FOR
from outselect_py.research import load_metadataset, train_selector
from outselect_py.research.judges import gather_lessons, train_judges
from outselect_py.research.reviews import gather_reviews, train_guide

FOLDS = 3


def fold_of(family: str) -> int:
    """Fold 0 holds the families that were kept aside while the method was designed."""
    return zlib.crc32(family.encode()) % FOLDS


def train_folds(corpus: Path, work: Path, *, clean: bool = False) -> None:
    work.mkdir(exist_ok=True)
    for fold in range(FOLDS):
        if not (path := work / f"judges-{fold}.npz").exists():
            lessons = gather_lessons(corpus, work)
            save_networks(train_judges([e for e in lessons if fold_of(e.family) != fold]), path)
    data = load_metadataset(clean=clean)
    for fold, aim in product(range(FOLDS), LOOKING_FOR):
        if not (path := work / f"{'clean-' * clean}{aim}-{fold}.npz").exists():
            rest = data.subset(data.tasks["family"].map(fold_of) != fold)
            train_selector(rest, looking_for=aim).save(path)


def train_guides(corpus: Path, work: Path) -> None:
    for fold in range(FOLDS):
        if not (path := work / f"guide-{fold}.npz").exists():
            lessons = Memory(work, verbose=0).cache(gather_reviews)(corpus, work)
            others = [lesson for family, lesson in lessons.items() if fold_of(family) != fold]
            save_networks({"Guide": train_guide(others)}, path)


def use_fold(family: str, work: Path) -> int:
    """From here on, this process uses the weights that did not learn from the family.

    This must stay in a module: a worker gets only copies of the globals of a script's functions.
    """
    fold = fold_of(family)
    Model.weights = work / f"guide-{fold}.npz"
    for judge in JUDGES:
        RECIPES[judge].settings["weights"] = work / f"judges-{fold}.npz"
    return fold
