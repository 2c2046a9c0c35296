import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from outselect_py import report
from outselect_py.report import style
from outselect_py.report.pictures import plot_scores
from outselect_py.research import analyses
from outselect_py.research.evaluation import SELECTOR, compare

NAMES = ["$\\nomath$ on a", "$\\nomath$ on b", "B on a", "B on b"]


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    roc_auc = pd.DataFrame(rng.uniform(0.6, 1, (30, 4)), columns=NAMES)
    return analyses.as_study(roc_auc, pd.DataFrame(rng.normal(size=(30, 5))))


def test_every_plot_draws_any_name_inside_its_frame_and_sets_nothing_global(study):
    settings = matplotlib.rcParams.copy()
    new = study.features.iloc[0].rename("$\\nomath$")
    for figure in (
        report.plot_instance_space(analyses.instance_space(study), new=new),
        report.plot_critical_difference(analyses.rank_test(study.performance)),
        report.plot_clusters(analyses.cluster_detectors(study)),
        report.plot_difficulty(analyses.table_difficulty(study)),
    ):
        figure.savefig(io.BytesIO())
        drawn = figure.get_tightbbox()
        assert (drawn.min >= 0).all()
        assert (drawn.max <= figure.get_size_inches()).all()
        assert figure.canvas.manager is None
    assert dict.__eq__(matplotlib.rcParams, settings)


def test_the_space_shows_each_table_and_the_new_one(study):
    space = analyses.instance_space(study)
    (axes,) = report.plot_instance_space(space, "B on a", study.features.iloc[3]).axes
    tables, new = axes.collections[-2:]
    assert np.allclose(tables.get_offsets(), space.points)
    assert np.allclose(new.get_offsets(), space.points.iloc[3])
    is_blue = [to_hex(colour) == style.BLUE for colour in tables.get_facecolors()]
    assert is_blue == (study.performance["B on a"] >= 0.8).tolist()


def test_the_comparison_puts_each_interval_around_its_method(study):
    means = study.performance.iloc[:, :2].set_axis([SELECTOR, "Peer"], axis=1) - [0, 0.2]
    summary = pd.concat({"roc_auc": compare(means, SELECTOR)}, axis=1)
    (axes,) = report.plot_comparison(summary).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [SELECTOR, "Peer"]
    bar, dot = (np.asarray(line.get_xdata()) for line in axes.lines[-2:])
    assert dot == pytest.approx([means["Peer"].mean()])
    gaps = summary["roc_auc"].loc["Peer", ["high", "low"]].to_numpy()
    assert bar == pytest.approx(means[SELECTOR].mean() - gaps)


@pytest.mark.parametrize("farthest", [5, 1e6])
def test_the_histogram_holds_every_row_and_colours_the_flagged(farthest):
    scores = np.r_[np.random.default_rng(0).normal(size=5000), 2.0, farthest]
    bars = plot_scores(scores, 2.0).axes[0].patches
    assert sum(bar.get_height() for bar in bars) == len(scores)
    orange = [bar.get_height() for bar in bars if to_hex(bar.get_facecolor()) == style.ORANGE]
    assert sum(orange) == (scores > 2).sum()
