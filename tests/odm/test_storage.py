import json

import numpy as np
import pandas as pd
import pytest

from odm import ODM


@pytest.fixture
def path(tmp_path, X):
    ODM(0.8, shuffle=False).fit(X[:1000]).save(tmp_path / "saved.odm")
    return tmp_path / "saved.odm"


def rewrite(path, manifest=None, **changes):
    arrays = dict(np.load(path, allow_pickle=False))
    details = json.loads(arrays["manifest"].tobytes()) | (manifest or {})
    arrays["manifest"] = np.frombuffer(json.dumps(details).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays | changes)


def test_round_trip(tmp_path, X, assert_same):
    frame = pd.DataFrame(X, columns=["a", "b", "é"])
    model = ODM(n_observers=np.int64(30), metric="manhattan", random_state=3).fit(frame)
    model.save(tmp_path / "saved")
    loaded = ODM.load(tmp_path / "saved")
    assert_same(loaded, model)
    assert (loaded.get_params(), loaded.radius_) == (model.get_params(), model.radius_)
    assert np.array_equal(loaded.predict(frame), model.predict(frame))
    assert [file.name for file in tmp_path.iterdir()] == ["saved"]


def test_a_loaded_coreset_takes_more_rows(path, X):
    resumed, whole = ODM.load(path).partial_fit(X[1000:]), ODM(0.8, shuffle=False).fit(X)
    assert np.array_equal(resumed.observers_, whole.observers_)
    assert np.allclose(resumed.spreads_, whole.spreads_)


def test_a_newer_file_is_refused(path):
    rewrite(path, {"version": 2})
    with pytest.raises(ValueError, match="Upgrade"):
        ODM.load(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"radii": np.zeros(2)},
        {"spreads": np.array([{}], object)},
        {"manifest": {"format": "other"}},
        {"manifest": {"parameters": {"metric": "cosine"}}},
        {"manifest": {"columns": ["a"]}},
        {"manifest": {"radius": -1}},
    ],
)
def test_an_inconsistent_file_is_refused(path, changes):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="damaged"):
        ODM.load(path)


def test_damaged_bytes_are_refused(path):
    whole = path.read_bytes()
    flipped = whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]
    for content in (b"", b"a,b\n1,2\n", whole[:-100], flipped):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            ODM.load(path)
