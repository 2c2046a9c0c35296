"""The compiled loops: an exact nearest-observer tree, and the paper's algorithm on top of it.

The tree is a balanced hierarchy of bounding boxes with up to `LANES` entries a node. A box
widens when an observer moves and a full node splits, so no update needs a rebuild. It holds
copies of the observers, as a rule in float32, which only rule candidates out, with a margin for
rounding. Every decision is then taken in float64, and a tie goes to the oldest observer.

Boxes rule out little in many dimensions, and a search then waits on memory. When that happens,
several rows are measured against each leaf while it is in the cache, and their searches use
those bounds. The result is the same either way.

A "length" is a squared Euclidean distance, or a plain Manhattan one.
"""

from typing import Any, NamedTuple

import numpy as np

from odm.jit import kernel, subroutine

LANES = 64  # a power of two
MAX_LEVELS = 12
BLOCK_ROWS = 12
ROOT, HEIGHT, USED = range(3)
BLOCK_START, BLOCK_STOP, TRIALS, VISITS = range(4)
_TRIAL_PERIOD = 512  # rows between tests of how well the boxes prune
EPSILON = float(np.finfo(np.float32).eps)
_LARGEST = float(np.finfo(np.float32).max)
_CLIP = 1e15  # clipping never lengthens a distance, and keeps float32 squares finite

# A constant passed through these does not make numba compile the callee again for its value.
_variable: Any = np.int64
_flag: Any = np.bool_
_key: Any = np.int32
_single: Any = np.float32


class Tree(NamedTuple):
    """Nodes of level 0 hold observers. A "place" is `node * LANES + lane`."""

    points: np.ndarray  # (observer, column), float64
    planes: np.ndarray  # (node, column, lane): points, or low corners with the high at node + 1
    children: np.ndarray  # (node, lane)
    sizes: np.ndarray  # lanes in use, by node
    is_leaf: np.ndarray
    node_places: np.ndarray
    point_places: np.ndarray
    state: np.ndarray  # ROOT, HEIGHT, USED
    split_space: tuple[np.ndarray, np.ndarray, np.ndarray]  # working memory of `_split`
    origin: np.ndarray  # planes hold (point - origin) * scale
    scale: float
    epsilon: float  # of the planes' type
    manhattan: bool


class Walk(NamedTuple):
    """Working memory of one search, and its result nearest first."""

    queries: np.ndarray  # (row of the block, column), in the units of the planes
    leaf_gaps: np.ndarray  # (row of the block, node): a lower bound on all of a leaf
    state: np.ndarray  # BLOCK_START, BLOCK_STOP, TRIALS, VISITS
    gaps: np.ndarray  # (level, lane): lower bounds on the entries not yet visited
    path: np.ndarray
    found: np.ndarray
    distances: np.ndarray


class Tallies(NamedTuple):
    """What each observer has seen."""

    radii: np.ndarray
    populations: np.ndarray
    means: np.ndarray  # the observers themselves when inertia is 1
    scatters: np.ndarray  # sums of squared Euclidean distances to the means


class Rule(NamedTuple):
    """The constants of the update."""

    radius: float
    least_radius: float
    expansion: float
    inertia: float


@subroutine
def _coarse(value: float, origin: float, scale: float) -> float:
    return min(max((value - origin) * scale, -_CLIP), _CLIP)


@subroutine
def _term(gap: float, manhattan: bool) -> float:
    return abs(gap) if manhattan else gap * gap


@subroutine
def _measure(
    planes: np.ndarray,
    node: int,
    is_leaf: bool,
    query: np.ndarray,
    manhattan: bool,
    gaps: np.ndarray,
) -> None:
    """The lengths from a query to all the points, or all the boxes, of a node."""
    n_fours, at = len(query) // 4 * is_leaf, np.uint64(node)
    for lane in range(LANES):
        gaps[lane] = 0
    for four in range(n_fours):  # so that the sums are loaded and stored less often
        for lane in range(LANES):
            total = gaps[lane]
            for step in range(4):
                column = np.uint64(4 * four + step)
                total += _term(planes[at, column, lane] - query[column], manhattan)
            gaps[lane] = total
    for rest in range(4 * n_fours, len(query)):
        column, top = np.uint64(rest), np.uint64(node + (not is_leaf))
        value = query[column]
        for lane in range(LANES):
            gap = max(planes[at, column, lane] - value, value - planes[top, column, lane])
            gaps[lane] += _term(max(gap, _single(0)), manhattan)


