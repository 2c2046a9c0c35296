"""The file of a fitted detector. A change to `SCHEMA` needs a new version and a migration."""

from pathlib import Path
from typing import Any

from odm.archive import ArchiveFormat
from outselect_py import scalings
from outselect_py.detectors import formulas, local
from outselect_py.detectors.answers import Answers
from outselect_py.detectors.cells import facets, gaps, hearing, judge, linear, peers, reference
from outselect_py.detectors.ensemble import Ensemble, FittedMember
from outselect_py.detectors.faults import Faults
from outselect_py.detectors.forest import Forest
from outselect_py.detectors.guide import guide, learners, space
from outselect_py.detectors.knn import KNN
from outselect_py.detectors.mixing import Mix
from outselect_py.detectors.nearest import Nearest, Neighbourhood, Sparsity
from outselect_py.detectors.network import Network
from outselect_py.detectors.normal_rows import Group, NormalRows
from outselect_py.detectors.profiles import Rarity, Zeros
from outselect_py.detectors.sample import StandIns
from outselect_py.detectors.self_trained import Contrast, Kinship
from outselect_py.detectors.storing import Packer, Schema, Unpacker
from outselect_py.detectors.survey import Survey
from outselect_py.detectors.threshold import Threshold
from outselect_py.detectors.watch import Precedents, Watch
from outselect_py.tables import Encoder, Note, Table, check_destination, kinds
from outselect_py.tables.categories import Categories
from outselect_py.tables.gaps import Ranges
from outselect_py.tables.periods import Period
from outselect_py.tables.table import Column

FORMAT = ArchiveFormat("outselect-detector", 1, "saved detector", "Fit and save it again.")

_MODEL = (
    "ensemble faults normal_rows background background_scores cut threshold guide answers space"
)
_LOCAL = "k_ rows_ radii_"
SCHEMA: Schema = {
    # The table
    "encoder": (Encoder, "names has_names columns ranges in_view"),
    "column": (Column, "name position coder role period"),
    "numbers": (kinds.Numbers, "markers decimal units"),
    "dates": (kinds.Dates, "markers day_first first_year"),
    "durations": (kinds.Durations, "markers"),
    "categories": (Categories, "levels counts n_missing"),
    "period": (Period, "first last earliest latest strays"),
    "ranges": (Ranges, "low middle high"),
    "table": (Table, "encoder grid positions cells unreadable"),
    "note": (Note, "column treatment"),
    # The model
    "survey": (Survey, f"{_MODEL} standardise typical_row mix flags_groups spares_groups"),
    "watch": (Watch, f"{_MODEL} standardise precedents rate background_faults floors calibration"),
    "precedents": (Precedents, "view steps rows origin scores"),
    "mix": (Mix, "is_judge limits row_fence"),
    "scores": (space.Scores, "total parts"),
    "threshold": (Threshold, "value method"),
    "faults": (Faults, "is_filled too_many_gaps constants slips unseen pardoned"),
    "normal rows": (NormalRows, "shown scores n_rows transform points normal groups"),
    "group": (Group, "share description members reach"),
    "ensemble": (Ensemble, "is_judge view judges members"),
    "stand-ins": (StandIns, "choices"),
    "member": (FittedMember, "name spacing steps scorer fitted_keys fitted_scores"),
    # Scalings
    "affine": (scalings.Scaling, "centre spread"),
    "projection": (scalings.Projection, "centre axes"),
    "damped": (scalings.Damped, "first"),
    "mean of": (scalings.MeanOf, "first second"),
    "normal scores": (scalings.NormalScores, "first knots scores"),
    "whitened": (scalings.Whitened, "first axes shrinkage ridge"),
    "unchanged": (scalings.Unchanged, ""),
    # Row detectors
    "neighbourhood": (Neighbourhood, "points metric populations spreads"),
    "forest": (Forest, "n_trees columns cuts children leaves"),
    "nearest": (Nearest, "n_neighbors rows_"),
    "sparsity": (Sparsity, "n_neighbors rows_ softening_ reaches_"),
    "knn": (KNN, "n_neighbors method p fitted_rows_"),
    "simplified lof": (local.SimplifiedLOF, f"{_LOCAL} densities_"),
    "loop": (local.LoOP, f"{_LOCAL} deviations_ unit_"),
    "ldof": (local.LDOF, _LOCAL),
    "odin": (local.ODIN, _LOCAL),
    "inflo": (local.INFLO, _LOCAL),
    "ldf": (local.LDF, f"{_LOCAL} h c densities_"),
    "kdeos": (local.KDEOS, f"{_LOCAL} fewest dimension widths_ densities_"),
    "contrast": (Contrast, "direction_"),
    "kinship": (Kinship, "core_ suspects_"),
    "rarity": (Rarity, "ordered_"),
    "zeros": (Zeros, ""),
    "tails": (formulas.Tails, "ordered skew_sign is_averaged"),
    "isolation": (formulas.Isolation, "forest offset"),
    "spheres": (formulas.Spheres, "centres squared_radii isolations"),
    "mean distance": (formulas.MeanDistance, "rows k"),
    "local factor": (formulas.LocalFactor, "rows k radii densities"),
    "angles": (formulas.Angles, "rows k"),
    "bumps": (formulas.Bumps, "centres weights sharpness offset is_logged"),
    "histograms": (formulas.Histograms, "directions edges surprises"),
    "components": (formulas.Components, "standard axes weights"),
    "mixture": (formulas.Mixture, "means roots log_heights"),
    # Cell judges
    "judge": (judge.CellJudge, "judge network_ hearing_ prior_ reference_scores_"),
    "network": (Network, "first second last"),
    "hearing": (hearing.Hearing, "shown facets keys first panels"),
    "panel": (hearing.Panel, "reference part witnesses"),
    "facets": (facets.Facets, "column is_judged is_category cycle start seam is_of_date"),
    "warp": (facets.Warp, "knee centre spread is_category"),
    "ordered": (facets.Ordered, "values counts"),
    "reference": (reference.Reference, "is_category is_date are_kin ordered warp rows"),
    "rows": (reference.Rows, "values units below through bins own halves"),
    "gaps": (gaps.Gaps, "is_category units sides usual tallies about"),
    "linear": (linear.Linear, "regressions"),
    "regression": (linear.Regression, "is_number warp facets levels patchy fits usual"),
    "trees": (peers.Trees, "units is_category usual splits sides members"),
    "neighbours": (peers.Neighbours, "units is_category usual bins"),
    # Answers
    "answers": (Answers, "table is_outlier"),
    "space": (space.RowView, "to_points to_measures n_columns scale rank_scores is_judge cut"),
    "seen": (space.Seen, "points measures margin opinions keys"),
    "guide": (guide.Guide, "answered is_outlier network learners reaches about level"),
    "by column": (learners.ByColumn, "tables"),
    "likeness": (learners.Likeness, "points n_real weights near layers"),
    "boxes": (learners.Boxes, "forest"),
    "matches": (learners.Matches, "values worth n_real"),
    "direction": (learners.Direction, "layer of_outliers"),
}


def write_detector(path: Path, contents: dict[str, Any]) -> None:
    check_destination(path)
    packer = Packer(SCHEMA)
    details = {"contents": packer.pack(contents), "parts": packer.parts}
    FORMAT.write(path, packer.arrays, details)


def read_detector(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the name and the folder.")

    def unpack(arrays: Any, manifest: dict[str, Any]) -> dict[str, Any]:
        return Unpacker(SCHEMA, arrays, manifest["parts"]).unpack(manifest["contents"])

    return FORMAT.read(path, unpack)
