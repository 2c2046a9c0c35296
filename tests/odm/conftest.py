import numpy as np
import pytest


def _awkward(name, n=1500):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(n, 3))
    return {
        "gaussian": lambda: normal,
        "one column": lambda: normal[:, :1],
        "wide": lambda: rng.normal(size=(n, 37)),
        "sorted": lambda: np.sort(normal, axis=0),
        "heavy tails": lambda: rng.standard_cauchy((n, 4)) ** 3,
        "mostly duplicates": lambda: normal * (rng.random((n, 1)) < 0.3),
        "grid": lambda: rng.integers(0, 3, (n, 7)).astype(float),
        "far cluster": lambda: normal + 1e10 * (rng.random((n, 1)) < 0.4),
        "tiny": lambda: normal * 1e-60,
        "beyond float32": lambda: normal * np.where(rng.random((n, 1)) < 0.02, 1e60, 1),
    }[name]()


@pytest.fixture(
    params=[
        "gaussian",
        "one column",
        "wide",
        "sorted",
        "heavy tails",
        "mostly duplicates",
        "grid",
        "far cluster",
        "tiny",
        "beyond float32",
    ]
)
def table(request):
    """Tables that strain the index in different ways."""
    return _awkward(request.param)


@pytest.fixture
def X():
    return _awkward("gaussian")


@pytest.fixture
def assert_same():
    def check(model, other):
        for name in ("observers_", "radii_", "populations_", "spreads_"):
            np.testing.assert_array_equal(getattr(model, name), getattr(other, name))

    return check


@pytest.fixture
def assert_summarises():
    """Each observer must be the mean of its rows, with their number and their spread."""

    def check(model, X):
        assert np.array_equal(np.bincount(model.labels_), model.populations_)
        for place, observer in enumerate(model.observers_):
            rows = X[model.labels_ == place]
            rounding = 1e-12 * np.abs(rows).max()
            spread = np.sqrt(((rows - observer) ** 2).sum(axis=1).mean())
            assert np.abs(observer - rows.mean(axis=0)).max() <= rounding
            assert model.spreads_[place] == pytest.approx(spread, rel=1e-9, abs=rounding)

    return check
