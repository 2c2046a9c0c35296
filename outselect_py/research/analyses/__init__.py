"""outselect's analyses, over any feature and performance tables. They return data, not plots."""

from outselect_py.research.analyses.agreement import metric_correlations
from outselect_py.research.analyses.clusters import DetectorClusters, cluster_detectors
from outselect_py.research.analyses.difficulty import table_difficulty
from outselect_py.research.analyses.mixed import MixedModel
from outselect_py.research.analyses.ranks import RankTest, rank_test
from outselect_py.research.analyses.scaling import (
    ScalingSensitivity,
    compare_scalings,
    scaling_sensitivity,
)
from outselect_py.research.analyses.scaling_forests import ScalingForests, SensitivityForests
from outselect_py.research.analyses.space import InstanceSpace, instance_space
from outselect_py.research.analyses.study import Study, as_study

__all__ = [
    "DetectorClusters",
    "InstanceSpace",
    "MixedModel",
    "RankTest",
    "ScalingForests",
    "ScalingSensitivity",
    "SensitivityForests",
    "Study",
    "as_study",
    "cluster_detectors",
    "compare_scalings",
    "instance_space",
    "metric_correlations",
    "rank_test",
    "scaling_sensitivity",
    "table_difficulty",
]