@subroutine
def _smallest_lane(gaps: np.ndarray) -> int:
    """Floats order as their bits do, and the last few bits can carry the lane."""
    least = _key(2**31 - 1)
    for lane in range(LANES):
        least = min(least, _key(_single(gaps[lane]).view(np.int32) & -LANES | lane))
    return _variable(least & LANES - 1)


@subroutine
def _clear(tree: Tree, node: int, level: int) -> None:
    tree.sizes[node] = 0
    for column in range(tree.planes.shape[1]):
        for lane in range(LANES):
            tree.planes[node, column, lane] = np.inf
            if level:
                tree.planes[node + 1, column, lane] = np.inf


@subroutine
def _new_node(tree: Tree, level: int) -> int:
    node = tree.state[USED]
    tree.state[USED] += 2 if level else 1
    tree.node_places[node], tree.is_leaf[node] = -1, level == 0
    _clear(tree, node, level)
    return node


@subroutine
def _fit_box(tree: Tree, node: int, level: int) -> None:
    """Make the box that a node has in its parent tight."""
    parent, place = tree.node_places[node] // LANES, tree.node_places[node] % LANES
    planes, top = tree.planes, node + min(level, 1)
    for column in range(planes.shape[1]):
        low, high = planes[node, column, 0], planes[top, column, 0]
        for lane in range(1, tree.sizes[node]):
            low = min(low, planes[node, column, lane])
            high = max(high, planes[top, column, lane])
        planes[parent, column, place], planes[parent + 1, column, place] = low, high


@subroutine
def _refresh(tree: Tree, point: int) -> None:
    """Copy a point into its leaf, and widen the boxes above it until one holds it."""
    leaf, lane = tree.point_places[point] // LANES, tree.point_places[point] % LANES
    planes = tree.planes
    for column in range(planes.shape[1]):
        value = _coarse(tree.points[point, column], tree.origin[column], tree.scale)
        planes[leaf, column, lane] = value
        place = tree.node_places[leaf]
        while place >= 0:
            node, box = place // LANES, place % LANES
            if value < planes[node, column, box]:
                planes[node, column, box] = value
            elif value > planes[node + 1, column, box]:
                planes[node + 1, column, box] = value
            else:
                break
            place = tree.node_places[node]


@subroutine
def _attach(tree: Tree, node: int, level: int, child: int) -> None:
    lane = tree.sizes[node]
    tree.sizes[node] += 1
    tree.children[node, lane] = child
    if level:
        tree.node_places[child] = node * LANES + lane
        _fit_box(tree, child, level - 1)
    else:
        tree.point_places[child] = node * LANES + lane
        _refresh(tree, child)


@subroutine
def _partition(points: np.ndarray, order: np.ndarray, start: int, middle: int, stop: int) -> None:
    """Split `order[start:stop]` at `middle`, along the column in which those points vary most."""
    step = 1 + (stop - start) // 64
    widest, most = 0, -1.0
    for column in range(points.shape[1]):
        count, total, squares = 0, 0.0, 0.0
        for position in range(start, stop, step):
            offset = points[order[position], column] - points[order[start], column]
            count, total, squares = count + 1, total + offset, squares + offset * offset
        if squares - total * total / count > most:
            widest, most = column, squares - total * total / count

    low, high = start, stop - 1
    while low < high:  # Hoare's selection
        pivot, left, right = points[order[middle], widest], low, high
        while left <= right:
            while points[order[left], widest] < pivot:
                left += 1
            while points[order[right], widest] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right


