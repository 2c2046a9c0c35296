"""What release 0.1.0 wrote still opens, whole, and its manual's examples still run."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from odm import ODM
from outselect_py import recommend_detector, research
from outselect_py.cli.main import build_parser

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests" / "released"
RELEASE = "2254b09"
PAGES = "analyses choosing features input model-card odm r research"


def test_a_coreset_opens_and_takes_more_rows():
    stored, model = np.load(RELEASED / "coreset-1.npz"), ODM.load(RELEASED / "coreset-1.npz")
    for name in ("observers", "radii", "populations", "spreads"):
        assert_array_equal(getattr(model, f"{name}_"), stored[name])
    assert (model.metric, model.max_observers, model.random_state) == ("manhattan", 20, 1)
    rows = pd.DataFrame(stored["observers"], columns=["a", "b", "c"])
    assert model.predict(rows).tolist() == list(range(20))
    assert model.partial_fit(rows).populations_.sum() == 420


@pytest.mark.parametrize("suffix", ["csv", "parquet", "rds"])
@pytest.mark.parametrize("kind", ["features", "performance"])
def test_a_result_table_opens(kind, suffix):
    loaded = research.load_results(RELEASED / f"{kind}-1.{suffix}")
    stored = pd.read_parquet(RELEASED / f"{kind}-1.parquet").set_index(loaded.index.names)
    values = stored.select_dtypes(float)
    assert loaded.index.tolist() == stored.index.tolist()
    assert loaded.columns.tolist() == values.columns.tolist()
    assert_array_equal(loaded, values)
    assert list(loaded.attrs["errors"].values()) == stored["error"].dropna().tolist() != []
    assert loaded.attrs["versions"] == json.loads(stored["versions"].iloc[0])


def test_a_meta_dataset_opens_and_trains_a_selector():
    data = research.load_metadataset(folder := RELEASED / "meta-dataset-1")
    for name in ("tasks", "features", "performance"):
        stored = pd.read_parquet(folder / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(data, name).reset_index()[stored.columns], stored)
    assert set(research.train_selector(data).candidates) == set(data.by_candidate())


def test_a_selector_opens_and_picks(planted):
    stored = np.load(path := RELEASED / "selector-1-trained.npz")
    selector, manifest = research.Selector.load(path), json.loads(stored["manifest"].tobytes())
    for name in set(stored) - {"manifest"}:
        assert_array_equal(getattr(selector, name), stored[name])
    for name in ("candidates", "pool", "features", "about", "margin"):
        assert getattr(selector, name) == manifest[name]
    assert recommend_detector(planted[0], selector=path).build().fit(planted[0]).labels_[:6].all()


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_the_examples_of_its_manual_run(page, tmp_path):
    command = ["git", "show", f"{RELEASE}:{page}"]
    shown = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True)
    if not shown or shown.returncode:
        pytest.skip("this copy has no history")

    def fenced(language):
        return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.M))

    text = shown.stdout.decode()
    for line in re.findall(r"(?:^|bin/)outselect (.*)", fenced("sh").replace("\\\n", " "), re.M):
        assert build_parser().parse_args(shlex.split(line, comments=True)).run
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "example.py").write_text(fenced("python"), "utf-8")
    run = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)
    if b"RSetupError" in run.stderr:
        pytest.skip("these examples need R and the original outselect")
    assert run.returncode == 0, run.stderr.decode()
