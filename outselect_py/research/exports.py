"""A study as an ASlib scenario, and as the metadata of MATILDA's instance space analysis."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from outselect_py.research.metadataset import MetaDataset
from outselect_py.research.training import family_folds, worst_for_missing
from outselect_py.selector.description import feature_groups
from outselect_py.tables import atomic_path, check_destination, write_table

ASLIB_NAME_LENGTH = 15
MATLAB_NAME_LENGTH = 55  # of 63, beside the prefix
FOLDS = 10
_RUN_STATUS = "{ok, timeout, memout, not_applicable, crash, other}"
_FEATURE_STATUS = "{ok, timeout, memout, presolved, crash, other}"
_UNLIMITED = [
    f"{what}_cutoff_{limit}"
    for what in ("algorithm", "features", "algorithm_features")
    for limit in ("time", "memory")
]
_README = """\
Unsupervised outlier detection: {n_tables} tables in {n_families} families, and {n_candidates} \
detectors.
Exported by outselect-py. Library versions, if known: {versions}.

Performance is {metric}, and higher is better. Repeated seeds are averaged.
A detector that has no result on a table has the runstatus other, and that table's worst value.
A feature that is undefined or infinite on a table is missing, and its step has the status other.
Tables of one family share their data, so cv.arff keeps each family in one fold.
names.csv gives the original of every name.
"""


def export_aslib(data: MetaDataset, folder: str | Path, *, metric: str | None = None) -> None:
    """Write a scenario that is named after `folder`. `metric` defaults to ROC AUC."""
    folder, metric = Path(folder).expanduser(), metric or data.default_metric
    performance, features = _measured(data, metric)
    scenario, tasks = _plain_names([folder.resolve().name])[0], data.tasks.loc[performance.index]
    if folder.is_file() or (any(folder.glob("*")) and not _is_our_scenario(folder)):
        raise ValueError(f"{folder} holds something else. Choose a new or empty folder.")
    originals = {
        "table": tasks.index,
        "candidate": performance.columns,
        "feature": features.columns,
    }
    names = {
        kind: pd.Series(
            _plain_names(given, ASLIB_NAME_LENGTH if kind == "candidate" else 200), given
        )
        for kind, given in originals.items()
    }
    steps = {step: names["feature"][own].tolist() for step, own in _steps(features).items()}
    features = features.set_axis(names["feature"].to_numpy(), axis=1)
    measure = _plain_names([metric])[0]
    description = {
        "scenario_id": scenario,
        "performance_measures": [measure],
        "maximize": [True],
        "performance_type": ["solution_quality"],
        **dict.fromkeys(_UNLIMITED, "?"),
        "number_of_feature_steps": len(steps),
        "feature_steps": {step: {"provides": provided} for step, provided in steps.items()},
        "default_steps": list(steps),
        "features_deterministic": features.columns.tolist(),
        "features_stochastic": [],
        "algorithm_features_deterministic": [],
        "algorithm_features_stochastic": [],
        "metainfo_algorithms": {
            name: {"configuration": given, "deterministic": False}
            for given, name in names["candidate"].items()
        },
    }
    keys = pd.DataFrame({"instance_id": names["table"], "repetition": 1})
    runs = keys.iloc[np.arange(len(keys)).repeat(performance.shape[1])].assign(
        algorithm=np.tile(names["candidate"], len(keys)),
        **{measure: worst_for_missing(performance).ravel()},
        runstatus=np.where(performance.isna(), "other", "ok").ravel(),
    )
    status = {step: np.where(features[own[0]].isna(), "other", "ok") for step, own in steps.items()}
    files = {
        "readme.txt": _README.format(
            n_tables=len(keys),
            n_families=tasks["family"].nunique(),
            n_candidates=performance.shape[1],
            versions=data.versions or "?",
            metric=measure,
        ),
        "description.txt": yaml.safe_dump(description, sort_keys=False),
    }
    relations = {
        "algorithm_runs": (runs, _RUN_STATUS),
        "feature_values": (keys.join(features), ""),
        "feature_runstatus": (keys.join(pd.DataFrame(status, keys.index)), _FEATURE_STATUS),
        "cv": (keys.assign(fold=family_folds(tasks, FOLDS, data.seed) + 1), ""),
    }
    for name, (frame, levels) in relations.items():
        files[f"{name}.arff"] = _arff(f"{name.upper()}_{scenario}", frame, levels)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with atomic_path(folder / name) as draft:
            draft.write_text(text, "ascii")
    listed = pd.concat(names, names=["kind", "original"]).rename("name").reset_index()
    write_table(listed, folder / "names.csv")


def export_matilda(data: MetaDataset, path: str | Path, *, metric: str | None = None) -> None:
    """Write `metadata.csv`: a row per table, with its family as `source`."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".csv":
        raise ValueError(f"MATILDA reads a CSV file. Name it metadata.csv, and not {path.name}.")
    check_destination(path)
    performance, features = _measured(data, metric or data.default_metric)
    if (features := features.loc[:, features.nunique() > 1]).shape[1] < 3:
        raise ValueError(f"MATILDA needs 3 features that vary, and {features.shape[1]} do.")
    codes, families = pd.factorize(data.tasks["family"][performance.index])
    parts = [
        frame.set_axis(_plain_names(frame.columns, MATLAB_NAME_LENGTH), axis=1).add_prefix(prefix)
        for prefix, frame in (("feature_", features), ("algo_", performance))
    ]
    keys = {
        "instances": _plain_names(performance.index),
        "source": np.array(_plain_names(families))[codes],
    }
    with atomic_path(path) as draft:  # MATLAB takes a column with NA for text
        table = pd.DataFrame(keys, performance.index).join(parts)
        table.to_csv(draft, index=False, na_rep="NaN")


