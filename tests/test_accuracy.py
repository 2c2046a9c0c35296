"""A floor under the accuracy in each situation, on tables that nothing was trained on.

Each floor is a little below what was measured when it was set.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from outselect_py import AutoDetector, Review

SEEDS = range(5)


def parcels(seed, n=600):
    """Sizes that multiply to a weight, and a price that follows the weight and the service."""
    rng = np.random.default_rng(seed)
    sides = np.exp(3 + 0.4 * rng.normal(size=(n, 1)) + 0.15 * rng.normal(size=(n, 3)))
    service = rng.integers(3, size=n)
    table = pd.DataFrame(sides.round(1), columns=["length", "width", "height"])
    table["weight"] = (sides.prod(axis=1) / 3_000 * rng.lognormal(0, 0.05, n)).round(2)
    table["service"] = np.array(["post", "courier", "express"])[service]
    table["price"] = (4 + 5 * service + np.sqrt(table["weight"]) + rng.normal(0, 0.2, n)).round(2)
    table["days"] = rng.poisson(6 - 2 * service)
    return table


def with_errors(seed):
    table, rng = parcels(seed), np.random.default_rng(seed)
    table.loc[:2, "weight"] *= 10
    table.loc[3:5, "height"] = (table.loc[3:5, "height"] * 1.6).round(1)
    table.loc[6:8, "price"] = rng.choice(table["price"], 3)
    others = {"post": "express", "courier": "post", "express": "courier"}
    table.loc[9:11, "service"] = table.loc[9:11, "service"].map(others)
    return table, np.arange(len(table)) < 12


def with_a_rare_class(seed, shift=1.6):
    """Skewed columns, in five of which 4% of the rows are higher."""
    rng, is_rare = np.random.default_rng(seed), np.arange(750) < 30
    X = rng.normal(size=(750, 12)) + 0.7 * rng.normal(size=(750, 1))
    X[is_rare, :5] += shift
    return np.exp(X / 2) * 10.0 ** rng.integers(4, size=12), is_rare


def mean_metric(metric, draw, **options):
    tables = map(draw, SEEDS)
    return np.mean([metric(y, AutoDetector(**options).fit(X).decision_scores_) for X, y in tables])


@pytest.mark.parametrize(("looking_for", "floor"), [("anything", 0.66), ("errors", 0.84)])
def test_wrong_values(looking_for, floor):
    assert mean_metric(average_precision_score, with_errors, looking_for=looking_for) > floor


@pytest.mark.parametrize(("looking_for", "floor"), [("anything", 0.835), ("groups", 0.835)])
def test_a_rare_class(looking_for, floor):
    assert mean_metric(roc_auc_score, with_a_rare_class, looking_for=looking_for) > floor


def test_new_rows_after_a_clean_history():
    precisions, alarms = [], []
    for seed in SEEDS[:3]:
        detector, (batch, y) = AutoDetector(clean=True).fit(parcels(seed + 50)), with_errors(seed)
        scores = detector.decision_function(batch)
        precisions.append(average_precision_score(y, scores))
        alarms.append(np.mean(scores[~y] > detector.threshold_))
    assert np.mean(precisions) > 0.66
    assert 0.002 < np.mean(alarms) < 0.02


def test_a_review():
    found = 0
    for X, is_rare in map(with_a_rare_class, SEEDS):
        review = Review(X)
        for _ in range(8):
            review.answer({row: is_rare[row] for row in review.next(5)})
        found += sum(review.answers.values())
    assert found > 90


def test_known_outliers():
    def on_the_others(y, scores):
        return average_precision_score(y[5:], scores[5:])

    assert mean_metric(on_the_others, with_a_rare_class, known_outliers=range(5)) > 0.46
