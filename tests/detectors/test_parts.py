"""Dask tables are fitted and scored by partition, here on a local cluster."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose

from outselect_py import AutoDetector, TableDetector
from outselect_py.detectors import intake
from outselect_py.tables.parts import DaskParts

QUICK = "Nearest on normal + Rarity on standard"
N_PARTS, PART_ROWS = 10, 12_000


def partition(number):
    rng = np.random.default_rng(number)
    part = pd.DataFrame(rng.normal(size=(PART_ROWS, 2)), columns=["a", "b"])
    part["t"] = np.arange(PART_ROWS) + number * PART_ROWS
    part["site"] = rng.choice(["x", "y"], PART_ROWS)
    if number == 7:  # too rare for any sample
        part.loc[:7, ["a", "b"]] = 12 + rng.normal(size=(8, 2)) / 10
        part.loc[20, "site"], part.loc[21, "site"], part.loc[30, "b"] = "rare", "rarer", np.nan
    return part


@pytest.fixture(scope="module")
def cluster():
    with Client(
        n_workers=1, threads_per_worker=2, processes=True, host="127.0.0.1", dashboard_address=None
    ):
        yield


@pytest.fixture
def gathered(monkeypatch):
    """The rows of each frame that came back from the workers."""
    sizes, reduce = [], DaskParts.reduce

    def counting(self, work, merge):
        result = reduce(self, work, merge)
        frame = result[0] if isinstance(result, tuple) else result
        sizes.extend([len(frame)] * isinstance(frame, pd.DataFrame))
        return result

    monkeypatch.setattr(DaskParts, "reduce", counting)
    monkeypatch.setattr(dd.DataFrame, "compute", lambda *_, **__: pytest.fail("collected"))
    monkeypatch.setattr(intake, "ROWS_OF_PARTS", 15_000)
    return sizes


def test_all_of_a_long_history_counts_yet_little_of_it_is_gathered(cluster, gathered):
    frame = dd.from_map(partition, range(N_PARTS))
    detector = TableDetector(QUICK, clean=True).fit(frame)
    assert max(gathered) < 25_000
    rows = pd.DataFrame({"a": [12, 0, 0, 0, 0, -12], "b": [12, 0, 0, np.nan, 0, 12]})
    rows = rows.assign(site=["x", "rare", "rarer", "x", "unheard of", "x"], t=10**6)
    findings = detector.findings(rows)
    assert set(findings["row"]) - {1, 2} == {4, 5}
    assert not findings.query("row < 4")["reason"].str.contains("no fitted row").any()
    assert 0.004 < detector.labels_.mean() < 0.016 and len(detector.labels_) == N_PARTS * PART_ROWS
    assert detector.changes(frame).empty


def test_scores_and_findings_by_partition_are_those_of_the_whole(cluster, gathered):
    frame = dd.from_map(partition, range(5, 8))
    whole = pd.concat(map(partition, range(5, 8)), ignore_index=True)
    known = 2 * PART_ROWS + 1
    detector = AutoDetector(known_outliers=[known], candidates=["KNN(k=3%) on standard"]).fit(frame)
    assert max(gathered) < 17_000
    assert_allclose(detector.decision_scores_, detector.decision_function(whole), atol=1e-3)
    assert detector.labels_[known - 1 : known + 7].all()
    assert set(detector.findings(frame)["row"]) == set(np.flatnonzero(detector.labels_))


def test_short_frames_and_arrays_give_the_result_of_the_table_in_memory(planted):
    X = planted[0]
    expected = TableDetector(QUICK).fit(X).decision_scores_
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("m"), npartitions=12)
    with_empty_part = dd.concat([frame[frame["m0"] > 99], frame])
    for table in (with_empty_part, da.from_array(X, chunks=(70, 2))):
        assert_allclose(TableDetector(QUICK).fit(table).decision_scores_, expected)
