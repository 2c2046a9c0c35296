"""Our bandwidths and densities against the ks that is installed, on both sides of 500 rows."""

import numpy as np
import pytest

from outselect_py.features.original import kernel_density, plugin_bandwidth
from outselect_py.r.original import definition_for, r_versions

from .tables import cloud, integers

SAMPLES = {
    "exact": cloud(150, 2, 0),
    "just_binned": cloud(501, 2, 1),
    "skewed": np.exp(cloud(900, 2, 2) / 3),
    "ties": integers(700, 2, 9, 3),
    "narrow": cloud(600, 2, 4) * [1, 0.01],
    "one_far_row": np.vstack([cloud(2000, 2, 5), [[400, -300]]]),
}
FIT = """function(cells, points) {
  sample <- matrix(cells, ncol = 2, byrow = TRUE)
  at <- matrix(points, ncol = 2, byrow = TRUE)
  H <- ks::Hpi(sample)
  c(H, ks::kde(sample, H = H, eval.points = at, compute.cont = FALSE)$estimate)
}"""


@pytest.mark.parametrize("name", SAMPLES)
def test_bandwidth_and_density(r, name):
    from rpy2.rinterface import FloatSexpVector

    sample = SAMPLES[name]
    at = np.vstack([sample, sample * 1.5 - 1])  # some are in the tails, or off the grid
    theirs = np.array(r(FIT)(FloatSexpVector(sample.ravel()), FloatSexpVector(at.ravel())))
    newer_ks = definition_for(r_versions(("ks",))).newer_ks

    bandwidth = plugin_bandwidth(sample, newer_ks=newer_ks)
    np.testing.assert_allclose(bandwidth.ravel(), theirs[:4], rtol=1e-7)
    density = kernel_density(sample, bandwidth, at, newer_ks=newer_ks)
    np.testing.assert_allclose(density, theirs[4:], rtol=1e-6, atol=1e-13 * density.max())
