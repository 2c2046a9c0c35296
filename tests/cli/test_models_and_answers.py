"""`fit`, `score --model` and `review`, as a user runs them."""

import io
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from outselect_py import load_detector
from outselect_py.cli import choosing
from outselect_py.cli.main import main
from outselect_py.tables import delimited, read_batches, read_cells, reading


def run(*words):
    return main([str(word) for word in words])


def visits(n, seed):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D")
    return pd.DataFrame(
        {
            "id": [f"v{seed}-{number}" for number in range(n)],
            "seen": days.strftime("%d/%m/%Y"),
            "weight": rng.normal(70, 8, n).round(1),
            "pulse": rng.normal(72, 6, n).round().astype(int),
            "ward": rng.choice(["east", "west"], n),
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    visits(1_000, 0).to_csv(folder / "history.csv", index=False)
    assert run("fit", folder / "history.csv", "--clean", "-o", folder / "model.npz") == 0
    return folder / "model.npz"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch, orders):
    monkeypatch.chdir(tmp_path)
    orders.to_csv("orders.csv", index=False)


@pytest.fixture
def press(monkeypatch):
    def review(keys, *more):
        monkeypatch.setattr(sys, "stdin", io.StringIO(keys))
        assert run("review", "orders.csv", "--answers", "answers.csv", *more) == 0
        return pd.read_csv("answers.csv", dtype={"id": str, "answer": str}).fillna({"answer": ""})

    return review


def test_one_row_is_scored_with_the_historys_date_order(model, capsys):
    row = visits(1, 1).assign(seen="02/03/2024", weight=700.0)
    row.to_csv("new.csv", index=False)
    assert run("score", "new.csv", "--model", model, "-o", "out.csv", "--explain") == 0
    out = pd.read_csv("out.csv")
    expected = load_detector(model).decision_function(row.assign(seen=pd.Timestamp("2024-03-02")))
    assert_allclose(out["score"], expected, rtol=1e-6)
    assert out["outlier_reason"][0].startswith("weight is 700") and out["p_value"][0] < 0.01


def test_a_batch_saved_another_way_gives_the_same_scores(model):
    batch = visits(60, 1)
    batch.to_csv("plain.csv", index=False)
    other = batch.assign(seen=pd.to_datetime(batch["seen"], dayfirst=True).dt.strftime("%m/%d/%Y"))
    other.rename(columns=str.upper).iloc[:, ::-1].to_csv(
        "other.csv", index=False, sep=";", decimal=","
    )
    for name in ("plain", "other"):
        assert run("score", f"{name}.csv", "--model", model, "-o", f"{name}-out.csv") == 0
    assert_allclose(*(pd.read_csv(f"{name}-out.csv")["score"] for name in ("plain", "other")))


@pytest.mark.parametrize(
    ("edit", "statuses"),
    [
        (lambda b: b[:3], [0, 0, 0]),
        (lambda b: b[:1].assign(weight=700), [0, 3, 0]),
        (lambda b: b.assign(pulse=None), [0, 3, 4]),
    ],
)
def test_the_exit_status_tells_a_scheduler(model, edit, statuses, capsys):
    edit(visits(100, 1)).to_csv("new.csv", index=False)
    for asked, status in zip(
        ([], ["--fail-on=flags"], ["--fail-on=change"]), statuses, strict=True
    ):
        assert run("score", "new.csv", "--model", model, "-o", f"{status}.csv", *asked) == status
        assert len(pd.read_csv(f"{status}.csv"))
    assert ("pulse is missing in 100%" in capsys.readouterr().out) == (statuses[-1] == 4)


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: lines,
        lambda lines: ["Ward report", "", *lines, "", "Source: the ward"],
        lambda lines: [*lines[:400], lines[0], *lines[400:]],
        lambda lines: [
            *lines[:300],
            '"two\nlines",01/02/2024,70,70,east',
            "",
            ",,,,",
            *lines[300:],
            ",,,,",
        ],
    ],
    ids=["plain", "title and footer", "repeated header", "breaks and blanks"],
)
def test_a_streamed_csv_gives_the_whole_files_result(model, edit, monkeypatch, tmp_path):
    lines = visits(600, 1).to_csv(index=False).splitlines()
    (tmp_path / "new.csv").write_text("\n".join(edit(lines)) + "\n")
    whole = read_cells("new.csv")
    assert run("score", "new.csv", "--model", model, "-o", "whole.csv", "--explain") == 0
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1_500)
    monkeypatch.setattr(delimited, "_CAREFUL_ROWS", 50)
    monkeypatch.setattr(reading, "BATCH_CELLS", 400)
    batches = list(read_batches("new.csv"))
    assert len(batches) > 4 and max(map(len, batches)) < 150
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), whole)
    assert run("score", "new.csv", "--model", model, "-o", "streamed.csv", "--explain") == 0
    pd.testing.assert_frame_equal(pd.read_csv("streamed.csv"), pd.read_csv("whole.csv"), atol=1e-4)


