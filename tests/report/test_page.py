import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from outselect_py import TableDetector, recommend_detector
from outselect_py.cli import choosing
from outselect_py.cli.main import main
from outselect_py.report import render_report
from outselect_py.report.pictures import shipped_plane
from outselect_py.research import load_metadataset
from outselect_py.research.analyses.space import report_space

SECTIONS = {"pick", "ranking", "space", "scores", "rows", "input", "code", "python"}


def report(X, **wishes):
    recommendation = recommend_detector(X, **wishes)
    return render_report(recommendation.verdict, X, recommendation.build())


def test_the_page_tells_what_the_detector_found(awkward, parse):
    recommendation = recommend_detector(awkward, known_outliers=[7])
    detector = recommendation.build()
    page = parse(render_report(recommendation.verdict, awkward, detector))
    assert not hasattr(detector, "decision_scores_")
    score = detector.fit(awkward).decision_scores_[7]
    assert (
        f"Row 7 · <b id='who'> <img src=x id=n7> · score {score:,.1f} <script>x</script> is 1234.5"
        in page.words("rows")
    )
    assert f"flags {detector.labels_.sum()} row" in page.words("scores")
    assert all(name in page.words("ranking") for name in recommendation.ranking.index)
    assert "Known outliers' percentile" in page.words("ranking")
    assert all(note.column in page.words("input") for note in detector.notes_)
    scope = {"X": awkward}
    exec(page.texts["python"], scope)
    assert np.array_equal(scope["scores"], detector.decision_scores_)


def test_text_stays_text_and_nothing_is_fetched(awkward, parse):
    html = report(awkward)
    page = parse(html)
    assert set(page.texts) == SECTIONS
    assert not {"script", "link", "a", "iframe"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"][:15] for _, attributes in page.tags if "src" in attributes]
    assert sources == ["data:image/png;"] * 2
    assert "url(" not in html
    assert report(awkward) == html


def test_the_copied_code_gives_the_same_scores(awkward, parse, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name, ignored = "-a'; `touch made` <i>&.csv", awkward.columns[-1]
    awkward.assign(bad=np.arange(120) == 7).to_csv(name, index=False, sep="|")
    options = ["--label=bad", f"--ignore={ignored}", "--delimiter=|", "--header", "--seed=3"]
    options.append("--known-outliers=7,11")
    assert main(["recommend", f"./{name}", *options, "--json", "--report", "page.html"]) == 0
    pick = json.loads(capsys.readouterr().out)["name"]
    page, scope = parse(Path("page.html").read_text(encoding="utf-8")), {}
    exec(page.texts["python"], scope)
    X = awkward.iloc[:, :-1]
    expected = TableDetector(pick, None, 3, X.iloc[[7, 11]]).fit(X).decision_scores_
    assert scope["scores"] == pytest.approx(expected)
    assert f"score {expected[7]:,.1f}" in page.words("rows")

    if shutil.which("sh"):  # a real shell splits the words, and a function prints them
        script = f"outselect() {{ printf '%s\\0' \"$@\"; }}\n{page.texts['shell']}"
        words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
        assert main(words.stdout.split("\0")[:-1]) == 0
        assert pd.read_csv(name.replace(".csv", "-scored.csv"))[
            "score"
        ].to_numpy() == pytest.approx(expected)
        assert not Path("made").exists()


def test_a_streamed_sample_keeps_the_files_row_numbers(parse, tmp_path, monkeypatch):
    monkeypatch.setattr(choosing, "STREAMED_ABOVE_ROWS", 300)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 2)), columns=["a", "b"])
    frame.index = pd.Index([f"key{row}" for row in range(2000)], name="key")
    frame.to_parquet(file := tmp_path / "long.parquet")
    out = tmp_path / "page.html"
    assert main(["recommend", str(file), "--known-outliers=5", "--report", str(out)]) == 0
    html, scope = out.read_text(encoding="utf-8"), {}
    assert "2,000 rows" in html
    assert "sample of 300 rows" in html
    row, key, name, value = re.search(
        r"Row (\d+) · key (\w+) .*? ([ab]) is (\S+);", parse(html).words("rows")
    ).groups()
    assert key == f"key{row}"
    assert float(value) == pytest.approx(frame.iloc[int(row)][name], rel=1e-5)
    exec(parse(html).texts["python"], scope)
    assert len(scope["scores"]) == 2000
    assert scope["known"] == [5]


