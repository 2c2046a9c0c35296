import json
from dataclasses import fields

import numpy as np
import pytest

from outselect_py import recommend_detector
from outselect_py.detectors.threshold import LOOKING_FOR
from outselect_py.research import Selector, load_metadataset, train_selector
from outselect_py.selector.known import OWN_NOISE, PRIOR_WORTH, Evidence, update
from outselect_py.selector.model import SHIPPED, as_selector


def rewritten(path, **changes):
    parts = dict(np.load(SHIPPED / "groups.npz"))
    manifest = json.loads(parts["manifest"].tobytes())
    for name, value in changes.items():
        (parts if name in parts else manifest)[name] = value
    parts["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(path, **parts)
    return path


@pytest.mark.parametrize("looking_for", LOOKING_FOR)
def test_the_shipped_selector_comes_from_the_shipped_data(looking_for):
    shipped = as_selector(None, looking_for)
    trained = train_selector(load_metadataset(), looking_for=looking_for)
    assert (trained.pool, trained.features) == (shipped.pool, shipped.features)
    np.testing.assert_allclose(trained.means, shipped.means)
    np.testing.assert_allclose(trained.weights, shipped.weights, atol=1e-9)


def test_a_saved_selector_comes_back_whole(tmp_path, planted):
    shipped = as_selector(None)
    shipped.save(tmp_path / "mine")
    loaded = Selector.load(tmp_path / "mine")
    for field in fields(Selector):
        np.testing.assert_equal(getattr(loaded, field.name), getattr(shipped, field.name))
    mine = recommend_detector(planted[0], selector=tmp_path / "mine")
    assert mine.ranking.equals(recommend_detector(planted[0]).ranking)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"format 2.*Upgrade"):
        Selector.load(rewritten(tmp_path / "s.npz", version=2))


@pytest.mark.parametrize(
    "change",
    [
        {"means": np.zeros(3)},
        {"means": np.array([print], dtype=object)},
        {"pool": ["other"]},
        {"format": "odm-coreset"},
    ],
)
def test_wrong_contents_are_refused(tmp_path, change):
    with pytest.raises(ValueError, match="damaged"):
        Selector.load(rewritten(tmp_path / "s.npz", **change))


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:5_000], lambda b: b[:900] + bytes(50) + b[950:]]
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "s.npz").write_bytes(damage((SHIPPED / "groups.npz").read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        Selector.load(tmp_path / "s.npz")


def test_the_update_is_the_gaussian_posterior():
    selector, observed = as_selector(None), np.array([0, 20, 55])
    typical = np.zeros(len(selector.features))
    evidence = Evidence(np.array([0.6, 0.9, 0.7]), 4)
    posterior, narrowing = update(selector, typical, "roc_auc", observed, evidence)

    # The same posterior in its precision form.
    mean, prior = selector.means[0][observed], selector.covariance[0][np.ix_(observed, observed)]
    weight = np.linalg.inv((PRIOR_WORTH * prior + OWN_NOISE * np.eye(3)) / 4)
    precision = np.linalg.inv(prior)
    expected = np.linalg.solve(precision + weight, precision @ mean + weight @ evidence.percentiles)
    np.testing.assert_allclose(posterior[observed], expected)
    assert 0 < narrowing[20] < 1


def test_a_selector_of_the_first_release_still_picks(request, planted):
    path = request.config.rootpath / "tests" / "released" / "selector-1.npz"
    X = np.exp(planted[0])  # it was taught that LOF wins on skewed tables
    assert recommend_detector(X, selector=path).name == "LOF(k=10%) on standard"
    assert "the skew, tails and correlations" in " ".join(
        recommend_detector(X, selector=path).explain().split()
    )
    assert recommend_detector(np.sin(X), selector=path).name == "KNN(k=3%) on robust"
