"""Chunks, batches, Dask and merging."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from odm import ODM


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    cuts=st.sets(st.integers(1, 1499), max_size=6),
    options=st.sampled_from(
        [{}, {"max_observers": 40}, {"n_observers": 20}, {"inertia": 0.5, "metric": "manhattan"}]
    ),
)
def test_chunks_equal_one_pass(cuts, options):
    X = np.random.default_rng(0).normal(size=(1500, 3))
    whole, stream = ODM(0.5, shuffle=False, **options).fit(X), ODM(0.5, shuffle=False, **options)
    for chunk in np.split(X, sorted(cuts)):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(chunk)))
    for name in ("observers_", "radii_", "populations_", "spreads_"):
        assert_array_equal(getattr(stream, name), getattr(whole, name))
    assert_array_equal(stream.labels_, whole.labels_[-len(chunk) :])


def test_a_stream_that_starts_with_one_row_still_finds_a_radius(X):
    model = ODM(random_state=0).partial_fit(X[:1]).partial_fit(X[1:])
    assert model.populations_.sum() == len(X)
    assert len(model.observers_) < len(X) / 5


def test_a_budget_can_be_lowered_during_a_stream(X):
    model = ODM(max_observers=500, random_state=0).partial_fit(X[:1000])
    model.set_params(max_observers=20).partial_fit(X[1000:])
    assert (len(model.observers_), model.populations_.sum()) == (20, len(X))


def test_merging_joins_and_then_applies_the_budget(X):
    one, other = ODM(random_state=0).fit(X[:700]), ODM(random_state=0).fit(X[700:])
    assert_array_equal(one.merge(other).observers_, np.vstack([one.observers_, other.observers_]))
    small = one.set_params(max_observers=15).merge(other)
    assert (len(small.observers_), small.populations_.sum()) == (15, len(X))
    assert one.populations_.sum() == 700
    squares = (small.observers_**2).sum(axis=1) + small.spreads_**2
    assert squares @ small.populations_ == pytest.approx((X**2).sum())


def test_unlike_coresets_do_not_merge(X):
    frame = pd.DataFrame(X, columns=list("abc"))
    for other in (ODM(metric="manhattan").fit(frame), ODM().fit(frame[list("cba")])):
        with pytest.raises(ValueError, match="cannot be merged"):
            ODM().fit(frame).merge(other)


def test_batches_are_the_joined_fits_of_their_rows(X, assert_same):
    first, *others = (ODM(0.7, shuffle=False).fit(part) for part in np.split(X, 3))
    assert_same(ODM(0.7, shuffle=False, batch_size=500).fit(X), first.merge(*others))


@pytest.mark.parametrize("budget", [None, 30])
def test_threads_do_not_change_batches(X, budget, assert_same, assert_summarises):
    options = {"max_observers": budget, "batch_size": 400, "random_state": 0}
    threaded = ODM(n_jobs=3, **options).fit(X)
    assert_same(threaded, ODM(**options).fit(X))
    assert_summarises(threaded, X)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("budget", [None, 30])
def test_dask_equals_threads(cluster, X, budget, assert_same):
    import dask.array as da
    import dask.dataframe as dd

    expected = ODM(max_observers=budget, batch_size=500, random_state=0).fit(X)
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abc")), chunksize=500)
    for collection in (da.from_array(X, chunks=(500, 2)), frame):
        model = ODM(max_observers=budget, random_state=0).fit(collection)
        assert_same(model, expected)
        assert_array_equal(model.labels_, expected.labels_)
        assert model.n_features_in_ == 3
    assert list(model.feature_names_in_) == list("abc")


def test_dask_with_empty_partitions_and_bad_cells(cluster, X, assert_summarises):
    import dask.dataframe as dd

    X = X[X[:, 0].argsort()]
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abc")), npartitions=5)
    assert_summarises(ODM().fit(frame[frame.a > 0.5]), X[X[:, 0] > 0.5])
    with pytest.raises(ValueError, match="no rows"):
        ODM().fit(frame[frame.a > 99])
    with pytest.raises(ValueError, match="NaN"):
        ODM().fit(frame.where(frame > -3))
