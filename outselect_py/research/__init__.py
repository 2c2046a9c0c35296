"""The workbench: tasks, feature and performance tables, training, evaluation and analyses."""

from outselect_py.detectors import candidate_names, register_detector
from outselect_py.research.evaluation import Evaluation, ablation, cross_validate
from outselect_py.research.exports import export_aslib, export_matilda
from outselect_py.research.feature_tables import feature_table
from outselect_py.research.forests import GoodnessForests
from outselect_py.research.metadataset import (
    MetaDataset,
    as_metadataset,
    build_metadataset,
    load_metadataset,
)
from outselect_py.research.performance import performance_table
from outselect_py.research.planting import derive_error_tasks
from outselect_py.research.published import load_original_study
from outselect_py.research.results import FailedWorkWarning, load_results, save_results
from outselect_py.research.tasks import Task, derive_tasks
from outselect_py.research.training import train_selector
from outselect_py.selector import Selector

__all__ = [
    "Evaluation",
    "FailedWorkWarning",
    "GoodnessForests",
    "MetaDataset",
    "Selector",
    "Task",
    "ablation",
    "as_metadataset",
    "build_metadataset",
    "candidate_names",
    "cross_validate",
    "derive_error_tasks",
    "derive_tasks",
    "export_aslib",
    "export_matilda",
    "feature_table",
    "load_metadataset",
    "load_original_study",
    "load_results",
    "performance_table",
    "register_detector",
    "save_results",
    "train_selector",
]
