"""The mean and spread of weighted points, to which the proposals are fitted."""

import numpy as np

from feargen.analysis.mixture.kernel.compiled import compiled

_NEGLIGIBLE_WEIGHT = 1e-5  # Most points have less, and skipping them is why this is compiled.


@compiled
def add_moments(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, means: np.ndarray, products: np.ndarray
) -> None:
    """Add the points' weighted offsets from each centre to `means`, and their products to `products`.

    `weights` is by person, component and point. `points` is by person, component, coordinate and point, and
    has one component where they all share the points.
    """
    people, components, size = centres.shape
    offset = np.empty(size)
    for person in range(people):
        for component in range(components):
            own = points[person, component % points.shape[1]]
            for point in range(weights.shape[2]):
                weight = weights[person, component, point]
                if weight < _NEGLIGIBLE_WEIGHT:
                    continue
                for index in range(size):
                    offset[index] = own[index, point] - centres[person, component, index]
                for index in range(size):
                    means[person, component, index] += weight * offset[index]
                    for column in range(size):
                        products[person, component, index, column] += weight * offset[index] * offset[column]
