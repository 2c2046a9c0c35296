"""A meta-dataset: tasks, their label-free features, and every candidate's performance."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import BASELINE, as_candidates, candidate_names
from outselect_py.detectors.sample import Sample
from outselect_py.detectors.threshold import check_looking_for
from outselect_py.features import catalogue
from outselect_py.research.feature_tables import own_steps
from outselect_py.research.outside import (
    Families,
    Frame,
    as_families,
    as_features,
    as_performance,
    families_within,
    keyed,
)
from outselect_py.research.performance import (
    LABELS,
    Measurements,
    performance_steps,
    seeded_runners,
)
from outselect_py.research.results import KEYS, error_key, warn_of
from outselect_py.research.runner import OpenTable, Step, versions
from outselect_py.research.sources import Tables, as_sources, with_families
from outselect_py.research.store import StepResult
from outselect_py.selector.description import describe_sample, descriptors
from outselect_py.selector.own import Functions, Own, as_functions, own_features
from outselect_py.tables import atomic_path

FORMAT = 1
FEATURES = "features"
STORED_METRICS = ["roc_auc", "average_precision", "precision_at_n"]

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
    definition: str | None = None
    """Of features computed on whole tables, as `feature_table` does. None if on a sample."""
    own: Own = field(default_factory=Own)

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.performance.columns if name != "seconds"]

    @property
    def default_metric(self) -> str:
        return "roc_auc" if "roc_auc" in self.metrics else self.metrics[0]

    def with_features(self, columns: Frame | pd.Series) -> "MetaDataset":
        """With more features, matched by the tables' names. They replace any of the same name."""
        added = as_features(columns, self.tasks.index)
        kept = self.features.drop(columns=added.columns, errors="ignore")
        return replace(self, features=pd.concat([kept, added], axis=1))

    def by_candidate(self, metric: str = "roc_auc") -> pd.DataFrame:
        """One metric, or `seconds`, with a row per task and a column per candidate."""
        if metric not in self.performance:
            raise ValueError(f"There is no metric {metric!r}. Use one of {self.metrics}.")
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
            "definition": self.definition,
            "own": list(self.own.candidates),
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
            f"{len(self.performance.index.unique('candidate'))} candidates>"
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
        about.get("definition"),
        Own(dict.fromkeys(about.get("own", ()))),
    )


def as_metadataset(
    performance: MetaDataset | Frame,
    features: Frame | None = None,
    *,
    families: Families = None,
    metric: str | None = None,
    definition: str | None = None,
) -> MetaDataset:
    """Line up results from anywhere, by the tables' names. Each part is a frame or a file.

    Parameters
    ----------
    performance : a `performance_table`; or the columns `table`, `candidate`, perhaps `seed`, and
        one per metric; or a row per table and a column per candidate. Any names will do. Higher is
        better, and seeds are averaged.
    features : a row per table and a column per feature. They replace a meta-dataset's own.
    families : a mapping, a function of the table's name, or the columns `table` and `family`.
        The default is a column `family` of either table.
    metric : what the values are, if there is a column per candidate. The default is "roc_auc".
    definition : of any features with outselect's names. The default is what `feature_table`
        recorded, or else "documented".
    """
    given = [] if features is None else [features := keyed(features)]
    if isinstance(performance, MetaDataset):
        data = performance
    else:
        given.insert(0, keyed(performance))
        results = as_performance(given[0], metric or "roc_auc")
        names = results.index.unique("table")
        tasks = pd.DataFrame({"family": names, "kind": "native"}, names)
        tasks[["n_rows", "n_columns", "outlier_rate"]] = np.nan
        data = MetaDataset(tasks, tasks[[]], results, results.attrs.get("versions", {}), 0)
    if (families := families_within(*given) if families is None else families) is not None:
        data = replace(
            data, tasks=data.tasks.assign(family=as_families(families, data.tasks.index))
        )
    if features is None:
        return data
    found = as_features(features, data.tasks.index)
    is_of_samples = found.columns.isin(descriptors().index.difference(catalogue().index)).any()
    made = found.attrs.get("definition", None if is_of_samples else "documented")
    seed = found.attrs.get("seed", data.seed)
    return replace(data, features=found, definition=definition or made, seed=seed)


