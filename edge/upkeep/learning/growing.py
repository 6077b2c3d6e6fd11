"""Growing a site's hyperboxes in one pass, in the few dimensions that tell its cells apart."""

from collections.abc import Sequence

import numpy as np

from edge.rules.fmmn import fit_fmmn
from edge.screening.site import Kind, Site
from edge.upkeep.learning.examples import Examples, joined

# In hundreds of dimensions every cell is about as far from every box. So boxes lie along Fisher's
# discriminants, found among `COMPONENTS` principal ones. Alone those would follow a slide's stain,
# so they are shrunk, and a few of the components stay beside them at a lower weight.
COMPONENTS = 128
SHRINKAGE = 1.0
PLAIN_COMPONENTS, PLAIN_WEIGHT = 16, 0.15
# Small boxes, since a large one of normal cells could take in abnormal ones that it never saw.
THETA = 0.002
# Membership falls evenly all the way, so that it tells distance.
GAMMA = 1.0


def principal_axes(cells: Examples) -> np.ndarray:
    """(features, components)."""
    spread = cells.features.std(axis=0)
    spread += 0.1 * spread.mean() + 1e-9
    standardized = (cells.features - cells.features.mean(axis=0)) / spread
    _, directions = np.linalg.eigh(standardized.T @ standardized)
    return np.asarray(directions[:, ::-1][:, :COMPONENTS] / spread[:, None])


def _telling_axes(points: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    present, index = np.unique(kinds, return_inverse=True)
    means = np.array([points[kinds == kind].mean(axis=0) for kind in present])
    scatter, identity = np.cov(points - means[index], rowvar=False), np.eye(points.shape[1])
    sizes, directions = np.linalg.eigh(scatter + SHRINKAGE * scatter.diagonal().mean() * identity)
    whitening = directions / np.sqrt(sizes)
    between = np.linalg.svd((means - means.mean(axis=0)) @ whitening, full_matrices=False)[2]
    plain = identity[:, :PLAIN_COMPONENTS] / points[:, :PLAIN_COMPONENTS].std(axis=0).mean()
    return np.hstack([whitening @ between[: len(present) - 1].T, PLAIN_WEIGHT * plain])


def grow(principal: np.ndarray, bundle: Examples, own: Sequence[Examples], flag: float) -> Site:
    """Still without margins. Normal cells far under the `flag` threshold have nothing to teach."""
    cells = joined([bundle, *(of[of.abnormal | (of.scores >= flag / 2)] for of in own)])
    is_bundles = np.arange(len(cells.scores)) < len(bundle.scores)
    kinds = cells.abnormal + Kind.BUNDLE_NORMAL * is_bundles
    axes = (principal @ _telling_axes(cells.features @ principal, kinds)).astype(np.float32)
    order = np.random.default_rng(0).permutation(len(kinds))
    points = (cells.features @ axes)[order]
    return Site(axes, fit_fmmn(points, kinds[order], len(Kind), THETA, GAMMA, one_scale=True))
