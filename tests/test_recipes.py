"""Each recipe of the architecture page, followed in a copy of the source."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PREAMBLE = """
import numpy as np
import outselect_py
from outselect_py import *
from outselect_py import research

assert "copy" in outselect_py.__file__
rng, y = np.random.default_rng(0), np.arange(90) < 4
tables = {f"t{n}": (rng.normal(size=(90, 3)) + 6 * y[:, None] * [1, 0, 0], y) for n in range(4)}
X = tables["t0"][0]
"""


@pytest.fixture
def package(tmp_path):
    for name in ("odm", "outselect_py"):  # with their compiled kernels
        shutil.copytree(ROOT / name, tmp_path / "copy" / name)
    return tmp_path / "copy" / "outselect_py"


def insert(file, after, text):
    source = file.read_text("utf-8")
    assert source.count(after) == 1
    file.write_text(source.replace(after, after + text), "utf-8")


def run(package, code):
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(code)]
    done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_add_a_candidate(package):
    recipes = package / "detectors" / "recipes.py"
    insert(recipes, "    for recipe in (\n", '_pyod("Sampling", "distance"),\n')
    insert(recipes, "MEANINGS = {\n", '"Sampling": "distance to a few random rows",\n')
    insert(package / "detectors" / "candidates.py", "MEASURED_ON = {\n", '"Sampling": "robust",\n')
    formula = "lambda fitted, _: formulas.MeanDistance(Neighbourhood(fitted.subset), 1)"
    insert(package / "detectors" / "freezing.py", "Any]] = {\n", f'"Sampling": {formula},\n')
    run(
        package,
        """
        assert (name := "Sampling on robust") in research.candidate_names()
        data = research.build_metadataset(tables, [name, "IForest on minmax"], n_jobs=1)
        rec = recommend_detector(X, selector=research.train_selector(data), candidates="Sampling")
        assert "distance to a few random rows" in rec.explain()
        (detector := rec.build().fit(X)).save("model.npz")
        scores = load_detector("model.npz").decision_function(X + 0.1)
        assert np.array_equal(scores, detector.decision_function(X + 0.1)) and np.ptp(scores) > 1
        """,
    )


def test_add_a_witness(package):
    cells = package / "detectors" / "cells"
    (cells / "signs.py").write_text(
        "import numpy as np\n"
        "from outselect_py.detectors.cells.reference import Testimony\n"
        "class Signs:\n"
        "    def fit(self, reference):\n"
        "        self.usual = (reference.rows.values > 0).mean(axis=1, keepdims=True)\n"
        "        return self.evidence(reference.rows)\n"
        "    def evidence(self, rows):\n"
        "        return Testimony([abs((rows.values > 0) - self.usual)[None].astype(np.float32)])\n"
    )
    imported = "from outselect_py.detectors.cells.signs import Signs\n"
    insert(cells / "hearing.py", "import numpy as np\n", imported)
    insert(cells / "hearing.py", '    "gaps": Gaps,\n', '"signs": Signs,\n')
    insert(cells / "judge.py", '"Gaps": ("gaps",', '"signs"')
    insert(package / "detectors" / "saving.py", "from typing import Any\n", imported)
    insert(package / "detectors" / "saving.py", "# Cell judges\n", '"signs": (Signs, "usual"),\n')
    run(
        package,
        """
        import pytest
        from outselect_py.detectors import network
        from outselect_py.detectors.cells.judge import SHIPPED
        from outselect_py.research import judges

        with pytest.raises(ValueError, match="Train them again"):
            TableDetector("Gaps").fit(X)
        lessons = judges.lessons_from(rng.normal(9, 1, (300, 4)), "normal", "normal", 12)
        network.save_networks(judges.train_judges(lessons, n_jobs=1), SHIPPED)
        network.load_networks.cache_clear()
        TableDetector("Gaps").fit(rng.normal(9, 1, (300, 3))).save("model.npz")
        scores = load_detector("model.npz").decision_function([[9, 9, 9], [9, -900, 9]])
        assert scores[1] > scores[0]
        """,
    )


def test_add_a_feature_family(package):
    (package / "features" / "families" / "reach.py").write_text(
        "from outselect_py.features.declaration import family\n"
        '@family("reach", {"Reach": "The largest reach."}, scaled=True, in_r=None)\n'
        "def largest(space):\n"
        "    return [space.survey.reach.max()]\n"
    )
    insert(package / "features" / "registry.py", "    normalisation,\n", "reach,\n")
    insert(package / "features" / "registry.py", "_ADDED = (", "reach.largest, ")
    run(
        package,
        """
        from sklearn.neighbors import NearestNeighbors
        from sklearn.preprocessing import minmax_scale
        from outselect_py.features.catalogue_page import catalogue_page

        expected = NearestNeighbors(n_neighbors=5).fit(minmax_scale(X)).kneighbors()[0].max()
        assert np.isclose(meta_features(X)["OPO_Reach_1"], expected)
        assert len(meta_features(X, y, definition="r")) == 342
        assert "`OPO_Reach_*`: The largest reach." in catalogue_page()
        data = research.build_metadataset(tables, ["HBOS", "IForest on minmax"], n_jobs=1)
        assert data.features["OPO_Reach_3"].notna().all()
        rec = recommend_detector(X, selector=research.train_selector(data, groups=["reach"]))
        assert "Outlier report" in rec.report()
        """,
    )