def test_the_report_never_replaces_a_table(awkward, tmp_path, capsys):
    awkward.to_csv(table := tmp_path / "table.csv", index=False)
    before = table.read_bytes()
    os.link(table, tmp_path / "link.html")
    for target, message in [
        ("table.csv", "also an input"),
        ("link.html", "also an input"),
        ("other.csv", "End its name with .html"),
        ("absent/page.html", "does not exist"),
    ]:
        assert main(["recommend", str(table), "--report", str(tmp_path / target)]) == 1
        assert message in capsys.readouterr().err
    assert table.read_bytes() == before


def test_the_page_stays_small_for_a_wide_table_full_of_gaps(parse):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 1500))
    values[rng.random(values.shape) < rng.random(1500) * 0.8] = np.nan
    html = report(pd.DataFrame(values).add_prefix("long name " * 30))
    assert len(html) < 500_000
    assert "more columns" in parse(html).words("input")


def _mixed(rng):
    days = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 99, 60), "D")
    columns = {
        "day": days,
        "kind": pd.Categorical(rng.choice(["a", "b", None], 60)),
        "count": pd.array([None, *rng.integers(0, 9, 59)], "Int64"),
        "flag": rng.random(60) < 0.2,
        "stray": ["n.d.", *rng.normal(size=59)],
    }
    return pd.DataFrame(columns).set_axis(pd.MultiIndex.from_product([["x", "y"], range(30)]))


TABLES = {
    "mixed": _mixed,
    "one column": lambda rng: rng.normal(size=(12, 1)).astype("f4"),
    "rows": lambda rng: rng.integers(0, 50, (40, 3)).tolist(),
    "sparse": lambda rng: sparse.csr_array(rng.normal(size=(50, 4)).clip(0.5) - 0.5),
    "ties": lambda rng: np.tile([[0.0, 1.0], [1.0, 0.0]], (20, 1)),
    "huge": lambda rng: np.vstack([rng.normal(size=(200, 2)), [1e300, 0]]),
}


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_gets_a_whole_page(kind, parse):
    page = parse(report(TABLES[kind](np.random.default_rng(0)), known_outliers=[2]))
    assert set(page.texts) == SECTIONS
    assert "known = [" in page.texts["python"]
    assert not any("nan" in text.lower().split() for text in page.texts.values())


def test_a_pick_that_was_never_measured_shows_the_yardsticks_region(awkward, parse):
    verdict = recommend_detector(awkward).verdict
    page = parse(render_report(verdict, awkward, TableDetector("HBOS on mad", 0.05)))
    assert "The pick was not measured on them" in page.words("space")
    assert "contamination=0.05" in page.texts["python"]


def test_a_notebook_shows_the_pick_without_fitting_it(awkward, parse, monkeypatch):
    recommendation = recommend_detector(awkward)
    monkeypatch.setattr(TableDetector, "fit", lambda *_: pytest.fail("fitted"))
    [(_, frame)] = parse(recommendation._repr_html_()).tags
    page = parse(frame["srcdoc"])
    assert all(member in page.words("pick") for member in recommendation.name.split(" + "))
    assert all(name in page.words("ranking") for name in recommendation.ranking.index)


def test_the_report_needs_none_of_the_workbench():
    code = (
        "import sys, numpy, outselect_py\n"
        "rec = outselect_py.recommend_detector(numpy.random.default_rng(0).random((50, 3)))\n"
        "assert rec._repr_html_() and 'matplotlib' not in sys.modules\n"
        "assert rec.report() and 'outselect_py.research' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_shipped_plane_is_that_of_the_shipped_meta_dataset():
    shipped, fresh = shipped_plane(), report_space(load_metadataset())
    np.testing.assert_allclose(shipped.points, fresh.points, atol=1e-6)
    np.testing.assert_array_equal(shipped.good, fresh.good)
    new = fresh.study.features.iloc[:5]
    np.testing.assert_allclose(shipped.place(new), fresh.points.iloc[:5], atol=1e-6)