def build_metadataset(
    tables: Tables,
    candidates: Any = None,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    families: Families = None,
    clean: bool = False,
    features: Functions = None,
    metrics: Functions = None,
    seeds: int | Iterable[int] = 1,
    **running: Any,
) -> MetaDataset:
    """Describe labelled tables and measure candidates on them, ready to train a selector.

    `candidates` defaults to all, and always gains Isolation Forest, the yardstick. `families` puts
    tables that share their data together, as in `as_metadataset`. `features` are as in
    `feature_table`, but get no labels. The rest is as in `performance_table`, averaged over seeds.
    """
    sources = with_families(as_sources(tables, label, ignore=ignore), families)
    chosen = as_candidates(candidate_names(clean=clean) if candidates is None else candidates)
    chosen = list({c.name: c for c in as_candidates([BASELINE, *chosen])}.values())
    runners, functions = seeded_runners(seeds, running), as_functions(features)
    measured, tasks, described = Measurements(chosen, metrics, runners), {}, {}
    steps = performance_steps(chosen, clean)
    describing = {FEATURES: Step(_describe_history if clean else _describe)}
    describing |= own_steps(functions, _own_of_history if clean else _own)
    seed = runners[0].random_state
    for source, outcomes in runners[0].run(sources, steps | describing):
        measured.add(source.name, seed, outcomes)
        labels, parts = outcomes[LABELS], [outcomes[name] for name in describing]
        if isinstance(labels, str):
            continue
        if failures := [part for part in parts if isinstance(part, str)]:
            measured.causes[error_key(source.name, FEATURES)] = failures[0]
            continue
        described[source.name] = {
            name: value
            for p in parts
            if isinstance(p, StepResult)
            for name, value in p.info.items()
        }
        tasks[source.name] = {
            "family": source.family,
            "kind": source.kind,
            **labels.info,
            "outlier_rate": labels.scores.mean(dtype=float),
        }
    if not tasks:
        name, cause = next(iter(measured.causes.items()))
        raise ValueError(f"No table could be measured. {name}: {cause}")
    sources = [source for source in sources if source.name in tasks]
    for runner in runners[1:]:
        for source, outcomes in runner.run(sources, steps):
            measured.add(source.name, runner.random_state, outcomes)
    warn_of(measured.causes)
    index = pd.Index([source.name for source in sources], name="table")
    performance = measured.table(list(index))[[*STORED_METRICS, *measured.metrics, "seconds"]]
    # Digits past these are noise, and would only make the files larger.
    digits = dict.fromkeys([*STORED_METRICS, "seconds"], 4)
    performance = performance.groupby(level=list(KEYS), sort=False).mean().round(digits)
    performance.attrs = {}
    objects = {c.name: c for c in chosen if c.label or (c.is_custom and Own().find(c.name) != c)}
    return MetaDataset(
        pd.DataFrame([tasks[name] for name in index], index),
        pd.DataFrame([described[name] for name in index], index, dtype=np.float32),
        performance,
        versions(),
        seed,
        clean,
        own=Own(objects, functions),
    )


def _own(opened: OpenTable, functions: dict[str, Any]) -> StepResult:
    return StepResult(own_features(functions, opened.loaded[0].values))


def _own_of_history(opened: OpenTable, functions: dict[str, Any]) -> StepResult:
    return StepResult(own_features(functions, opened.split[0].values))


def _describe(opened: OpenTable) -> StepResult:
    return StepResult(describe_sample(opened.sample).to_dict())


def _describe_history(opened: OpenTable) -> StepResult:
    return StepResult(describe_sample(Sample(opened.split[0], opened.seed)).to_dict())
