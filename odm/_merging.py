"""Shrink a coreset by merging neighbours, so that no row is lost."""

import numpy as np

from odm._coreset import Coreset
from odm._index import ObserverIndex
from odm.jit import kernel

# A merge costs the squared distance times this power of Ward's weight. At 1 the budget goes to
# dense regions, as in k-means, and isolated rows vanish. At 0 it all goes to isolated rows.
_WEIGHT_POWER = 0.65


def shrink(coreset: Coreset, size: int | None, metric: str) -> tuple[Coreset, np.ndarray]:
    """Merge until at most `size` observers remain. Also give each old observer's new place."""
    places = np.arange(len(coreset))
    while size is not None and len(coreset) > size:
        coreset, moves = merge_round(coreset, size, metric)
        places = moves[places]
    return coreset, places


def merge_round(coreset: Coreset, size: int, metric: str) -> tuple[Coreset, np.ndarray]:
    """Make the cheapest merges that one neighbour search reveals, stopping at `size`."""
    own = np.arange(len(coreset))
    distances, found = ObserverIndex(coreset.observers, metric).query(coreset.observers, 2)
    partners = np.where(found[:, 0] == own, found[:, 1], found[:, 0])
    populations = coreset.populations.astype(np.float64)
    weights = populations * populations[partners] / (populations + populations[partners])
    costs = distances[:, 1] ** 2 * weights**_WEIGHT_POWER

    # Mutual neighbours list the same merge twice.
    candidates = own[(partners[partners] != own) | (own < partners)]
    excess = len(coreset) - size
    n_tried = min(excess + excess // 4 + 1, (3 * len(candidates) + 3) // 4)
    tried = candidates[np.argsort(costs[candidates], kind="stable")[:n_tried]]

    observers, radii = coreset.observers.copy(), coreset.radii.copy()
    scatters = coreset.spreads**2 * populations
    leaders = own.copy()
    _merge_pairs(
        observers,
        radii,
        populations,
        scatters,
        leaders,
        np.column_stack([tried, partners[tried]]),
        costs[tried[-1]] * 1.05,
        excess,
        metric == "manhattan",
        _WEIGHT_POWER,
    )
    kept = leaders == own
    spreads = np.sqrt(scatters[kept] / populations[kept])
    merged = Coreset(observers[kept], radii[kept], populations[kept].astype(np.int64), spreads)
    return merged, (np.cumsum(kept) - 1)[leaders]


@kernel
def _merge_pairs(
    observers: np.ndarray,
    radii: np.ndarray,
    populations: np.ndarray,
    scatters: np.ndarray,
    leaders: np.ndarray,
    pairs: np.ndarray,
    highest_cost: float,
    most_merges: int,
    manhattan: bool,
    power: float,
) -> None:
    """Merge pairs in place, each into its older member, which `leaders` then names."""
    n_merges = 0
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        while leaders[one] != one:
            one = leaders[one]
        while leaders[other] != other:
            other = leaders[other]
        if one == other or n_merges == most_merges:
            continue
        older, newer = min(one, other), max(one, other)
        squares = absolutes = 0.0
        for column in range(observers.shape[1]):
            gap = observers[newer, column] - observers[older, column]
            squares, absolutes = squares + gap * gap, absolutes + abs(gap)
        share = populations[newer] / (populations[older] + populations[newer])
        weight = populations[older] * share
        # Earlier merges may have made this one dearer. Refusing it stops chains from forming.
        cost = (absolutes * absolutes if manhattan else squares) * weight**power
        if n_merges and cost > highest_cost:
            continue
        for column in range(observers.shape[1]):
            gap = observers[newer, column] - observers[older, column]
            observers[older, column] += share * gap
        radii[older] += share * (radii[newer] - radii[older])
        scatters[older] += scatters[newer] + weight * squares
        populations[older] += populations[newer]
        leaders[newer] = older
        n_merges += 1
    for observer in range(len(leaders)):
        leaders[observer] = leaders[leaders[observer]]
