"""The small networks that weigh evidence into log odds: of a wrong cell, or a real outlier."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from odm.archive import ArchiveFormat
from odm.jit import kernel
from outselect_py.tables import atomic_path

FORMAT = ArchiveFormat("outselect-judges", 1, "file of weights", "Train them again.")
TILE = 256


class Network(NamedTuple):
    """Each layer is (outputs, inputs + 1), with its biases last."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def log_odds(self, evidence: np.ndarray) -> np.ndarray:
        """From (measures, cells)."""
        if len(evidence) + 1 != self.first.shape[1]:
            raise ValueError("These weights are for other evidence. Train them again.")
        hidden = np.maximum(product(self.first, evidence), 0)
        hidden = np.maximum(product(self.second, hidden), 0)
        return product(self.last, hidden)[0]


@kernel
def product(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """One layer. A product by BLAS rounds a cell differently in another place of its batch."""
    outputs, n_inputs = np.empty((len(weights), inputs.shape[1]), np.float32), len(inputs)
    tile, total = np.zeros((n_inputs, TILE), np.float32), np.empty(TILE, np.float32)
    for start in range(0, inputs.shape[1], TILE):
        size = min(TILE, inputs.shape[1] - start)
        for k in range(n_inputs):
            source = inputs[k, start:]
            for i in range(size):
                tile[k, i] = source[i]
        for output, w in enumerate(weights):
            total[:] = w[n_inputs]
            for k in range(0, n_inputs - 3, 4):
                a, b, c, d = w[k], w[k + 1], w[k + 2], w[k + 3]
                for i in range(size):
                    pair = a * tile[k, i] + b * tile[k + 1, i]
                    total[i] += pair + (c * tile[k + 2, i] + d * tile[k + 3, i])
            for k in range(n_inputs - n_inputs % 4, n_inputs):
                a = w[k]
                for i in range(size):
                    total[i] += a * tile[k, i]
            target = outputs[output, start:]
            for i in range(size):
                target[i] = total[i]
    return outputs


def save_networks(networks: Mapping[str, Network], path: Path) -> None:
    arrays = {f"{name}/{n}": a for name, layers in networks.items() for n, a in enumerate(layers)}
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **FORMAT.pack(arrays, {"judges": list(networks)}))


@cache
def load_networks(path: Path) -> dict[str, Network]:
    def unpack(arrays: Mapping[str, np.ndarray], manifest: dict) -> dict[str, Network]:
        return {
            j: Network(*(arrays[f"{j}/{n}"].copy("C") for n in range(3)))
            for j in manifest["judges"]
        }

    return FORMAT.read(path, unpack)
