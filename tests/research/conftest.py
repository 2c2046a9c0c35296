import numpy as np
import pytest


@pytest.fixture
def tables():
    rng = np.random.default_rng(0)
    y = np.arange(80) < 5
    return {f"t{d}": (rng.normal(size=(80, d)) + 2 * y[:, None], y) for d in (2, 3, 4)}
