"""What can be shown of a recommendation without fitting anything."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from outselect_py.detectors.candidates import BASELINE, Candidate, is_single
from outselect_py.selector.explanation import explain_verdict, metric_and_baseline
from outselect_py.selector.model import COVERAGE
from outselect_py.selector.ranking import Verdict

LEADERS = 5
MOST_CANDIDATES = 200

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["fmt"] = format


def render(template: str, verdict: Verdict, pick: Candidate, **more: Any) -> str:
    """Fill in a template, which may show the pick, its reasons and the ranking."""
    metric, yardstick = metric_and_baseline(verdict)
    page = _TEMPLATES.get_template(template).render(
        pick=pick,
        reasons=explain_verdict(verdict),
        metric=metric,
        yardstick=yardstick,
        coverage=COVERAGE,
        ranking=_ranking_rows(verdict.ranking.head(MOST_CANDIDATES)),
        baseline=verdict.selector.baseline_name,
        n_known=verdict.n_known,
        **more,
    )
    # A file's name may hold bytes that are no text, and these could not be saved.
    return page.encode(errors="replace").decode()


def _ranking_rows(ranking: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row, with its interval in percent of the bar's width, and whether it shows at once."""
    ends = ranking[["gain_low", "expected_gain", "gain_high"]].assign(zero=0.0)
    low, high = ends.min(axis=None), ends.max(axis=None)
    bars = (ends - low) / (high - low) * 100 if high > low else ends + 50
    first_single = next(filter(is_single, ranking.index), None)
    is_featured = ranking.index.isin([BASELINE, first_single])
    rows = ranking.assign(rank=range(1, len(ranking) + 1), bar=bars.round(1).to_dict("records"))
    rows["is_shown"] = is_featured | (rows["rank"] <= LEADERS)
    return rows.reset_index().to_dict("records")
