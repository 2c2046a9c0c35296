"""The arithmetic and the neighbours that decide ties, against R's own."""

import numpy as np
import pytest

from outselect_py.features.neighbours import Search
from outselect_py.features.original import extended, fnn, regression
from outselect_py.r import session


@pytest.fixture
def in_r(r):
    """Evaluate code on a matrix `x`."""

    def evaluate(code, x):
        function = r(f"function(x) {{ x <- matrix(x, {len(x)}); as.double({code}) }}")
        return session._from_r(function(session._to_r(x)))

    return evaluate


@pytest.mark.parametrize("size", [2, 4, 5, 60])
def test_sums_means_and_variances(r, in_r, size):
    if not r("identical(.Machine$longdouble.digits, 64L)")[0]:
        pytest.skip("this R has no 80-bit floats")
    rng = np.random.default_rng(0)
    rows = rng.random((3000, size)) * rng.choice([1, 1, -1, 1e-4, 1e-20], (3000, size))
    assert in_r("apply(x, 1, sum)", rows).tolist() == extended.row_sums(rows).tolist()
    assert in_r("apply(x, 1, mean)", rows).tolist() == [*map(extended.mean, rows)]
    assert in_r("apply(x, 1, var)", rows).tolist() == [*map(extended.variance, rows)]


@pytest.mark.parametrize("third", [lambda x: x[:, 0] + x[:, 1], lambda x: x[:, 0] * x[:, 1]])
def test_tied_and_vanishing_residuals_are_lms(r, in_r, third):
    if not r('grepl("/blas/libblas.so.3.1[0-9]", extSoftVersion()[["BLAS"]])')[0]:
        pytest.skip("this R has another BLAS than the reference")
    values = np.random.default_rng(0).integers(4, size=(700, 3)) / 3
    values = np.insert(values, 2, third(values), axis=1)
    theirs = in_r("sapply(1:4, function(j) abs(resid(lm(x[, j] ~ x[, -j]))))", values)
    ours = regression.absolute_residuals(values, np.zeros(4, bool))
    np.testing.assert_array_equal(ours.ravel(), theirs)


def test_neighbours_are_fnns_even_where_it_overlooks_a_nearer_row(in_r):
    n_overlooked = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        values, k = rng.normal(size=(600, 2)).round(1), int(rng.integers(2, 31))
        found = fnn.find_neighbours(values, Search(), [k], [k], lambda lists: lists)
        theirs = in_r(f"FNN::get.knn(x, {k})$nn.index", values).reshape(k, -1) - 1
        np.testing.assert_array_equal(found.used, theirs)
        n_overlooked += np.count_nonzero(found.squared > found.radii)
    assert n_overlooked