def test_all_of_a_streamed_history_counts(monkeypatch):
    monkeypatch.setattr(choosing, "STREAMED_ABOVE_ROWS", 500)
    history = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)), columns=["a", "b"])
    history[20_000:20_008] = history[20_000:20_008] / 10 + 15
    history.to_parquet("history.parquet")
    assert run("fit", "history.parquet", "--clean", "-o", "model.npz") == 0
    assert load_detector("model.npz").predict(np.array([[15, 15], [15, -15]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["score", "orders.csv", "-o", "o.csv", "--model", "m.npz", "--clean"], "outselect fit"),
        (["score", "orders.csv", "-o", "o.csv", "--model", "orders.csv"], "not a saved detector"),
        (["score", "orders.csv", "-o", "o.csv", "--fail-on", "change"], "needs --model"),
        (["fit", "orders.csv", "-o", "orders.csv"], ".npz"),
        (["fit", "orders.csv", "-o", "m.npz", "--clean", "--false-alarm-rate=.001"], "999 rows"),
        (["fit", "orders.csv", "-o", "m.npz", "--answers", "none.csv"], "no answers file"),
        (["review", "orders.csv", "--answers", "orders.csv"], "column `row`"),
    ],
)
def test_mistakes_are_named(words, message, capsys):
    assert run(*words) == 1
    assert message in capsys.readouterr().err


def test_keys_answer_skip_and_undo_and_a_second_run_goes_on(press, capsys):
    first = press("yxnsnuYq")
    assert first["answer"].tolist() == ["yes", "no", "skip", "yes"] and first["row"][0] == 7
    assert first["id"][0] == "00007" and "price is 900" in capsys.readouterr().out
    second = press("un n")
    assert second["answer"].tolist() == ["yes", "no", "skip", "no", "no"]
    assert second["row"].is_unique and second["row"][:4].tolist() == first["row"].tolist()


def test_answers_filled_in_a_spreadsheet_reach_every_command(press, capsys):
    listed = press("", "--list", 6)
    assert len(listed) == 6 and not listed["answer"].any()
    filled = listed.assign(answer=["No", " YES", "", "TRUE", "0", "skip"], note="mine")
    filled.rename(columns=str.title)[::-1].to_csv(
        "answers.csv", index=False, sep=";", encoding="utf-8-sig"
    )
    assert run("recommend", "orders.csv", "--answers", "answers.csv", "--report", "r.html") == 0
    assert "2 known outliers" in capsys.readouterr().out
    assert run("score", "orders.csv", "--answers", "answers.csv", "-o", "out.csv") == 0
    flags = pd.read_csv("out.csv")["flag"][listed["row"]].tolist()
    assert [flags[n] for n in (0, 1, 3, 4)] == [0, 1, 1, 0]
    assert run("fit", "orders.csv", "--answers", "answers.csv", "-o", "model.npz") == 0
    assert load_detector("model.npz").predict("orders.csv")[listed["row"]].tolist() == flags
    assert (press("y")["Note"][:6] == "mine").all()


@pytest.mark.parametrize("command", ["recommend", "score -o o.csv", "fit -o m.npz", "review"])
def test_answers_are_refused_once_their_rows_have_changed(press, orders, command, capsys):
    press("yn")
    words = [*command.split(), "orders.csv", "--answers", "answers.csv"]
    edited = orders.assign(price=orders["price"].mask(orders.index == 7, 90))
    for table in (edited, orders[::-1], orders[1:]):
        table.to_csv("orders.csv", index=False)
        assert run(*words) == 1
        assert "answers.csv" in capsys.readouterr().err
    longer = pd.concat([orders, orders[:3]]).iloc[:, ::-1]
    longer.to_csv("orders.csv", index=False, sep=";", decimal=",")
    assert run(*words) == 0


def test_a_saved_models_false_alarm_is_silenced_from_the_command_line(model, monkeypatch):
    for seed in (1, 2):
        batch = visits(50, seed)
        batch.loc[9, "pulse"] = 160 + seed
        batch.to_csv(f"day{seed}.csv", index=False)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n"))
    assert run("review", "day1.csv", "--model", model, "--answers", "a.csv", "-o", "quiet.npz") == 0
    assert [load_detector(path).predict("day2.csv")[9] for path in (model, "quiet.npz")] == [1, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal_one_key_is_enough_and_a_kill_loses_nothing():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "outselect_py", "review", "orders.csv", "--answers", "a.csv"]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    for n_prompts, key in ((1, b"\x1b[A"), (1, b"y"), (2, b"n"), (3, b"")):
        while screen.count(b"[q]uit") < n_prompts:
            screen += os.read(ours, 4_096)
        os.write(ours, key)
    process.send_signal(signal.SIGKILL)
    process.wait()
    os.close(ours)
    assert pd.read_csv("a.csv")["answer"].tolist() == ["yes", "no"]
