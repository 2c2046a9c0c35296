"""Train a small network, and keep it as plain arrays."""

import numpy as np
from sklearn.neural_network import MLPClassifier

from outselect_py.detectors.network import Network
from outselect_py.threads import serial_libraries

FIRST_RATE = 3e-3
STAGES = 4


def train_network(
    evidence: np.ndarray,
    is_true: np.ndarray,
    weight: np.ndarray,
    hidden: tuple[int, int],
    epochs: int,
    penalty: float = 1e-4,
) -> Network:
    """`evidence` has one row per case. The learning rate falls to a third at each stage."""
    X, weight = np.asarray(evidence, "f4"), (weight / weight.mean()).astype("f4")
    centre, spread = X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float) + 1e-3
    X -= centre
    X /= spread
    model = MLPClassifier(
        hidden, alpha=penalty, batch_size=1_024, random_state=0, warm_start=True, tol=0
    )
    with serial_libraries():
        for rate in FIRST_RATE / 3.0 ** np.arange(STAGES):
            model.set_params(learning_rate_init=rate, max_iter=epochs // STAGES)
            model.fit(X, is_true, sample_weight=weight)
    weights, biases = [w.T.astype(float) for w in model.coefs_], list(model.intercepts_)
    weights[0] /= spread
    biases[0] = biases[0] - weights[0] @ centre
    layers = (np.column_stack(layer) for layer in zip(weights, biases, strict=True))
    return Network(*(np.ascontiguousarray(layer, "f4") for layer in layers))
