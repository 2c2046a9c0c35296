import numpy as np
import pandas as pd
import pytest

N_ROWS = 40


@pytest.fixture
def numeric():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "length": (rng.normal(size=N_ROWS) * 3).round(2),
            "mass": rng.lognormal(7, 1, N_ROWS).round(1),
            "count": rng.integers(0, 5000, N_ROWS),
        }
    )


@pytest.fixture
def mixed(numeric):
    rng = np.random.default_rng(1)
    days = pd.to_timedelta(rng.integers(0, 400, N_ROWS), "D")
    return numeric.assign(
        length=numeric["length"].mask(numeric.index == 5),
        city=rng.choice(["Zürich", "São Paulo", "New York, NY"], N_ROWS),
        paid=rng.random(N_ROWS) < 0.4,
        day=pd.Timestamp("2024-01-01") + days,
    )


@pytest.fixture
def save(tmp_path):
    """Write text to a file, exactly as given, and return its path."""

    def write(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
