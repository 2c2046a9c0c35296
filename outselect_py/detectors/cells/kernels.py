"""The loops over single cells. Arrays have one row per facet and one column per table row."""

from typing import Any

import numpy as np

from odm.jit import kernel, subroutine
from outselect_py.tables.gaps import LARGEST

N_PRECISIONS = 11
LEAF_PEERS = 8
LEAST_LEAF = 3
LEVEL_WORDS = 4  # of 64 bits, which say for each of 256 bins whether it goes left


@kernel
def locate(ordered: np.ndarray, counts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many of each facet's ordered values are below each value, and how many are not above."""
    places = np.zeros((2, *values.shape), np.int32)
    for f in range(len(values)):
        line, wanted, below, through = ordered[f], values[f], places[0, f], places[1, f]
        span = counts[f]
        # One step of every search at a time, so that none waits on its own last.
        while span > 0:
            half = span // 2 if span > 1 else 1
            for i in range(len(wanted)):
                below[i] += half * (line[np.uint32(below[i] + half - 1)] < wanted[i])
                through[i] += half * (line[np.uint32(through[i] + half - 1)] <= wanted[i])
            span -= half
    return places


@kernel
def logged(values: np.ndarray, knee: np.ndarray) -> np.ndarray:
    """A logarithm that turns linear toward 0 at each facet's knee. NaN there means none."""
    found = values.copy()
    for f, line in enumerate(found):
        for i in range(len(line) * (knee[f] == knee[f])):
            ratio = line[i] / knee[f]
            line[i] = np.arcsinh(np.sign(ratio) * LARGEST if abs(ratio) > LARGEST else ratio)
    return found


@kernel
def warped(
    values: np.ndarray,
    knee: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    is_category: np.ndarray,
    damping: float,
) -> np.ndarray:
    """Robust standard units, or a level's code. Beyond a `damping` they grow as a logarithm."""
    units, bend = np.empty(values.shape, np.float32), np.float32(damping)
    for f, line in enumerate(logged(values, knee)):
        for i, value in enumerate(line):
            unit = (value - centre[f]) / spread[f]
            units[f, i] = np.sign(unit) * 1e12 if abs(unit) > 1e12 else unit
            if is_category[f]:
                units[f, i] = values[f, i]
            elif bend:
                units[f, i] = bend * np.arcsinh(units[f, i] / bend)
    return units


@kernel
def precisions(values: np.ndarray) -> np.ndarray:
    """0 for whole thousands, 3 for other whole numbers, 4 for one decimal, and so on."""
    classes = np.zeros(values.shape, np.int32)
    for f in range(len(values)):
        for power in range(N_PRECISIONS - 2, -1, -1):
            scale = 10.0 ** (power - 3)
            for i in range(values.shape[1]):
                scaled = values[f, i] * scale
                is_whole = abs(scaled - np.rint(scaled)) <= 1e-12 * abs(scaled)
                classes[f, i] = N_PRECISIONS - 1 - power if is_whole else classes[f, i]
    return N_PRECISIONS - 1 - classes


@subroutine
def _mixed(number: int) -> int:
    number = (number ^ (number >> 16)) * 0x45D9F3B & 0xFFFFFFFF
    number = (number ^ (number >> 16)) * 0x45D9F3B & 0xFFFFFFFF
    return number ^ (number >> 16)


@subroutine
def _descend(
    splits: np.ndarray, sides: np.ndarray, bins: np.ndarray, rows: np.ndarray, nodes: np.ndarray
) -> None:
    """Set each row's node to its leaf. All take a step in turn, so none waits on its own last."""
    n_moving = len(rows)
    for place in range(n_moving):
        nodes[rows[place]] = 0
    while n_moving and splits[0, 1]:
        count, n_moving = n_moving, 0
        for place in range(count):
            row = rows[place]
            node = nodes[row]
            code = np.uint64(bins[splits[node, 0], row])
            word = np.uint64(sides[node, code >> np.uint64(6)])
            child = splits[node, 1] + (word >> (code & np.uint64(63)) & np.uint64(1))
            nodes[row], rows[np.uint64(n_moving)] = child, row
            n_moving += splits[child, 1] != 0


@kernel
def grow_tree(
    bins: np.ndarray,
    is_category: np.ndarray,
    target: np.ndarray,
    is_level: bool,
    rows: np.ndarray,
    predictors: np.ndarray,
    tries: int,
    seed: int,
    splits: np.ndarray,
    sides: np.ndarray,
) -> None:
    """An extremely randomised tree on `rows`, which it reorders.

    A node's `splits` are its facet and its first child, and its `sides` a bit for each bin.
    """
    spans = np.zeros((len(splits), 2), np.int64)
    spans[0, 1], n_nodes, draw = len(rows), 1, _mixed(seed + 1)
    centred, sums = np.empty(len(rows), np.int64), np.zeros(256, np.int64)
    for node in range(len(splits)):
        start, end = spans[node, 0], spans[node, 1]
        if end - start < 2 * LEAST_LEAF or n_nodes + 2 > len(splits):
            continue
        here, total, any_differs = rows[start:end], 0, 0
        for place, row in enumerate(here):  # levels have no order, so each node numbers them anew
            centred[place] = _mixed(target[row] + draw) & 15 if is_level else target[row]
            total += centred[place]
        for place in range(len(here)):
            centred[place] = centred[place] * len(here) - total
            any_differs |= centred[place]
        best, best_facet, best_cut = 0.0, -1, 0
        for _ in range(tries if any_differs else 0):
            draw = _mixed(draw + 1)
            facet = predictors[(draw & 1023) * len(predictors) >> 10]
            line, moved, n_moved, cut, chance = bins[facet], 0, 0, 0, 1.0
            if is_category[facet]:
                n_levels = 0
                for place, row in enumerate(here):
                    sums[line[row]] += centred[place]
                for row in here:
                    n_moved += sums[line[row]] > 0
                for row in here:
                    n_levels += sums[line[row]] != 0
                    moved += max(sums[line[row]], 0)
                    sums[line[row]] = 0
                chance += 0.25 * max(0, n_levels - 2)  # many levels fit noise too
            else:
                first, second = (
                    (draw >> 10 & 2047) * len(here) >> 11,
                    (draw >> 21) * len(here) >> 11,
                )
                cut = int(np.int64(line[here[first]]) + np.int64(line[here[second]])) >> 1
                for place, row in enumerate(here):
                    moved += centred[place] * (line[row] > cut)
                    n_moved += line[row] > cut
            if LEAST_LEAF <= n_moved <= len(here) - LEAST_LEAF:
                gain = float(moved) ** 2 / (n_moved * (len(here) - n_moved) * chance)
                if gain > best:
                    best, best_facet, best_cut = gain, facet, cut
        if best_facet < 0:
            continue
        line = bins[best_facet]
        if is_category[best_facet]:
            for place, row in enumerate(here):
                sums[line[row]] += centred[place]
            for row in here:
                sides[node, line[row] >> 6] |= np.int64(sums[line[row]] > 0) << np.int64(
                    line[row] & 63
                )
                sums[line[row]] = 0
        else:
            for word in range(LEVEL_WORDS):
                shift = best_cut + 1 - 64 * word
                sides[node, word] = -1 if shift <= 0 else 0 if shift > 63 else -1 << shift
        middle = 0
        for place in range(len(here)):
            row = here[place]
            here[place], here[middle] = here[middle], row
            middle += 1 - ((sides[node, line[row] >> 6] >> (line[row] & 63)) & 1)
        splits[node, 0], splits[node, 1] = best_facet, n_nodes
        spans[n_nodes, 0], spans[n_nodes, 1] = start, start + middle
        spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = start + middle, end
        n_nodes += 2


@kernel
def fill_leaves(
    splits: np.ndarray, sides: np.ndarray, bins: np.ndarray, rows: np.ndarray, members: np.ndarray
) -> None:
    """List the first rows that reach each leaf. The last place holds how many are listed."""
    leaves = np.empty(bins.shape[1], np.uint16)
    _descend(splits, sides, bins, rows.astype(np.uint32), leaves)
    for row in rows:
        listed = members[leaves[row]]
        if listed[-1] < LEAF_PEERS:
            listed[listed[-1]] = row
            listed[-1] += 1


@kernel
def leaf_peers(
    splits: np.ndarray, sides: np.ndarray, members: np.ndarray, bins: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """The rows that share a leaf with each row, in the trees of its half. -1 pads the list."""
    n_trees = splits.shape[1]
    peers = np.empty((len(halves), n_trees * LEAF_PEERS), np.int16)
    leaves, rows = np.empty(len(halves), np.uint16), np.empty(len(halves) + 1, np.uint32)
    for tree in range(n_trees):
        for half in range(2):
            count = 0
            for row in range(len(halves)):
                rows[count] = row
                count += halves[row] == half
            _descend(splits[half, tree], sides[half, tree], bins, rows[:count], leaves)
        for row in range(len(halves)):
            for place in range(LEAF_PEERS):
                peers[row, tree * LEAF_PEERS + place] = members[
                    halves[row], tree, leaves[row], place
                ]
    return peers


@subroutine
def _gap(first: float, second: float, stretch: float) -> Any:
    return min(abs(first - second) * stretch, np.float32(0.5))


@subroutine
def _keep_nearest(gaps: np.ndarray, rows: np.ndarray, gap: float, row: int) -> None:
    place = len(gaps) - 1
    while place and gaps[place - 1] > gap:
        gaps[place], rows[place] = gaps[place - 1], rows[place - 1]
        place -= 1
    gaps[place], rows[place] = gap, row


@kernel
def nearest_peers(
    reference: np.ndarray,
    points: np.ndarray,
    stretch: np.ndarray,
    own: np.ndarray,
    shortlist: int,
    count: int,
) -> np.ndarray:
    """For each facet and row, the nearest reference rows when that facet is disregarded."""
    peers = np.full((len(points), points.shape[1], count), -1, np.int16)
    total = np.empty(reference.shape[1], np.float32)
    gaps, near = np.empty(shortlist, np.float32), np.zeros(shortlist, np.int16)
    best = np.empty(count, np.float32)
    for i in range(points.shape[1]):
        total[:] = 0
        for f in range(len(points)):
            value, line, by = points[f, i], reference[f], stretch[f]
            for other in range(len(total)):
                total[other] += _gap(value, line[other], by)
        gaps[:] = np.inf
        for other in range(len(total)):
            if total[other] < gaps[-1] and other != own[i]:
                _keep_nearest(gaps, near, total[other], other)
        for f in range(len(points)):
            best[:] = 1e9
            for place in range(shortlist):
                part = _gap(points[f, i], reference[f, near[place]], stretch[f])
                gap = gaps[place] - part
                if gap < best[count - 1]:
                    _keep_nearest(best, peers[f, i], gap, near[place])
    return peers


@kernel
def compare_with_peers(
    units: np.ndarray,
    reference: np.ndarray,
    peers: np.ndarray,
    own: np.ndarray,
    is_category: bool,
    found: np.ndarray,
) -> None:
    """Nine measures, in the rows of `found`, of how each cell sits among its peers' values."""
    values, one = np.empty(peers.shape[1] + 1, np.float32), np.float32(1)
    for i, unit in enumerate(units):
        n = 0
        for peer in peers[i]:
            values[n] = reference[peer]
            n += (peer >= 0) & (peer != own[i]) & (values[n] == values[n])
        total = same = close = near = above = agreed = spread = np.float32(0)
        least = np.float32(8)
        for place in range(n):
            total += values[place]
            same += values[place] == unit
            agreed += values[place] == values[place - 1 if place else n - 1]
        centre = total / n if n else np.float32(0)
        for place in range(0 if is_category else n):
            gap = abs(values[place] - unit)
            close += one / (one + np.float32(400) * gap * gap)
            near += one / (one + np.float32(16) * gap * gap)
            above += values[place] > unit
            spread += abs(values[place] - centre)
            least = min(least, gap)
        share = one / max(n, 1)
        found[0, i], found[1, i], found[2, i] = same * share, agreed * share, n
        found[3, i], found[4, i] = close * share, near * share
        found[5, i] = 0 if is_category else min(above, n - above - same) * share
        found[6, i], found[7, i] = spread * share, 0 if is_category else least
        found[8, i] = 0 if is_category else unit - centre


@kernel
def compare_with_listed(
    units: np.ndarray,
    reference: np.ndarray,
    peers: np.ndarray,
    own: np.ndarray,
    is_category: np.ndarray,
) -> np.ndarray:
    found = np.empty((len(units), 9, len(own)), np.float32)
    for f in range(len(units)):
        compare_with_peers(units[f], reference[f], peers[f], own, is_category[f], found[f])
    return found


@kernel
def compare_in_leaves(
    splits: np.ndarray,
    sides: np.ndarray,
    members: np.ndarray,
    bins: np.ndarray,
    halves: np.ndarray,
    units: np.ndarray,
    reference: np.ndarray,
    own: np.ndarray,
    is_category: np.ndarray,
) -> np.ndarray:
    found = np.empty((len(units), 9, len(own)), np.float32)
    for f in range(len(units)):
        peers = leaf_peers(splits[f], sides[f], members[f], bins, halves)
        compare_with_peers(units[f], reference[f], peers, own, is_category[f], found[f])
    return found
