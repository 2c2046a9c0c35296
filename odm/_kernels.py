"""The compiled loops: an exact nearest-observer tree, and the paper's algorithm on top of it.

The tree is a balanced hierarchy of bounding boxes with up to `LANES` entries a node. A box
widens when an observer moves and a full node splits, so no update needs a rebuild. It holds
float32 copies of the observers, which only rule candidates out, with a margin for rounding.
Every decision is then taken in float64, and a tie goes to the oldest observer.

A "length" is a squared Euclidean distance, or a plain Manhattan one.
"""

from typing import NamedTuple

import numpy as np

from odm._lanes import (
    LANES,
    manhattan_to_boxes,
    manhattan_to_points,
    smallest_lane,
    squares_to_boxes,
    squares_to_points,
)
from odm.jit import kernel

MAX_LEVELS = 12
ROOT, HEIGHT, USED = range(3)
_EPSILON = float(np.finfo(np.float32).eps)
_LARGEST = float(np.finfo(np.float32).max)
_CLIP = 1e15  # clipping never lengthens a distance, and keeps float32 squares finite


class Tree(NamedTuple):
    """Nodes of level 0 hold observers. A "place" is `node * LANES + lane`."""

    points: np.ndarray  # (observer, column), float64
    planes: np.ndarray  # (node, column, lane): points, or low corners with the high at node + 1
    children: np.ndarray  # (node, lane)
    sizes: np.ndarray  # lanes in use, by node
    node_places: np.ndarray
    point_places: np.ndarray
    state: np.ndarray  # ROOT, HEIGHT, USED
    origin: np.ndarray  # planes hold (point - origin) * scale
    scale: float
    manhattan: bool


class Search(NamedTuple):
    """Working memory of one search, and its result in order of length."""

    query: np.ndarray
    gaps: np.ndarray  # (level, lane): lower bounds on the entries not yet visited
    path: np.ndarray
    found: np.ndarray
    lengths: np.ndarray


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


@kernel
def _coarse(value: float, origin: float, scale: float) -> np.float32:
    return np.float32(min(max((value - origin) * scale, -_CLIP), _CLIP))


@kernel
def _clear(tree: Tree, node: int, level: int) -> None:
    tree.sizes[node] = 0
    for column in range(tree.planes.shape[1]):
        for lane in range(LANES):
            tree.planes[node, column, lane] = np.inf
            if level:
                tree.planes[node + 1, column, lane] = np.inf


@kernel
def _new_node(tree: Tree, level: int) -> int:
    node = tree.state[USED]
    tree.state[USED] += 2 if level else 1
    tree.node_places[node] = -1
    _clear(tree, node, level)
    return node


@kernel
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


@kernel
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


@kernel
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


