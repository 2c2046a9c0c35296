"""A meta-dataset: tasks, their label-free features, and every candidate's performance."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import BASELINE, as_candidates, candidate_names
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.threshold import check_looking_for
from outselect_py.research.performance import LABELS, TIME_LIMIT, Measurements, performance_steps
from outselect_py.research.results import KEYS, error_key, warn_of
from outselect_py.research.runner import Runner, Step, Subject, versions
from outselect_py.research.sources import Tables, as_sources, with_families
from outselect_py.research.store import Result
from outselect_py.selector.description import describe_sample
from outselect_py.tables import atomic_path

FORMAT = 1
FEATURES = "features"
STORED_METRICS = ["roc_auc", "average_precision", "precision_at_n", "seconds"]

_PARTS = ("tasks", "features", "performance")
_PACKAGED = Path(__file__).with_name("meta-dataset")  # where a wheel has it
_IN_CHECKOUT = Path(__file__).parents[2] / "data" / "meta-dataset"


@dataclass(frozen=True, eq=False, repr=False)
class MetaDataset:
    tasks: pd.DataFrame
    """One row per task: `family`, `kind`, `n_rows`, `n_columns` and `outlier_rate`."""
    features: pd.DataFrame
    """One row per task: outselect's label-free features, and the landmarks."""
    performance: pd.DataFrame
    """One row per task and candidate. NaN where the candidate cannot run."""
    versions: dict[str, str]
    seed: int
    clean: bool = False
    """Whether the candidates were fitted on normal rows alone, and scored other rows."""

    def by_candidate(self, metric: str = "roc_auc") -> pd.DataFrame:
        """One metric, or `seconds`, with a row per task and a column per candidate."""
        if metric not in self.performance:
            raise ValueError(f"There is no metric {metric!r}. Use one of {STORED_METRICS}.")
        names = self.performance.index.unique("candidate")
        return self.performance[metric].unstack().reindex(index=self.tasks.index, columns=names)

    def subset(self, tasks: Any) -> "MetaDataset":
        """The tasks chosen by a mask or by name."""
        kept = self.tasks.loc[tasks]
        performance = self.performance[self.performance.index.isin(kept.index, level="table")]
        features = self.features.loc[kept.index]
        return replace(self, tasks=kept, features=features, performance=performance)

    def for_finding(self, looking_for: str) -> "MetaDataset":
        """The tasks with planted errors, the others, or all."""
        check_looking_for(looking_for)
        is_kept = (self.tasks["kind"] == "errors") == (looking_for == "errors")
        if looking_for != "anything" and not is_kept.any():
            raise ValueError(
                f"No task here is about {looking_for}. Measure some, or look for anything."
            )
        return self if looking_for == "anything" else self.subset(is_kept)

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        check_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        # First, as it marks the folder as ours: a save that was cut short can be repeated.
        about = {
            "format": FORMAT,
            "seed": self.seed,
            "clean": self.clean,
            "versions": self.versions,
        }
        with atomic_path(folder / "about.json") as draft:
            draft.write_text(json.dumps(about, indent=2) + "\n")
        for name in _PARTS:
            frame = getattr(self, name).reset_index()
            with atomic_path(folder / f"{name}.parquet") as draft:
                frame.to_parquet(draft, index=False, compression="zstd", compression_level=15)

    def __repr__(self) -> str:
        return (
            f"<MetaDataset of {len(self.tasks):,} tasks in {self.tasks['family'].nunique()} "
            f"families, {self.features.shape[1]} features and "
            f"{len(self.performance) // max(1, len(self.tasks))} candidates>"
        )


def check_folder(folder: Path) -> None:
    """Refuse a place where saving would fail, or would replace files that are not ours."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file. A meta-dataset needs the name of a folder.")
    taken = [path for name in _PARTS if (path := folder / f"{name}.parquet").exists()]
    if taken and not (folder / "about.json").exists():
        raise ValueError(f"Saving here would replace {taken[0]}. Choose another folder.")


def load_metadataset(folder: str | Path | None = None, *, clean: bool = False) -> MetaDataset:
    """Read a saved meta-dataset. By default, the one that the shipped selectors were trained on.

    With `clean` it must be one of clean histories.
    """
    shipped = _PACKAGED if _PACKAGED.is_dir() else _IN_CHECKOUT
    folder = Path(folder or (shipped / "clean" if clean else shipped))
    if not (folder / "about.json").is_file():
        raise FileNotFoundError(f"{folder} is not a saved meta-dataset: it has no about.json.")
    about = json.loads((folder / "about.json").read_text())
    if about["format"] > FORMAT:
        raise ValueError(f"{folder} has a newer format than {FORMAT}. Upgrade outselect-py.")
    if clean and not about.get("clean"):
        raise ValueError(f"{folder} was not measured on clean histories. Measure with --clean.")
    return MetaDataset(
        pd.read_parquet(folder / "tasks.parquet").set_index("table"),
        pd.read_parquet(folder / "features.parquet").set_index("table"),
        pd.read_parquet(folder / "performance.parquet").set_index(list(KEYS)),
        about["versions"],
        about["seed"],
        about.get("clean", False),
    )


def build_metadataset(
    tables: Tables,
    candidates: Iterable[str] | None = None,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    families: Mapping[str, str] | None = None,
    clean: bool = False,
    **running: Any,
) -> MetaDataset:
    """Describe labelled tables and measure candidates on them, ready to train a selector.

    `candidates` defaults to all, and always gains Isolation Forest, the yardstick. `families` maps
    the names of tables that share their data to one family. The rest is as in `performance_table`.
    """
    sources = with_families(as_sources(tables, label, ignore=ignore), families or {})
    chosen = as_candidates(candidate_names(clean=clean) if candidates is None else candidates)
    chosen = as_candidates([BASELINE, *(candidate.name for candidate in chosen)])
    runner = Runner(**{"time_limit": TIME_LIMIT, **running})
    measured, tasks, features = Measurements(chosen), {}, {}
    steps = {
        **performance_steps(chosen, clean),
        FEATURES: Step(_describe_history if clean else _describe),
    }
    for source, outcomes in runner.run(sources, steps):
        measured.add(source.name, outcomes)
        labels, described = outcomes[LABELS], outcomes[FEATURES]
        if isinstance(labels, str):
            continue
        if isinstance(described, str):
            measured.causes[error_key(source.name, FEATURES)] = described
            continue
        features[source.name] = described.info
        tasks[source.name] = {
            "family": source.family,
            "kind": source.kind,
            **labels.info,
            "outlier_rate": labels.scores.mean(dtype=float),
        }
    if not tasks:
        name, cause = next(iter(measured.causes.items()))
        raise ValueError(f"No table could be measured. {name}: {cause}")
    warn_of(measured.causes)
    index = pd.Index([source.name for source in sources if source.name in tasks], name="table")
    # Digits past these are noise, and would only make the files larger.
    performance = measured.table(list(index), runner.random_state)[STORED_METRICS].round(4)
    performance.attrs = {}
    return MetaDataset(
        pd.DataFrame([tasks[name] for name in index], index),
        pd.DataFrame([features[name] for name in index], index, dtype=np.float32),
        performance,
        versions(),
        runner.random_state,
        clean,
    )


def _describe(subject: Subject) -> Result:
    return Result(describe_sample(subject.sample).to_dict())


def _describe_history(subject: Subject) -> Result:
    return Result(describe_sample(Sample(subject.split[0], subject.seed)).to_dict())
