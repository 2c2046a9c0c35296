"""The loops of the small forests that find a cell's peers. `bins` has one row per facet."""

import numpy as np

from odm.jit import kernel, subroutine

LEAF_PEERS = 8
LEAST_LEAF = 3
LEVEL_WORDS = 4  # of 64 bits, which say for each of 256 bins whether it goes left
_COUNT_BITS = 13


@subroutine
def _mixed(number: int) -> int:
    number = (number ^ (number >> 16)) * 0x45D9F3B & 0xFFFFFFFF
    number = (number ^ (number >> 16)) * 0x45D9F3B & 0xFFFFFFFF
    return number ^ (number >> 16)


@subroutine
def _split_levels(
    line: np.ndarray, here: np.ndarray, centred: np.ndarray, sums: np.ndarray
) -> tuple[int, int, float]:
    """Move the levels whose targets are high. Returns their sum, their rows and a handicap."""
    moved = n_moved = n_levels = 0
    for place in range(len(here)):
        sums[line[here[place]]] += centred[place]
    for row in here:
        n_moved += sums[line[row]] > 0
    for row in here:
        n_levels += sums[line[row]] != 0
        moved += max(sums[line[row]], 0)
        sums[line[row]] = 0
    return moved, n_moved, 1 + 0.25 * max(0, n_levels - 2)  # Many levels fit noise too.


@subroutine
def _split_numbers(
    bins: np.ndarray, here: np.ndarray, centred: np.ndarray, tried: np.ndarray, first: int
) -> None:
    """For four tries of a facet and a cut, sum the targets above it. The last bits count them."""
    a, b = bins[tried[first, 0]], bins[tried[first + 1, 0]]
    c, d = bins[tried[first + 2, 0]], bins[tried[first + 3, 0]]
    cut_a, cut_b = tried[first, 1], tried[first + 1, 1]
    cut_c, cut_d = tried[first + 2, 1], tried[first + 3, 1]
    of_a = of_b = of_c = of_d = 0
    for place in range(len(here)):
        row, weight = here[place], (centred[place] << _COUNT_BITS) + 1
        of_a, of_b = of_a + weight * (a[row] > cut_a), of_b + weight * (b[row] > cut_b)
        of_c, of_d = of_c + weight * (c[row] > cut_c), of_d + weight * (d[row] > cut_d)
    tried[first, 2], tried[first + 1, 2] = of_a, of_b
    tried[first + 2, 2], tried[first + 3, 2] = of_c, of_d


@subroutine
def _grow_tree(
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
    work: tuple[np.ndarray, ...],
) -> None:
    """An extremely randomised tree on `rows`, which it reorders.

    A node's `splits` are its facet and its first child, and its `sides` a bit for each bin.
    """
    spans, centred, sums, tried = work
    spans[0, 0], spans[0, 1], node, n_nodes, draw = 0, len(rows), -1, 1, _mixed(seed + 1)
    while (node := node + 1) < n_nodes and n_nodes + 2 <= len(splits):
        start, end = spans[node, 0], spans[node, 1]
        here, size, total, any_differs = rows[start:end], np.int64(end - start), 0, 0
        if size < 2 * LEAST_LEAF:
            continue
        for place in range(size):  # Levels have no order, so each node numbers them anew.
            row = here[place]
            centred[place] = _mixed(target[row] + draw) & 15 if is_level else target[row]
            total += centred[place]
        for place in range(size):
            centred[place] = centred[place] * size - total
            any_differs |= centred[place]
        n_tries = tries if any_differs else 0
        for attempt in range(n_tries):
            draw = _mixed(draw + 1)
            facet = predictors[(draw & 1023) * len(predictors) >> 10]
            first, second = here[(draw >> 10 & 2047) * size >> 11], here[(draw >> 21) * size >> 11]
            tried[attempt, 0] = facet
            tried[attempt, 1] = np.int64(bins[facet, first]) + np.int64(bins[facet, second]) >> 1
        for attempt in range(0, n_tries, 4):
            _split_numbers(bins, here, centred, tried, attempt)
        best, best_facet, best_cut = 0.0, -1, 0
        for attempt in range(n_tries):
            facet, packed = tried[attempt, 0], tried[attempt, 2]
            moved, n_moved, chance = packed >> _COUNT_BITS, packed % (1 << _COUNT_BITS), 1.0
            if is_category[facet]:
                moved, n_moved, chance = _split_levels(bins[facet], here, centred, sums)
            gain = float(moved) ** 2 / (n_moved * (size - n_moved) * chance)
            if (gain > best) & (n_moved >= LEAST_LEAF) & (n_moved <= size - LEAST_LEAF):
                best, best_facet, best_cut = gain, facet, tried[attempt, 1]
        if best_facet < 0:
            continue
        line, words, middle = bins[best_facet], sides[node], np.uint64(0)
        if is_category[best_facet]:
            for place in range(size):
                sums[line[here[place]]] += centred[place]
            for row in here:
                words[line[row] >> 6] |= np.int64(sums[line[row]] > 0) << np.int64(line[row] & 63)
                sums[line[row]] = 0
        else:
            for word in range(LEVEL_WORDS):
                shift = best_cut + 1 - 64 * word
                words[word] = -1 if shift <= 0 else 0 if shift > 63 else -1 << shift
        for place in range(size):
            row = here[place]
            here[place], here[middle], code = here[middle], row, np.uint64(line[row])
            middle += ~np.uint64(words[code >> np.uint64(6)]) >> (code & np.uint64(63)) & np.uint64(
                1
            )
        splits[node, 0], splits[node, 1] = best_facet, n_nodes
        spans[n_nodes, 0], spans[n_nodes, 1] = start, start + middle
        spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = start + middle, end
        n_nodes += 2