def _measured(data: MetaDataset, metric: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables that have a result and a feature, and the columns that have a value."""
    performance = data.by_candidate(metric).dropna(how="all")
    features = data.features.reindex(performance.index).replace([np.inf, -np.inf], np.nan)
    if (features := features.dropna(how="all").dropna(how="all", axis=1)).empty:
        raise ValueError("An export needs features beside the performances. Give a feature table.")
    return performance.loc[features.index].dropna(how="all", axis=1), features


def _steps(features: pd.DataFrame) -> dict[str, list[str]]:
    """In ASlib a step's features are missing together, so a group splits by its gaps."""
    steps: dict[tuple[str, bytes], list[str]] = {}
    for name, group in feature_groups(features.columns).items():
        steps.setdefault((group, features[name].isna().to_numpy().tobytes()), []).append(str(name))
    return dict(zip(_plain_names(group for group, _ in steps), steps.values(), strict=True))


def _plain_names(names: Iterable[str], length: int = 200) -> list[str]:
    """Distinct names that need no quotes in ARFF, R or MATLAB."""
    taken, found = {"instance_id", "repetition", "algorithm", "runstatus"}, []
    for name in names:
        text = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", text.replace("%", "p").replace(" on ", " ")))
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        plain, number = stem[:length].rstrip("_"), 1
        while plain.lower() in taken:
            suffix = f"_{(number := number + 1)}"
            plain = stem[: length - len(suffix)].rstrip("_") + suffix
        taken.add(plain.lower())
        found.append(plain)
    return found


def _arff(relation: str, frame: pd.DataFrame, levels: str) -> str:
    kinds = {name: "NUMERIC" if frame[name].dtype.kind in "if" else levels for name in frame}
    kinds |= {name: "STRING" for name in ("instance_id", "algorithm") if name in kinds}
    header = "".join(f"@ATTRIBUTE {name} {kind}\n" for name, kind in kinds.items())
    rows = frame.to_csv(header=False, index=False, na_rep="?", lineterminator="\n")
    return f"@RELATION {relation}\n\n{header}\n@DATA\n{rows}"


def _is_our_scenario(folder: Path) -> bool:
    readme = folder / "readme.txt"
    return readme.is_file() and b"Exported by outselect-py" in readme.read_bytes()
