import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from outselect_py.cli.main import main
from outselect_py.detectors.cells.judge import JUDGES, CellJudge
from outselect_py.detectors.network import save_networks
from outselect_py.research import derive_error_tasks, load_metadataset
from outselect_py.research.generated import generate_table
from outselect_py.research.judges import lessons_from, train_judges
from outselect_py.research.planting import KINDS, plant_errors
from outselect_py.tables import encode


def test_exactly_the_listed_cells_change(orders):
    days = pd.to_timedelta(np.random.default_rng(0).integers(400, size=200), "D")
    frame = orders.drop(columns="id").assign(day=pd.Timestamp("2024-01-01") + days)
    kinds = set()
    for seed in range(60):
        X, cells = plant_errors(encode(frame), np.random.default_rng(seed))
        changed = ((frame != X) & frame.notna()).stack()
        assert set(changed.index[changed]) == set(zip(cells["row"], cells["column"], strict=True))
        kinds |= set(cells["kind"])
    assert kinds == set(KINDS)


def test_error_tasks_repeat_with_the_seed(orders):
    first, again = (list(derive_error_tasks(orders, name="o", count=4)) for _ in range(2))
    assert [task.X.equals(other.X) for task, other in zip(first, again, strict=True)] == [
        True
    ] * len(first)
    assert len({task.is_outlier.tobytes() for task in first}) > 1
    assert all(task.kind == "errors" and 0 < task.is_outlier.mean() < 0.1 for task in first)


def test_unlabelled_tables_train_a_selector_for_errors(tmp_path, capsys):
    for seed in range(4):
        table = generate_table(np.random.default_rng(seed), 4).head(300)
        table.to_parquet(tmp_path / f"{seed}.parquet")
    study, chosen = str(tmp_path / "study"), ["--candidates", "Gaps on cells", "--jobs", "1"]
    assert main(["measure", str(tmp_path), "--plant", "2", "-o", study, *chosen]) == 0
    assert set(load_metadataset(study).tasks["kind"]) == {"errors"}
    assert main(["train", study, "--looking-for", "errors", "-o", f"{study}.npz"]) == 0
    assert main(["train", study, "--looking-for", "groups", "-o", f"{study}.npz"]) == 1
    assert "No task here is about groups" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_judges_learn_from_a_few_tables(tmp_path, planted):
    tables = [generate_table(np.random.default_rng(seed), 4).head(400) for seed in range(25)]
    lessons = [e for n, X in enumerate(tables) for e in lessons_from(X, str(n), str(n), 2)]
    save_networks(train_judges(lessons, n_jobs=1), tmp_path / "mine.npz")
    for judge in JUDGES:
        scores = CellJudge(judge, tmp_path / "mine.npz").fit(planted[0]).decision_scores_
        assert roc_auc_score(planted[1], scores) > 0.9
