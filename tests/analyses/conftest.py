import numpy as np
import pandas as pd
import pytest

from outselect_py.research import save_results


@pytest.fixture(scope="session")
def planted():
    """Features and ROC AUC where A is good for a high f0, and B for a high f1."""
    rng = np.random.default_rng(0)
    tables = pd.Index([f"t{n}" for n in range(300)], name="table")
    features = pd.DataFrame(rng.normal(size=(300, 8)), tables, [f"f{n}" for n in range(8)])
    roc_auc = pd.DataFrame(
        {
            "A on minmax": 0.8 + 0.15 * np.tanh(features["f0"]),
            "A on robust": 0.82 + 0.15 * np.tanh(features["f0"]),
            "B on minmax": 0.8 + 0.10 * np.tanh(features["f1"]),
            "B on robust": 0.82 + 0.10 * np.tanh(features["f1"]),
        }
    )
    return features, roc_auc.rename_axis(columns="candidate") + rng.normal(0, 0.005, (300, 4))


@pytest.fixture
def saved(planted, tmp_path):
    """The planted tables, as the commands would have written them."""
    features, roc_auc = planted[0].head(40).copy(), planted[1].head(40)
    performance = roc_auc.stack().to_frame("roc_auc")
    performance.attrs = {"seed": 0, "versions": {}, "errors": {}}
    features.attrs = {**performance.attrs, "definition": "documented"}
    save_results(features, tmp_path / "features.csv")
    save_results(performance, tmp_path / "performance.csv")
    return tmp_path