@kernel
def _partition(points: np.ndarray, order: np.ndarray, start: int, middle: int, stop: int) -> None:
    """Split `order[start:stop]` at `middle`, along the column in which those points vary most."""
    n_columns = points.shape[1]
    sums, squares = np.zeros(n_columns), np.zeros(n_columns)
    sample = range(start, stop, 1 + (stop - start) // 128)
    for position in sample:
        point, first = order[position], order[start]
        for column in range(n_columns):
            offset = points[point, column] - points[first, column]
            sums[column] += offset
            squares[column] += offset * offset
    widest, most = 0, -1.0
    for column in range(n_columns):
        scatter = squares[column] - sums[column] * sums[column] / len(sample)
        if scatter > most:
            widest, most = column, scatter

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

    level, node_size = np.int64(0), leaf_size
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


@kernel
def _split(tree: Tree, node: int, level: int) -> None:
    """Move half of a full node into a new sibling. Its parent must have room."""
    if node == tree.state[ROOT]:
        tree.state[ROOT], tree.state[HEIGHT] = _new_node(tree, level + 1), level + 1
        _attach(tree, tree.state[ROOT], level + 1, node)
    planes, top = tree.planes, node + min(level, 1)
    centres = np.zeros((LANES, planes.shape[1]))
    lanes, children = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    for lane in range(LANES):
        lanes[lane], children[lane] = lane, tree.children[node, lane]
        for column in range(planes.shape[1]):
            centres[lane, column] = planes[node, column, lane] + planes[top, column, lane]
    _partition(centres, lanes, np.int64(0), LANES // 2, len(lanes))

    sibling = _new_node(tree, level)
    _clear(tree, node, level)
    for rank in range(LANES):
        _attach(tree, node if rank < LANES // 2 else sibling, level, children[lanes[rank]])
    _fit_box(tree, node, level)
    _attach(tree, tree.node_places[node] // LANES, level + 1, sibling)


@kernel
def _insert(tree: Tree, point: int, neighbour: int) -> None:
    """Add a point to its neighbour's leaf, first splitting the full nodes from the top down."""
    while True:
        node, level = tree.point_places[neighbour] // LANES, np.int64(0)
        if tree.sizes[node] < LANES:
            _attach(tree, node, level, point)
            return
        while node != tree.state[ROOT] and tree.sizes[tree.node_places[node] // LANES] == LANES:
            node, level = tree.node_places[node] // LANES, level + 1
        _split(tree, node, level)


@kernel
def _length(rows: np.ndarray, row: int, points: np.ndarray, point: int, manhattan: bool) -> float:
    total = 0.0
    for column in range(rows.shape[1]):
        gap = rows[row, column] - points[point, column]
        total += abs(gap) if manhattan else gap * gap
    return total


@kernel
def _search(
    tree: Tree,
    search: Search,
    rows: np.ndarray,
    row: int,
    weights: np.ndarray,
    offsets: np.ndarray,
    wanted: int,
) -> int:
    """Find the nearest points whose weights reach `wanted`, and return how many they are.

    Each point's offset, which is not negative, is added to its length. With no weights, each
    point weighs 1 and has no offset.
    """
    query, gaps, path, found, lengths = search
    planes, manhattan, weighted = tree.planes, tree.manhattan, len(weights) > 0
    magnitude = 0.0
    for column in range(len(query)):
        query[column] = _coarse(rows[row, column], tree.origin[column], tree.scale)
        magnitude += abs(query[column])
    # Rounding the coordinates costs an absolute error, and summing them a relative one.
    margin = 2 * _EPSILON * magnitude + 1e-18
    stretch = tree.scale * (1 + _EPSILON * (len(query) + 2 * LANES))

    reach, count, weight = _LARGEST, 0, 0
    height = tree.state[HEIGHT]
    level, child = height + 1, tree.state[ROOT]
    while True:
        if level:
            level -= 1
            path[level] = child
            if level and manhattan:
                manhattan_to_boxes(gaps, level, planes, child, query)
            elif level:
                squares_to_boxes(gaps, level, planes, child, query)
            elif manhattan:
                manhattan_to_points(gaps, level, planes, child, query)
            else:
                squares_to_points(gaps, level, planes, child, query)
        else:
            length = _length(rows, row, tree.points, child, manhattan)
            length += offsets[child] if weighted else 0.0
            rank = count
            while rank and (length, child) < (lengths[rank - 1], found[rank - 1]):
                found[rank], lengths[rank] = found[rank - 1], lengths[rank - 1]
                rank -= 1
            found[rank], lengths[rank] = child, length
            count += 1
            weight += weights[child] if weighted else 1
            while True:
                last = weights[found[count - 1]] if weighted else 1
                if weight - last < wanted:
                    break
                count, weight = count - 1, weight - last
            if weight >= wanted:
                length = lengths[count - 1]
                reach = (length if manhattan else np.sqrt(length)) * stretch + margin
                reach = min(reach if manhattan else reach * reach, _LARGEST)

        lane = smallest_lane(gaps, level)
        while gaps[level, lane] > reach:
            level += 1
            if level > height:
                return count
            lane = smallest_lane(gaps, level)
        gaps[level, lane] = np.inf
        child = tree.children[path[level], lane]


@kernel
def nearest(
    tree: Tree,
    search: Search,
    rows: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    found: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Write each row's search result into the start of its line of `found` and `lengths`."""
    for row in range(len(rows)):
        for rank in range(_search(tree, search, rows, row, weights, offsets, found.shape[1])):
            found[row, rank], lengths[row, rank] = search.found[rank], search.lengths[rank]


@kernel
def observe(
    tree: Tree,
    search: Search,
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
    observers, no_weights, no_offsets = tree.points, populations[:0], scatters[:0]
    for row in range(len(rows)):
        if count == len(observers):
            return row, count
        _search(tree, search, rows, row, no_weights, no_offsets, np.int64(1))
        closest, length = search.found[0], search.lengths[0]
        distance = distances[row] = length if tree.manhattan else np.sqrt(length)
        if distance <= radii[closest]:
            population = populations[closest] = populations[closest] + 1
            if tree.manhattan or rule.inertia != 1:
                length = _length(rows, row, means, closest, np.bool_(False))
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
            radii[closest] = max(radii[closest] - rule.expansion * distance, rule.least_radius)
            labels[row] = closest
        else:
            radii[closest] += rule.expansion * distance
            for column in range(rows.shape[1]):
                observers[count, column] = means[count, column] = rows[row, column]
            radii[count] = max(rule.radius, rule.least_radius)
            populations[count], scatters[count], labels[row] = 1, 0.0, count
            _insert(tree, count, closest)
            count += 1
    return len(rows), count
