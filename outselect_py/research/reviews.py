"""Simulated reviews, and the training of the network with which a guide weighs its signs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from joblib import Memory, Parallel, delayed

from outselect_py.detectors.candidates import as_candidate
from outselect_py.detectors.guide.guide import N_SIGNS
from outselect_py.detectors.guide.rounds import Rounds
from outselect_py.detectors.network import Network, save_networks
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.survey import Survey
from outselect_py.research.corpus import corpus_tasks
from outselect_py.research.networks import train_network
from outselect_py.research.tasks import Task, generator_for, hide_a_column
from outselect_py.selector.model import as_selector
from outselect_py.selector.ranking import Preferences, rank_candidates

MOST_ROWS = 5_005
MOST_COLUMNS_TO_HIDE_IN = 100
FEWEST_OUTLIERS = 5
ROUNDS, ROUND_ROWS = 10, 5
PASSES = 3
WRONG_SHARES = 0.0, 0.0, 0.1
AIMED_SHARE = 0.2
TAUGHT_ROWS = 40  # of each round
HALF_ATTENTION, LEAST_ATTENTION = 25, 0.02  # by rank: a review is read from the top
HIDDEN = 32, 16
EPOCHS = 12
PENALTY = 1.5
# Tasks with curated labels are a fifth as many as the noisy ones, and get as much say.
CURATED, CURATED_SAY = ("anomaly/", "classification/"), 5
# The first pass follows the model's own score a little, and the boxes a lot.
FIRST_WEIGHTS = {0: 0.3, 25: 6.0}


class Case(NamedTuple):
    """A task, with a detector fitted and ready for answers."""

    name: str
    family: str
    rounds: Rounds
    is_outlier: np.ndarray


class RoundLesson(NamedTuple):
    signs: np.ndarray
    is_outlier: np.ndarray
    weight: np.ndarray


def gather_reviews(
    corpus: Path, cache: Path | None = None, n_jobs: int = -1
) -> dict[str, RoundLesson]:
    """By family. Each pass reviews every task with a network that learned from those before it."""
    prepare = delayed(Memory(cache, verbose=0).cache(_prepare))
    rich = (t for t in _tasks(corpus) if t.is_outlier[:MOST_ROWS].sum() >= FEWEST_OUTLIERS)
    cases = Parallel(n_jobs)(map(prepare, rich))
    lessons: dict[str, list[RoundLesson]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        for number in range(PASSES):
            network = train_guide(chain(*lessons.values())) if number else _first_network()
            save_networks({"Guide": network}, weights := Path(folder) / f"{number}.npz")
            found = Parallel(n_jobs)(delayed(_lesson)(case, weights, number) for case in cases)
            for case, lesson in zip(cases, found, strict=True):
                lessons[case.family].append(lesson)
    return {family: _joined(parts) for family, parts in lessons.items()}


def _tasks(corpus: Path) -> Iterator[Task]:
    """Each table's own labels or one derived task, and one more from each OddBench table."""
    for task in corpus_tasks(corpus):
        is_numeric_error = task.kind == "errors" and not task.name.startswith("raw/")
        if not (is_numeric_error or task.name.endswith(("#1", "!1"))):
            yield task
        is_narrow = task.X.shape[1] < MOST_COLUMNS_TO_HIDE_IN
        if task.kind == "native" and task.name.startswith("oddbench/") and is_narrow:
            yield from filter(None, [hide_a_column(task)])


def _prepare(task: Task) -> Case:
    rows, aim = np.arange(min(len(task.X), MOST_ROWS)), "anything"
    if generator_for(task.name, 2).random() < AIMED_SHARE:
        aim = "errors" if task.kind == "errors" else "groups"
    sample, model = Sample(task.X.take(rows, axis=0), 0), Survey()
    ranking = rank_candidates(as_selector(None, aim), sample, None, Preferences(aim)).ranking
    found = model.fit(as_candidate(ranking.index[0]), sample, aim)
    rounds = Rounds(model, sample.table, found)
    model.ensemble.judges, model.ensemble.members = (
        [],
        [],
    )  # Their work is done, and they are large.
    return Case(task.name, task.family, rounds, task.is_outlier[rows])


def train_guide(lessons: Iterable[RoundLesson]) -> Network:
    return train_network(*_joined(list(lessons)), HIDDEN, EPOCHS, PENALTY)


def _first_network() -> Network:
    first = np.zeros((1, N_SIGNS + 1), np.float32)
    first[0, [*FIRST_WEIGHTS, -1]] = *FIRST_WEIGHTS.values(), 2
    return Network(first, np.array([[1, 0]], "f4"), np.array([[1, -4]], "f4"))


def _lesson(case: Case, weights: Path, number: int) -> RoundLesson:
    case.rounds.model.weights, rng = weights, generator_for(case.name, 3 + number)
    lessons = [*_reviewed(case, rng.choice(WRONG_SHARES), rng), *_revealed(case, rng)]
    return _joined(lessons)


def _reviewed(case: Case, wrong_share: float, rng: np.random.Generator) -> Iterator[RoundLesson]:
    answers: dict[int, bool] = {}
    for _ in range(ROUNDS):
        odds, signs = case.rounds.weigh(answers)
        if signs is not None:
            yield _taught(case, odds, signs, answers, LEAST_ATTENTION, rng)
        for row in case.rounds.choose(odds, signs, [*answers], ROUND_ROWS):
            answers[row] = bool(case.is_outlier[row] != (rng.random() < wrong_share))


def _revealed(case: Case, rng: np.random.Generator) -> Iterator[RoundLesson]:
    """Known outliers that did not come from a review, where the whole order matters."""
    outliers, inliers = np.flatnonzero(case.is_outlier), np.flatnonzero(~case.is_outlier)
    say = CURATED_SAY if case.name.startswith(CURATED) else 1
    for most in (2, 6, 16):
        count = min(int(rng.integers(most // 2, most + 1)), len(outliers) // 2)
        answers = dict.fromkeys(rng.choice(outliers, count, replace=False).tolist(), True)
        if rng.random() < 0.25:
            answers |= dict.fromkeys(rng.choice(inliers, 2 * count).tolist(), False)
        odds, signs = case.rounds.weigh(answers)
        assert signs is not None
        lesson = _taught(case, odds, signs, answers, 1.0, rng)
        yield lesson._replace(weight=lesson.weight * say)


def _taught(
    case: Case,
    odds: np.ndarray,
    signs: np.ndarray,
    answers: dict[int, bool],
    least_attention: float,
    rng: np.random.Generator,
) -> RoundLesson:
    """Some of the rows that are still open, each weighted for the others that it stands for."""
    order = np.argsort(-odds, kind="stable")
    order = order[~np.isin(case.rounds.pool[order], case.rounds.originals[[*answers]])]
    is_outlier = case.is_outlier[case.rounds.pool[order]]
    attention = 1 / (1 + np.arange(len(order)) / HALF_ATTENTION) + least_attention
    attention *= TAUGHT_ROWS / max(attention.sum(), 1)
    chance = np.minimum(attention * np.where(is_outlier, 1 + 2 * least_attention, 1), 1)
    kept = rng.random(len(order)) < chance
    return RoundLesson(
        signs[:, order[kept]].T.astype("f2"), is_outlier[kept], (attention / chance)[kept]
    )


def _joined(lessons: list[RoundLesson]) -> RoundLesson:
    return RoundLesson(*map(np.concatenate, zip(*lessons, strict=True)))