@kernel
def build(tree: Tree, order: np.ndarray, leaf_size: int) -> None:
    """Fill an empty tree with the points listed in `order`, which is overwritten."""
    count, span = len(order), leaf_size
    while span < count:
        span *= 2
    while span > leaf_size:
        for start in range(0, count - span // 2, span):
            _partition(tree.points, order, start, start + span // 2, min(start + span, count))
        span //= 2

    level, node_size = _variable(0), leaf_size
    while True:
        n_nodes = max(1, (count + node_size - 1) // node_size)
        for rank in range(n_nodes):
            node = _new_node(tree, level)
            for position in range(rank * node_size, min((rank + 1) * node_size, count)):
                _attach(tree, node, level, order[position])
            order[rank] = node
        if n_nodes == 1:
            tree.state[ROOT], tree.state[HEIGHT] = order[0], level
            return
        count, level, node_size = n_nodes, level + 1, LANES


@subroutine
def _split(tree: Tree, node: int, level: int) -> None:
    """Move half of a full node into a new sibling. Its parent must have room."""
    if node == tree.state[ROOT]:
        tree.state[ROOT], tree.state[HEIGHT] = _new_node(tree, level + 1), level + 1
        _attach(tree, tree.state[ROOT], level + 1, node)
    planes, top = tree.planes, node + min(level, 1)
    centres, lanes, children = tree.split_space
    for lane in range(LANES):
        lanes[lane], children[lane] = lane, tree.children[node, lane]
        for column in range(planes.shape[1]):
            centres[lane, column] = planes[node, column, lane] + planes[top, column, lane]
    _partition(centres, lanes, _variable(0), LANES // 2, len(lanes))

    sibling = _new_node(tree, level)
    _clear(tree, node, level)
    for rank in range(LANES):
        _attach(tree, node if rank < LANES // 2 else sibling, level, children[lanes[rank]])
    _fit_box(tree, node, level)
    _attach(tree, tree.node_places[node] // LANES, level + 1, sibling)


@subroutine
def _insert(tree: Tree, point: int, neighbour: int) -> None:
    """Add a point to its neighbour's leaf, first splitting the full nodes from the top down."""
    while True:
        node, level = tree.point_places[neighbour] // LANES, _variable(0)
        if tree.sizes[node] < LANES:
            _attach(tree, node, level, point)
            return
        while node != tree.state[ROOT] and tree.sizes[tree.node_places[node] // LANES] == LANES:
            node, level = tree.node_places[node] // LANES, level + 1
        _split(tree, node, level)


@subroutine
def _length(rows: np.ndarray, row: int, points: np.ndarray, point: int, manhattan: bool) -> float:
    def term(column: int) -> float:
        return _term(rows[row, column] - points[point, column], manhattan)

    # Four sums run side by side on wide rows, in an order that is the same on any processor.
    n_columns = rows.shape[1]
    n_fours = n_columns // 4 if n_columns >= 16 else 0
    total = second = third = fourth = 0.0
    for four in range(n_fours):
        total, second = total + term(4 * four), second + term(4 * four + 1)
        third, fourth = third + term(4 * four + 2), fourth + term(4 * four + 3)
    for column in range(4 * n_fours, n_columns):
        total += term(column)
    return (total + second) + (third + fourth)


@subroutine
def _start_block(tree: Tree, walk: Walk, rows: np.ndarray, row: int) -> None:
    """Prepare the search of one row or, if the boxes prune poorly, of several."""
    queries, gaps, state = walk.queries, walk.gaps, walk.state
    n_nodes, size = tree.state[USED], 1
    if state[TRIALS] >= 6 and n_nodes >= 8 and 3 * state[VISITS] > state[TRIALS] * n_nodes:
        size = min(BLOCK_ROWS, len(rows) - row)
    state[BLOCK_START], state[BLOCK_STOP] = row, row + size
    for slot in range(size):
        for column in range(rows.shape[1]):
            value = rows[row + slot, column]
            queries[slot, column] = _coarse(value, tree.origin[column], tree.scale)
    if size == 1:
        return
    for node in range(n_nodes):
        if tree.is_leaf[node]:
            for slot in range(size):
                _measure(tree.planes, node, _flag(True), queries[slot], tree.manhattan, gaps[0])
                walk.leaf_gaps[slot, node] = gaps[0, _smallest_lane(gaps[0])]


@subroutine
def _amend_block(tree: Tree, walk: Walk, rows: np.ndarray, row: int, point: int) -> None:
    """Keep the bounds of the block's later rows true, after a point has moved or arrived."""
    leaf = tree.point_places[point] // LANES
    scale = tree.scale if tree.manhattan else tree.scale * tree.scale
    for later in range(row + 1, walk.state[BLOCK_STOP]):
        slot = later - walk.state[BLOCK_START]
        gap = _length(rows, later, tree.points, point, tree.manhattan) * scale
        walk.leaf_gaps[slot, leaf] = min(walk.leaf_gaps[slot, leaf], gap)


@subroutine
def _search(
    tree: Tree, walk: Walk, rows: np.ndarray, row: int, weights: np.ndarray, wanted: int
) -> int:
    """Find the nearest points whose weights reach `wanted`, and return how many they are.

    With no weights, each point weighs 1. Rows must be searched in order, starting from 0.
    """
    queries, leaf_gaps, state, gaps, path, found, distances = walk
    manhattan, weighted = tree.manhattan, len(weights) > 0
    if row % _TRIAL_PERIOD == 0:
        state[BLOCK_STOP] = state[TRIALS] = state[VISITS] = 0
    if row >= state[BLOCK_STOP]:
        _start_block(tree, walk, rows, row)
    slot, alone = row - state[BLOCK_START], state[BLOCK_STOP] - state[BLOCK_START] == 1
    state[TRIALS] += alone
    magnitude = 0.0
    for column in range(rows.shape[1]):
        magnitude += abs(queries[slot, column])
    # Rounding the coordinates costs an absolute error, and summing them a relative one.
    margin = 2 * tree.epsilon * magnitude + 1e-18
    stretch = tree.scale * (1 + EPSILON * (rows.shape[1] + 2 * LANES))

    reach, count, weight = _LARGEST, 0, 0
    height = tree.state[HEIGHT]
    level, child = height + 1, tree.state[ROOT]
    while True:
        if level:
            level -= 1
            path[level] = child
            state[VISITS] += alone
            if level == 1 and not alone:
                for lane in range(LANES):
                    used = lane < tree.sizes[child]
                    gaps[1, lane] = leaf_gaps[slot, tree.children[child, lane]] if used else np.inf
            else:
                _measure(tree.planes, child, level == 0, queries[slot], manhattan, gaps[level])
        else:
            length = _length(rows, row, tree.points, child, manhattan)
            distance = length if manhattan else np.sqrt(length)
            rank = count
            while rank and (distance, child) < (distances[rank - 1], found[rank - 1]):
                found[rank], distances[rank] = found[rank - 1], distances[rank - 1]
                rank -= 1
            found[rank], distances[rank] = child, distance
            count += 1
            weight += weights[child] if weighted else 1
            while True:
                last = weights[found[count - 1]] if weighted else 1
                if weight - last < wanted:
                    break
                count, weight = count - 1, weight - last
            if weight >= wanted:
                reach = distances[count - 1] * stretch + margin
                reach = min(reach if manhattan else reach * reach, _LARGEST)

        lane = _smallest_lane(gaps[level])
        while gaps[level, lane] > reach:
            level += 1
            if level > height:
                return count
            lane = _smallest_lane(gaps[level])
        gaps[level, lane] = np.inf
        child = tree.children[path[level], lane]


@kernel
def nearest(
    tree: Tree,
    walk: Walk,
    rows: np.ndarray,
    weights: np.ndarray,
    wanted: int,
    found: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Write each row's search result into the start of its line of `found` and `distances`."""
    for row in range(len(rows)):
        for rank in range(_search(tree, walk, rows, row, weights, wanted)):
            found[row, rank], distances[row, rank] = walk.found[rank], walk.distances[rank]


@kernel
def observe(
    tree: Tree,
    walk: Walk,
    tallies: Tallies,
    count: int,
    rule: Rule,
    rows: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
) -> tuple[int, int]:
    """Run the paper's loop until the rows end or the tree is full. It must hold an observer.

    Returns the number of rows done and the new number of observers.
    """
    radii, populations, means, scatters = tallies
    observers, no_weights = tree.points, populations[:0]
    for row in range(len(rows)):
        if count == len(observers):
            return row, count
        _search(tree, walk, rows, row, no_weights, _variable(1))
        closest, distance = walk.found[0], walk.distances[0]
        distances[row] = distance
        if distance <= radii[closest]:
            population = populations[closest] = populations[closest] + 1
            length = distance * distance
            if tree.manhattan or rule.inertia != 1:
                length = _length(rows, row, means, closest, _flag(False))
            if length > 0 or distance > 0:
                scatters[closest] += length * (population - 1) / population
                for column in range(rows.shape[1]):
                    step = (rows[row, column] - observers[closest, column]) / population
                    observers[closest, column] += rule.inertia * step
                if rule.inertia != 1:
                    for column in range(rows.shape[1]):
                        step = (rows[row, column] - means[closest, column]) / population
                        means[closest, column] += step
                _refresh(tree, closest)
                _amend_block(tree, walk, rows, row, closest)
            radii[closest] = max(radii[closest] - rule.expansion * distance, rule.least_radius)
            labels[row] = closest
        else:
            radii[closest] += rule.expansion * distance
            for column in range(rows.shape[1]):
                observers[count, column] = means[count, column] = rows[row, column]
            radii[count] = max(rule.radius, rule.least_radius)
            populations[count], scatters[count], labels[row] = 1, 0.0, count
            n_nodes = tree.state[USED]
            _insert(tree, count, closest)
            if tree.state[USED] != n_nodes:  # a split has moved points to other leaves
                walk.state[BLOCK_STOP] = 0
            _amend_block(tree, walk, rows, row, count)
            count += 1
    return len(rows), count
