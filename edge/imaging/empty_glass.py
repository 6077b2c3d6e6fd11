"""Telling empty glass, which may be dusty or unevenly lit, from a smear however faint or blurred.

Blur and haze take a smear's detail, but leave patches of stain. Dust is small and grey.
"""

import math

import cv2
import numpy as np

from edge.imaging.scaling import reduced
from edge.imaging.views import Views

# A frame of which so much is as deep as a nucleus needs no closer look.
DEEP, PLAINLY_FULL_SHARE = 8, 0.03
# At this scale noise is averaged away, and a nucleus still shows.
COARSE_UM_PER_PX, MAX_SIDE_PX = 2.5, 400
# In optical density. Colour must also be this share of the depth, as it is not in grey dust.
MIN_STAIN, MIN_TINT, MIN_COLOUR_SHARE, MIN_DEPTH = 0.025, 0.008, 0.06, 0.025
# A small nucleus is stained over so much, and a cell seen through haze tints so much.
MIN_STAINED_UM2, MIN_TINTED_UM2 = 30, 500
MAX_DUSTY_SHARE = 0.06
# What is left of an eyepiece's rim reaches this share of the frame into the lit part.
RIM_SHARE = 0.03
# The lamp's shading is a polynomial, of a lower degree over a frame that one cell could fill.
SMALL_FRAME_UM = 120
FITTED_SAMPLES = 2000


def is_empty_glass(views: Views) -> bool:
    if np.count_nonzero(views.texture >= DEEP) > PLAINLY_FULL_SHARE * views.texture.size:
        return False
    side = max(views.width, views.height)
    by = max(round(COARSE_UM_PER_PX / views.um_per_px), math.ceil(side / MAX_SIDE_PX))
    levels = reduced(views.cleaned, by).astype(np.float32)
    inside = np.ones(levels.shape[:2], bool)
    if views.lit_part:
        lit = views.lit_part.mask(levels.shape).view(np.uint8)
        inside = cv2.distanceTransform(lit, cv2.DIST_L2, 3) > RIM_SHARE * side / by
    if not inside.any():
        return False
    density = -np.log(cv2.GaussianBlur(levels, (3, 3), 0)[inside] + 16)
    glass = _shading(inside, density, 4 if side * views.um_per_px > SMALL_FRAME_UM else 1)
    depth = (density - glass).mean(axis=1)
    # A channel that the lamp has clipped gives grey a colour.
    is_clipped = (levels[inside].max(axis=1) >= 254) & (depth < MIN_DEPTH)
    colour = _colour(density - glass, glass, depth) * ~is_clipped - MIN_COLOUR_SHARE * abs(depth)
    stained_um2, tinted_um2 = (
        np.count_nonzero((colour > least) & (depth > 0)) * (by * views.um_per_px) ** 2
        for least in (MIN_STAIN, MIN_TINT)
    )
    is_clear = np.mean(depth > MIN_DEPTH) < MAX_DUSTY_SHARE
    return bool(stained_um2 < MIN_STAINED_UM2 and tinted_um2 < MIN_TINTED_UM2 and is_clear)


def _shading(inside: np.ndarray, density: np.ndarray, degree: int) -> np.ndarray:
    """The glass's own density, (n, 3), at the n places that are `inside`."""
    down, across = (np.vander(np.linspace(-1, 1, side), degree + 1, True) for side in inside.shape)
    powers = np.argwhere(np.indices((degree + 1,) * 2).sum(axis=0) <= degree).T
    stride = max(1, len(density) // FITTED_SAMPLES)
    y, x = np.argwhere(inside)[::stride].T
    terms, some = down[y][:, powers[0]] * across[x][:, powers[1]], density[::stride]
    depth = (some - terms @ np.linalg.lstsq(terms, some, rcond=None)[0]).mean(axis=1)
    # A second fit passes over the dust.
    clear = depth <= np.quantile(depth, 0.9)
    weights = np.linalg.lstsq(terms[clear], some[clear], rcond=None)[0]
    planes = [(down[:, powers[0]] * each) @ across[:, powers[1]].T for each in weights.T]
    return np.column_stack([plane[inside] for plane in planes])


def _colour(added: np.ndarray, glass: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """How far from grey the `added` density is. A deep speck may also lose the lamp's tint."""
    hue, tint = (each - each.mean(axis=1, keepdims=True) for each in (added, glass))
    lost = -(hue * tint).sum(axis=1) / ((tint * tint).sum(axis=1) + 1e-9)
    lost = lost.clip(0, (3 * depth).clip(0, 1))
    return np.asarray(np.linalg.norm(hue + lost[:, None] * tint, axis=1))
