"""Friedman's test and its post-hoc tests."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

ALPHA = 0.05
DIGITS = 12  # values that differ only by rounding in their means are tied


@dataclass(frozen=True, eq=False)
class RankTest:
    """Made by `rank_test`."""

    mean_ranks: pd.Series
    """Best first. The best of a block has rank 1."""
    n_blocks: int
    statistic: float
    """Friedman's chi-squared, corrected for ties."""
    p_value: float
    critical_difference: float
    """Nemenyi's: mean ranks that are farther apart than this differ at the 5% level."""
    pairs: pd.DataFrame
    """The better one's mean `lead`, with Nemenyi's p and Wilcoxon's after Holm's correction."""

    def cliques(self) -> list[list[str]]:
        """The longest runs of two or more that the tests cannot tell apart."""
        names, ranks = self.mean_ranks.index, self.mean_ranks.to_numpy()
        if self.p_value > ALPHA:
            return [names.tolist()]
        ends = np.searchsorted(ranks, ranks + self.critical_difference, "right")
        return [
            names[start:end].tolist()
            for start, end in enumerate(ends)
            if end > start + 1 and (start == 0 or end > ends[start - 1])
        ]


def rank_test(blocks: pd.DataFrame) -> RankTest:
    """Compare the columns across independent rows. Higher is better; rows with gaps are dropped."""
    from statsmodels.stats.multitest import multipletests

    blocks = blocks.dropna().round(DIGITS)
    n, k = blocks.shape
    if n < 2 or k < 2:
        raise ValueError(
            f"A rank test needs at least 2 alternatives measured on at least 2 families, not {k} "
            f"on {n}. Measure more."
        )
    ranks = blocks.rank(axis=1, ascending=False)
    centred = ranks.to_numpy() - (k + 1) / 2
    statistic = (k - 1) * (centred.sum(axis=0) ** 2).sum() / ((centred**2).sum() or 1)
    mean_ranks = ranks.mean().sort_values(kind="stable")
    unit = np.sqrt(k * (k + 1) / (12 * n))

    pairs = list(combinations(mean_ranks.index, 2))
    leads = [(blocks[better] - blocks[worse]).round(DIGITS) for better, worse in pairs]
    gaps = np.array([mean_ranks[worse] - mean_ranks[better] for better, worse in pairs])
    wilcoxon = [stats.wilcoxon(lead).pvalue if lead.any() else 1.0 for lead in leads]
    columns = {
        "lead": [lead.mean() for lead in leads],
        "p_nemenyi": stats.studentized_range.sf(gaps / unit, k, np.inf),
        "p_wilcoxon_holm": multipletests(wilcoxon, method="holm")[1],
    }
    return RankTest(
        mean_ranks,
        n,
        float(statistic),
        float(stats.chi2.sf(statistic, k - 1)),
        float(stats.studentized_range.ppf(1 - ALPHA, k, np.inf) * unit),
        pd.DataFrame(columns, pd.MultiIndex.from_tuples(pairs, names=["better", "worse"])),
    )
