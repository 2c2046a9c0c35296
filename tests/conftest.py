import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which is not part of the project."""
    folder = Path(os.environ.get("OUTSELECT_SHARED", ROOT.parent / "shared"))
    if not (folder / "corpus").is_dir():
        pytest.skip("no reference data; set OUTSELECT_SHARED to its folder")
    return folder


@pytest.fixture
def planted():
    """300 correlated rows of 5 columns, of which the first 6 are far off."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5)) + rng.normal(size=(300, 1))
    X[:6] += rng.choice([-7, 7], size=(6, 5))
    return X, np.arange(300) < 6


@pytest.fixture
def orders():
    """A table as people have them. Row 7 has an absurd price."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "id": [f"{number:05d}" for number in range(200)],
            "price": rng.normal(50, 5, 200).round(2),
            "weight": rng.normal(3, 0.5, 200).round(3),
            "region": rng.choice(["north", "south", "east"], 200),
            "gift": rng.random(200) < 0.4,
        }
    )
    frame.loc[7, "price"] = 900.0
    frame.loc[[3, 50], "weight"] = np.nan
    return frame
