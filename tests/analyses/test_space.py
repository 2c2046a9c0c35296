import numpy as np
import pandas as pd
import pytest

from outselect_py.research import load_metadataset
from outselect_py.research.analyses import as_study, instance_space


@pytest.fixture(scope="module")
def space(planted):
    return instance_space(planted[1], planted[0])


def test_the_axes_find_the_features_that_matter(space):
    assert space.correlations().abs().idxmax().tolist() == ["f0", "f1"]
    assert space.correlations().loc["f0", "z1"] > 0.95
    assert np.allclose(space.points.mean(), 0)
    assert np.allclose(space.points.cov(ddof=0), np.eye(2))
    assert space.explained() > 0.8


def test_noise_explains_nothing_on_unseen_families(planted):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 200)), planted[0].index)
    assert instance_space(planted[1], noise).explained() < 0


def test_a_new_table_lands_where_its_detector_is_good(space, planted):
    assert np.allclose(space.place(planted[0].iloc[:5, ::-1]), space.points.head())
    new = pd.Series({**dict.fromkeys(planted[0], 0.0), "f0": 1.2, "f1": -1.2}, name="new")
    chances = space.chances(space.place(new)).loc["new"]
    assert chances["A on minmax"] > 0.9
    assert chances["B on minmax"] < 0.1
    assert space.chances(pd.DataFrame({"z1": [50.0], "z2": [0.0]})).isna().all(axis=None)


def test_footprints_match_the_planted_half_plane(space, planted):
    region = space.footprints().loc["A on minmax"]
    assert region["good"] == pytest.approx((planted[1]["A on minmax"] >= 0.8).mean())
    assert region["area"] == pytest.approx(0.5, abs=0.1)
    assert min(region["purity"], region["recall"]) > 0.9


def test_relative_goodness_leaves_no_table_without_a_good_detector(planted):
    low = planted[1] - 0.3
    assert not instance_space(low, planted[0]).good.any(axis=None)
    assert instance_space(low, planted[0], good="relative").good.any(axis=1).all()


def test_units_order_timings_and_useless_features_change_nothing(space, planted):
    features = np.exp(planted[0]).iloc[::-1].assign(same=1, empty=np.nan, seconds_kde=range(300))
    assert np.allclose(instance_space(planted[1], features).points, space.points)


def test_gaps_infinities_and_one_detector_still_give_a_plane(planted):
    features = planted[0].mask(planted[0] > 2, np.inf).mask(planted[0] < -2)
    features.iloc[0] = np.nan
    points = instance_space(planted[1].iloc[:, :1], features).points
    assert "t0" not in points.index
    assert np.allclose(points.cov(ddof=0), np.eye(2))


def test_a_family_has_one_say_however_many_tables_it_has(planted):
    study = as_study(planted[1].head(4), families={"t0": "a", "t1": "a", "t2": "a"})
    assert study.weights.tolist() == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_bad_input_is_named(space, planted):
    features, roc_auc = planted
    for call, message in [
        (lambda: instance_space(roc_auc), "needs a feature table"),
        (lambda: instance_space(roc_auc, features.rename(index=str.upper)), "share 0 tables"),
        (lambda: instance_space(roc_auc, features * 0), "Fewer than two features vary"),
        (lambda: space.place(features.drop(columns="f3")), "missing, such as .'f3'"),
        (lambda: space.place(features * np.nan), "has no features"),
        (lambda: as_study(roc_auc, candidates=["C"]), "'C' was not measured"),
        (lambda: as_study(roc_auc, families={"x": "y"}), "none of the tables"),
        (lambda: as_study(roc_auc * np.inf), "infinite roc_auc"),
        (lambda: as_study(pd.concat([roc_auc, roc_auc])), "'t0' twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_shipped_space_carries_over_to_unseen_families():
    assert instance_space(load_metadataset()).explained() > 0.02
