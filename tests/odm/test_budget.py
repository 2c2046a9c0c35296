import tracemalloc

import numpy as np
import pytest

from odm import ODM


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("budget", [1, 150])
def test_no_row_is_lost(table, budget, shuffle, assert_summarises):
    model = ODM(max_observers=budget, shuffle=shuffle, random_state=0).fit(table)
    assert len(model.observers_) == budget
    assert_summarises(model, table)


def test_manhattan_budget(X, assert_summarises):
    assert_summarises(ODM(max_observers=50, metric="manhattan", random_state=0).fit(X), X)


def test_a_table_within_the_budget_is_kept_whole(table):
    model = ODM(max_observers=len(table), random_state=0).fit(table)
    assert np.array_equal(model.observers_[model.labels_], table)
    assert len(model.observers_) == len(np.unique(table, axis=0))


def test_a_budget_that_never_binds_leaves_the_papers_result(X, assert_same):
    assert_same(ODM(1.0, max_observers=1000, shuffle=False).fit(X), ODM(1.0, shuffle=False).fit(X))


@pytest.mark.parametrize("seed", range(3))
def test_isolated_rows_survive(seed):
    rng = np.random.default_rng(seed)
    strays = 12 * np.vstack([np.eye(5), -np.eye(5)])
    X = np.vstack([strays, rng.normal(size=(30_000, 5))])
    model = ODM(max_observers=300, random_state=seed).fit(X)
    assert (model.populations_[model.labels_[:10]] == 1).all()
    assert model.populations_.max() < 0.03 * len(X)  # and the dense core is still resolved


def test_the_table_is_not_copied():
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(100_000, 20)))
    ODM(max_observers=10).fit(X[:100])
    tracemalloc.start()
    ODM(max_observers=200).fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 3
