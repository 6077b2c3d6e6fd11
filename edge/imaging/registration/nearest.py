"""Pairing places with their nearest, in bounded memory: a large frame has thousands of nuclei."""

import numpy as np

PAIRS_AT_ONCE = 250_000


def nearest(places: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the index of the nearest other and its distance. With none, 0 and inf."""
    indices, distances = np.zeros(len(places), np.intp), np.full(len(places), np.inf)
    if len(others):
        count = max(1, PAIRS_AT_ONCE // len(others))
        for part in (slice(at, at + count) for at in range(0, len(places), count)):
            apart = abs(places[part, None] - others)
            indices[part], distances[part] = apart.argmin(axis=1), apart.min(axis=1)
    return indices, distances
