"""The small networks that weigh evidence into log odds: of a wrong cell, or a real outlier."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from odm.archive import ArchiveFormat
from odm.jit import kernel, subroutine

FORMAT = ArchiveFormat("outselect-judges", 1, "file of weights", "Train them again.")
TILE = 256


class Network(NamedTuple):
    """Each layer is (outputs, inputs + 1), with its biases last."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def log_odds(self, evidence: np.ndarray) -> np.ndarray:
        """From (measures, cases)."""
        return self.of_cells([evidence[:, None]])[0]

    def of_cells(self, evidence: Sequence[np.ndarray]) -> np.ndarray:
        """As (facets, rows), from arrays of (measures, facets, rows), as if they were stacked.

        One of (measures, facets) holds for all rows, so it is weighed only once.
        """
        is_shared = np.repeat([part.ndim == 2 for part in evidence], [*map(len, evidence)])
        if len(is_shared) + 1 != self.first.shape[1]:
            raise ValueError("These weights are for other evidence. Train them again.")
        weights, biases = self.first[:, :-1], self.first[:, -1:]
        parts = [part for part in evidence if part.ndim == 3]
        if shared := [part for part in evidence if part.ndim == 2]:
            biases = biases + weights[:, is_shared] @ np.vstack(shared)
        else:
            biases = biases.repeat(parts[0].shape[1], axis=1)
        first = self.first.compress(np.append(~is_shared, True), axis=1)
        return _through((first, self.second, self.last), biases, parts)[0]


def product(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """One layer alone, from (measures, cases)."""
    return _through((weights,), weights[:, -1:].copy(), [inputs[:, None]])[:, 0]


def _through(layers: tuple[np.ndarray, ...], biases: np.ndarray, parts: list[Any]) -> np.ndarray:
    shape = parts[0].shape[1:]
    flat = [np.ascontiguousarray(part).reshape(len(part), math.prod(shape)) for part in parts]
    flat += [flat[0][:0]] * (-len(flat) % 8)  # Each length of a tuple would be compiled anew.
    return _forward(layers, biases, tuple(flat)).reshape(len(layers[-1]), *shape)


@kernel
def _forward(layers: Any, biases: np.ndarray, evidence: Any) -> np.ndarray:
    """A tile of cells goes through all layers while it is in the cache.

    The first layer takes its `biases` by facet. A product by BLAS would round a cell differently in
    another place of its batch.
    """
    n_cells, width = evidence[0].shape[1], 0
    for weights in layers:
        width = max(width, max(weights.shape) + 4)
    outputs, n_rows = np.empty((len(layers[-1]), n_cells), np.float32), n_cells // biases.shape[1]
    inputs, sums = np.zeros(width * TILE, np.float32), np.zeros(width * TILE, np.float32)
    for start in range(0, n_cells, TILE):
        size, line = min(TILE, n_cells - start), 0
        for measures in evidence:
            for measure in range(len(measures)):
                source, target, line = measures[measure, start:], inputs[line * TILE :], line + 1
                for i in range(size):
                    target[i] = source[i]
        for facet in range(start // n_rows, (start + size - 1) // n_rows + 1):
            first = max(facet * n_rows - start, 0)
            for line in range(len(biases)):
                target, bias = sums[line * TILE + first :], biases[line, facet]
                for i in range(min((facet + 1) * n_rows - start, size) - first):
                    target[i] = bias
        for depth in range(len(layers)):
            weights, padded = layers[depth], (size + 7) // 8 * 8
            for line in range(len(weights) * (depth > 0)):
                target, bias = sums[line * TILE :], weights[line, -1]
                for i in range(size):
                    target[i] = bias
            _apply(weights, inputs, sums, padded)
            for line in range(len(weights)):
                source, target = sums[line * TILE :], inputs[line * TILE :]
                if depth < len(layers) - 1:
                    for i in range(size):
                        target[i] = np.float32(0) if source[i] < 0 else source[i]
                else:
                    target = outputs[line, start:]
                    for i in range(size):
                        target[i] = source[i]
    return outputs


@partial(subroutine, fused=True)
def _apply(weights: np.ndarray, inputs: np.ndarray, sums: np.ndarray, size: int) -> None:
    """Add to the sums. Four take three inputs at a time: so many weights fit in registers."""
    n_outputs, n_inputs = len(weights), weights.shape[1] - 1

    def three(output: int, k: int) -> tuple[Any, Any, Any]:
        line, zero = weights[min(output, n_outputs - 1)], np.float32(0)
        second = line[k + 1] if k + 1 < n_inputs else zero
        return line[k], second, line[k + 2] if k + 2 < n_inputs else zero

    for line in range(n_inputs * TILE, (n_inputs + 2) * TILE, TILE):
        for i in range(size):
            inputs[line + i] = 0
    for output in range(0, n_outputs, 4):
        total = sums[output * TILE :]
        for k in range(0, n_inputs, 3):
            a, b = three(output, k), three(output + 1, k)
            c, d = three(output + 2, k), three(output + 3, k)
            given = inputs[k * TILE :]
            for i in range(size):
                x, y, z = given[i], given[TILE + i], given[2 * TILE + i]
                total[i] = total[i] + a[0] * x + a[1] * y + a[2] * z
                total[TILE + i] = total[TILE + i] + b[0] * x + b[1] * y + b[2] * z
                total[2 * TILE + i] = total[2 * TILE + i] + c[0] * x + c[1] * y + c[2] * z
                total[3 * TILE + i] = total[3 * TILE + i] + d[0] * x + d[1] * y + d[2] * z


def save_networks(networks: Mapping[str, Network], path: Path) -> None:
    arrays = {f"{name}/{n}": a for name, layers in networks.items() for n, a in enumerate(layers)}
    FORMAT.write(path, arrays, {"judges": list(networks)})


@cache
def load_networks(path: Path) -> dict[str, Network]:
    def unpack(arrays: Mapping[str, np.ndarray], manifest: dict) -> dict[str, Network]:
        return {
            j: Network(*(arrays[f"{j}/{n}"].copy("C") for n in range(3)))
            for j in manifest["judges"]
        }

    return FORMAT.read(path, unpack)