@subroutine
def _descend(
    splits: np.ndarray, sides: np.ndarray, bins: np.ndarray, rows: np.ndarray, spans: np.ndarray
) -> int:
    """Sort `rows[0]` into the leaves, and return how many are reached.

    All rows go down together, which needs no branch per row. They move between the two lines of
    `rows`. The first `spans` then hold each leaf, its line, and where its rows start and end.
    """
    one, n_leaves, top = np.uint64(1), 0, len(spans) - 1  # The nodes to visit wait at the far end.
    spans[top, 0], spans[top, 1], spans[top, 2] = 0, 0, 0
    while top < len(spans):
        node, side, start, end = spans[top, 0], spans[top, 1], spans[top, 2], spans[top, 3]
        top += 1
        while splits[node, 1] and start < end:
            line, words = bins[splits[node, 0]], sides[node]
            source, target = rows[side], rows[one - side]
            low, high = np.uint64(start), np.uint64(end) - one
            for place in range(np.uint64(start), np.uint64(end)):
                row = target[low] = target[high] = source[place]
                code = np.uint64(line[row])
                is_high = np.uint64(words[code >> np.uint64(6)]) >> (code & np.uint64(63)) & one
                low, high = low + one - is_high, high - is_high
            node, side, middle = np.uint32(splits[node, 1]), np.uint32(1 - side), np.uint32(low)
            spans[top - 1, 0], spans[top - 1, 1] = node + 1, side
            spans[top - 1, 2], spans[top - 1, 3] = middle, end
            top, end = top - (middle < end), middle
        spans[n_leaves, 0], spans[n_leaves, 1] = node, side
        spans[n_leaves, 2], spans[n_leaves, 3] = start, end
        n_leaves += start < end
    return n_leaves


@kernel
def grow_forest(
    bins: np.ndarray,
    halves: np.ndarray,
    is_category: np.ndarray,
    target: np.ndarray,
    is_level: bool,
    present: np.ndarray,
    predictors: np.ndarray,
    tries: int,
    splits: np.ndarray,
    sides: np.ndarray,
    members: np.ndarray,
) -> None:
    """Grow the trees of each half on the other half of the `present` rows.

    `members` lists the first of all present rows that reach each leaf, and last how many those are.
    """
    n_trees, size = splits.shape[1], len(present)
    rows, spans = np.empty((2, size), np.uint32), np.empty((splits.shape[2] + 2, 4), np.uint32)
    grown_on, leaves = np.empty(size + 1, np.uint16), np.empty(bins.shape[1], np.uint32)
    work = (
        spans,
        np.empty(size, np.int64),
        np.zeros(256, np.int64),
        np.zeros((tries + 3, 3), np.int64),
    )
    for half in range(2):
        for tree in range(n_trees):
            count, nodes, words = 0, splits[half, tree], sides[half, tree]
            for place, row in enumerate(present):
                rows[0, place] = grown_on[count] = row
                count += halves[row] != half
            learning = bins, is_category, target, is_level, grown_on[:count], predictors, tries
            _grow_tree(*learning, 1_000 * tree + half, nodes, words, work)
            spans[-1, 3] = size
            for leaf in range(_descend(nodes, words, bins, rows, spans)):
                for place in range(spans[leaf, 2], spans[leaf, 3]):
                    leaves[rows[spans[leaf, 1], place]] = spans[leaf, 0]
            listed = members[half, tree]
            for place in range(size):  # Each tree starts elsewhere, so that all rows get a turn.
                row = present[place - tree * size // n_trees]
                node = leaves[row]
                if listed[node, LEAF_PEERS] < LEAF_PEERS:
                    listed[node, listed[node, LEAF_PEERS]] = row
                    listed[node, LEAF_PEERS] += 1


@kernel
def leaf_peers(
    splits: np.ndarray, sides: np.ndarray, members: np.ndarray, bins: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """By facet and row, the rows that share its leaves in the trees of its half. -1 pads a list."""
    n_facets, _, n_trees, n_nodes, _ = splits.shape
    peers = np.empty((n_facets, len(halves), n_trees * LEAF_PEERS), np.int16)
    listed = np.empty(LEAF_PEERS, np.int16)
    packed, pair = peers.view(np.uint64), listed.view(np.uint64)  # to copy four peers at once
    rows, spans = np.empty((2, len(halves)), np.uint32), np.empty((n_nodes + 2, 4), np.uint32)
    of_half = np.empty(len(halves) + 1, np.uint32)
    for half in range(2):
        count = 0
        for row in range(len(halves)):
            of_half[count] = row
            count += halves[row] == half
        for f in range(n_facets):
            for tree in range(n_trees):
                for place in range(count):
                    rows[0, place] = of_half[place]
                spans[-1, 3] = count
                nodes, words = splits[f, half, tree], sides[f, half, tree]
                for leaf in range(_descend(nodes, words, bins, rows, spans)):
                    for place in range(LEAF_PEERS):
                        listed[place] = members[f, half, tree, spans[leaf, 0], place]
                    first, second, side = pair[0], pair[1], spans[leaf, 1]
                    for place in range(spans[leaf, 2], spans[leaf, 3]):
                        row = rows[side, np.uint32(place)]
                        packed[f, row, 2 * tree], packed[f, row, 2 * tree + 1] = first, second
    return peers
