"""Build the tree that `_kernels.py` searches and grows."""

import numpy as np

from odm import _kernels
from odm._kernels import BLOCK_ROWS, LANES, MAX_LEVELS, Tree, Walk


def kernel_array(values: np.ndarray) -> np.ndarray:
    """Give rows the one array type that the kernels are compiled for."""
    return np.require(values, np.float64, ["C", "W", "A", "E"])


def sample_and_origin(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few of the points, and their middle, around which float32 loses little."""
    sample = points[:: 1 + len(points) // 16]
    return sample, np.sort(sample, axis=0)[len(sample) // 2]


def build_tree(points: np.ndarray, count: int, metric: str) -> Tree:
    """Index the first `count` points, with room for the others. The tree shares `points`."""
    tree = _build_tree(points, count, metric, np.float32)
    return _build_tree(points, count, metric, np.float64) if _is_blurred(tree) else tree


def _is_blurred(tree: Tree) -> bool:
    """Whether rounding hides the gaps inside many leaves, as in a tight cluster very far out.

    Searches would still be exact, but would check every observer in that cluster.
    """
    pairs = tree.points[tree.children[tree.is_leaf & (tree.sizes > 1), :2]]
    gaps = np.abs(pairs[:, 0] - pairs[:, 1]).sum(axis=1)
    margins = 8 * tree.epsilon * np.abs(pairs[:, 0] - tree.origin).sum(axis=1)
    return int(np.count_nonzero((gaps > 0) & (gaps < margins))) > max(2, len(pairs) // 16)


def _build_tree(points: np.ndarray, count: int, metric: str, dtype: type[np.floating]) -> Tree:
    capacity, n_columns = points.shape
    n_leaves = 2 * capacity // LANES + 2  # a split leaves nodes half full
    n_nodes = n_leaves + 8 * n_leaves // LANES + 2 * MAX_LEVELS
    sample, origin = sample_and_origin(points[:count])
    extents = np.sort(np.abs(sample - origin).max(axis=1))
    extent = float(extents[len(extents) // 2] or extents[-1] or 1)
    tree = Tree(
        points=points,
        planes=_aligned_planes(n_nodes, n_columns, dtype),
        children=np.zeros((n_nodes, LANES), np.int64),
        sizes=np.zeros(n_nodes, np.int64),
        is_leaf=np.zeros(n_nodes, np.bool_),
        node_places=np.zeros(n_nodes, np.int64),
        point_places=np.zeros(capacity, np.int64),
        state=np.zeros(3, np.int64),
        split_space=(np.empty((LANES, n_columns)), np.arange(LANES), np.arange(LANES)),
        origin=origin,
        scale=1 / max(extent, 1e-150),
        epsilon=float(np.finfo(dtype).eps),
        manhattan=metric == "manhattan",
    )
    _kernels.build(tree, np.arange(count), LANES if count == capacity else LANES * 7 // 8)
    return tree


def _aligned_planes(n_nodes: int, n_columns: int, dtype: type[np.floating]) -> np.ndarray:
    """A vector load that straddles two cache lines costs double."""
    size = n_nodes * n_columns * LANES
    memory = np.zeros(size + 16, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(n_nodes, n_columns, LANES)


def new_walk(tree: Tree, wanted: int = 1) -> Walk:
    n_nodes, n_columns, _ = tree.planes.shape
    return Walk(
        queries=np.empty((BLOCK_ROWS, n_columns), tree.planes.dtype),
        leaf_gaps=np.empty((BLOCK_ROWS, n_nodes), np.float32),
        state=np.zeros(4, np.int64),
        gaps=_aligned_planes(1, MAX_LEVELS, np.float32)[0],
        path=np.empty(MAX_LEVELS, np.int64),
        found=np.empty(wanted + 1, np.int64),
        distances=np.empty(wanted + 1),
    )
