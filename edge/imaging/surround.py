"""Finding the unlit surround of a frame: outside an eyepiece's circle, or black corners and edges.

The lit part is convex and has a clean outline. Dark material bulges into the light or is ragged,
so it is not taken for surround, and whatever lies within the outline stays, however dark.
"""

import cv2
import numpy as np

from edge.imaging.pixels import Pixels, Plane

# Of the frame's white. Stray light makes a surround grey, but leaves it darker than this.
MAX_SURROUND_LEVEL = 0.45
# The standard deviation of a surround's levels.
MAX_NOISE = 16
# The outline is drawn this share of the way from the surround's level to white.
OUTLINE_LEVEL = 0.15
MIN_WHITE = 50
# Of a piece of the outline, so much has light right beside it.
MIN_CLEAN_SHARE = 0.8
# Of the frame's shorter side. Unless all four corners are dark, less may outline a nucleus.
MIN_LONE_OUTLINE = 0.25
# Such a corner must also be as even as this, in levels.
MAX_LONE_SPREAD = 4
# A smaller lit part is a gap in opaque material, unless it is round.
MIN_LIT_SHARE, MIN_ROUND_SHARE, MAX_UNROUNDNESS = 0.45, 0.04, 0.02
# A soft rim is used from where it has this share of the light, and gains less with each pixel.
MIN_RIM_LIGHT, MAX_RIM_SLOPE = 0.4, 0.08
FULL_LIGHT = 0.92
CORNER_PX = 3


def may_have_surround(pixels: Pixels) -> bool:
    """Whether a corner is evenly dark, which rules most frames out at almost no cost."""
    step = max(2, max(pixels.shape) // 80)
    ends, white = (np.s_[:step], np.s_[-step:]), pixels[:: 2 * step, :: 2 * step].max()
    corners = (cv2.meanStdDev(pixels[rows, columns]) for rows in ends for columns in ends)
    return any(
        np.max(mean) < MAX_SURROUND_LEVEL * white and np.max(spread) < MAX_NOISE
        for mean, spread in corners
    )


def light_of(small: Pixels) -> np.ndarray | None:
    """The share of the light that each pixel gets, and 0 in the surround. None if there is none.

    `small` is the frame, reduced to a few hundred pixels a side.
    """
    red, green, blue = cv2.split(small)
    level = np.asarray(cv2.GaussianBlur(cv2.max(cv2.max(red, green), blue), (3, 3), 0), np.uint8)
    white = float(np.quantile(level, 0.98))
    ends = np.s_[:CORNER_PX], np.s_[-CORNER_PX:]
    corners = [float(level[rows, columns].mean()) for rows in ends for columns in ends]
    dark = [at for at in corners if at < MAX_SURROUND_LEVEL * white]
    if not dark or white < MIN_WHITE or min(level.shape) < 8 * CORNER_PX:
        return None
    # Glare can leave one side of a surround lighter than the other.
    blacks = sorted({min(dark), max(dark)}, reverse=True)
    fields = [level > black + OUTLINE_LEVEL * (white - black) for black in blacks]
    if len(dark) == len(corners) and max(dark) - min(dark) <= MAX_LONE_SPREAD:
        # A dense lesion at the rim can be as dark as an even surround, but has another colour.
        colour = small[:CORNER_PX, :CORNER_PX].mean(axis=(0, 1))
        fields.append(fields[0] | (abs(small - colour).max(axis=2) > MAX_NOISE))
    for field in fields:
        lit = _lit_part(level, field.view(np.uint8))
        if lit is not None:
            return _light_by_depth(level, lit)
    return None


def _lit_part(level: Plane, bright: Plane) -> Plane | None:
    square = np.ones((5, 5), np.uint8)
    # Writing or a reflection in the surround is thin or small, and no part of the field.
    _, parts, stats, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(bright, cv2.MORPH_OPEN, square)
    )
    areas = stats[1:, cv2.CC_STAT_AREA]
    if not len(areas):
        return None
    field = np.isin(parts, 1 + np.flatnonzero(areas >= areas.max() / 10)).view(np.uint8)
    hull = np.zeros(field.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(field)), [1])
    beside_light, outline = cv2.dilate(field, square) > 0, _outline(1 - hull)
    if (circle := _circle_through(outline & beside_light, outline.sum())) is not None:
        lit = hull | circle
        return lit if MIN_ROUND_SHARE <= lit.mean() < 1 else None
    count, labels = cv2.connectedComponents(1 - hull)
    pieces = [(labels == label).view(np.uint8) for label in range(1, count)]
    pieces = [piece for piece in pieces if beside_light[_outline(piece)].mean() >= MIN_CLEAN_SHARE]
    corners = sum(piece[[0, 0, -1, -1], [0, -1, 0, -1]].sum() for piece in pieces)
    lit = np.ones_like(field)
    for piece in pieces:
        if corners == 4 or _is_long_and_even(level, piece):
            lit -= piece
    return lit if MIN_LIT_SHARE <= lit.mean() < 1 else None


def _outline(surround: Plane) -> np.ndarray:
    return np.asarray(
        cv2.dilate(surround, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > surround
    )


def _is_long_and_even(level: Plane, piece: Plane) -> bool:
    inside = level[cv2.erode(piece, np.ones((3, 3), np.uint8)) > 0]
    if not len(inside) or _outline(piece).sum() < MIN_LONE_OUTLINE * min(level.shape):
        return False
    return bool(np.median(abs(inside - np.median(inside))) <= MAX_LONE_SPREAD)


def _circle_through(clean: np.ndarray, outline_px: int) -> Plane | None:
    """The disc on whose rim the `clean` part of the outline lies, if there is one."""
    y, x = np.nonzero(clean)
    if len(x) < max(outline_px, min(clean.shape)) / 2:
        return None
    terms = np.column_stack([2 * x, 2 * y, np.ones(len(x))])
    across, down, _ = np.linalg.lstsq(terms, x * x + y * y, rcond=None)[0]
    radii = np.hypot(x - across, y - down)
    is_inside = 0 <= down < clean.shape[0] and 0 <= across < clean.shape[1]
    if not is_inside or radii.std() > MAX_UNROUNDNESS * radii.mean():
        return None
    centre, radius = (round(across), round(down)), int(radii.mean() - radii.std())
    return np.asarray(cv2.circle(np.zeros(clean.shape, np.uint8), centre, radius, [1], cv2.FILLED))


def _light_by_depth(level: Plane, lit: Plane) -> np.ndarray:
    """The clearest glass at each distance from the outline shows how the light fades toward it."""
    depth = cv2.distanceTransform(lit, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    rings = np.rint(depth).astype(int).clip(0, max(4, int(depth.max() / 2)))
    glass = [np.quantile(level[rings == ring], 0.9) for ring in np.unique(rings)]
    light = np.maximum.accumulate(np.interp(np.arange(rings.max() + 1), np.unique(rings), glass))
    light = (light / max(FULL_LIGHT * light[-1], 1)).clip(0, 1)
    usable = (light >= MIN_RIM_LIGHT) & (np.diff(light, append=1) <= MAX_RIM_SLOPE)
    first = max(2, int(usable.argmax()))
    return np.asarray(np.interp(depth, np.arange(len(light)), light) * (depth >= first), np.float32)
