"""Finding the scale bars, labels and time stamps that a camera's program burns into a frame.

They never went through the lens, so their edges are steeper than the smear's, and they follow the
rows or columns exactly. Nuclei, ink and clots do neither.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from edge.imaging.pixels import Pixels, Plane

# Stamps grow with the frame, so only some of a larger one's pixels are looked at.
MAX_SIDE_PX = 2100
MIN_SIDE_PX = 64
# Shares of the frame's longer side.
MIN_BAR_LENGTH, MAX_HEIGHT, MAX_SPACE = 0.03, 0.06, 0.02
# Bars are looked for in so many columns, and writing in one row of so many.
BAR_COLUMNS, ROW_STRIDE = 128, 5
# In levels, over two pixels for a bar and one for writing. In a crisp or coarse picture, the steps
# of writing must also come near the steepest in most of its tiles.
MIN_BAR_STEP, MIN_STEP, TYPICAL_STEP_SHARE, TILES = 24, 45, 0.65, 4
# A row through "50 um" crosses more edges than this.
MIN_CROSSINGS = 7
# Of writing's steps, this share lies in straight strokes. Just above and below it there are few.
MIN_STRAIGHT_SHARE, MAX_STRAY_SHARE = 0.35, 0.25
# A bar is black, white or vivid, with room for JPEG's errors.
BLACK, WHITE, WHITER_BY, VIVID, INK_TOLERANCE = 24, 215, 6, 130, 16
# So many lower edges are tried with each upper one, and this share of the two may not show.
MAX_EDGES, MAX_HIDDEN_SHARE = 3, 0.3
# Smoothed letters and JPEG's ringing reach so far.
MARGIN_PX = 3

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""


def find_stamps(pixels: Pixels) -> list[Box]:
    by = math.ceil(max(pixels.shape) / MAX_SIDE_PX)
    if min(pixels.shape[:2]) < MIN_SIDE_PX * by:
        return []
    picture = _sampled(pixels, by, by) if by > 1 else pixels
    stride = max(6, max(picture.shape) // BAR_COLUMNS)
    rows = _sampled(picture, ROW_STRIDE, 1)
    boxes = [*_bars(_sampled(picture, 1, stride), stride), *_writing(picture, rows)]
    upright = _bars(np.asarray(cv2.transpose(_sampled(picture, stride, 1))), stride)
    boxes += [(top, left, bottom, right) for left, top, right, bottom in upright]
    return [
        (
            max(0, left - MARGIN_PX) * by,
            max(0, top - MARGIN_PX) * by,
            (right + MARGIN_PX) * by,
            (bottom + MARGIN_PX) * by,
        )
        for left, top, right, bottom in boxes
    ]


def _sampled(pixels: Pixels, down: int, across: int) -> Pixels:
    """`pixels[::down, ::across]`, which NumPy is slow to copy unless the rows stay whole."""
    if across == 1:
        return np.ascontiguousarray(pixels[::down])
    return np.asarray(cv2.resize(pixels, None, None, 1 / across, 1 / down, cv2.INTER_NEAREST))


def _steps(these: Pixels, those: Pixels) -> Plane:
    """The greatest difference in any colour."""
    red, green, blue = cv2.split(cv2.absdiff(these, those))
    return np.asarray(cv2.max(cv2.max(red, green), blue))


def _runs(marks: np.ndarray, down: int, across: int) -> Plane:
    """Only the marks that lie in a straight run of at least this odd length."""
    run = np.ones((down, across), np.uint8)
    return np.asarray(cv2.morphologyEx(marks.view(np.uint8), cv2.MORPH_OPEN, run, borderValue=0))


def _ink(pixels: Pixels, glass: int) -> np.ndarray:
    """White is ink only where it is whiter than the glass, which shows between any two cells."""
    red, green, blue = cv2.split(pixels)
    darkest, lightest = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    is_white = darkest > min(max(WHITE, glass + WHITER_BY), 255)
    return np.asarray(is_white | (lightest <= BLACK) | (lightest - darkest >= VIVID))


def _bars(columns: Pixels, stride: int) -> Iterator[Box]:
    """Ink of one colour between two level edges. `columns` are one in `stride` of the frame's."""
    side = max(len(columns), columns.shape[1] * stride)
    length = max(7, round(MIN_BAR_LENGTH * side / stride)) | 1
    # With an edge added above and below, for a box or banner that lies against the frame's own.
    columns = np.vstack([columns[[0, 0]] ^ 128, columns, columns[[-1, -1]] ^ 128])
    tops = _runs(_steps(columns[2:], columns[:-2]) > MIN_BAR_STEP, 1, length)
    edges, bottoms = np.flatnonzero(tops.any(axis=1)), tops.copy()
    if len(edges) < 2:
        return
    some = np.sort(np.minimum.reduce(cv2.split(columns[::16, ::2])), axis=None)
    for runs, inward in ((tops, 2), (bottoms, 0)):
        ink = _ink(columns[edges + inward], int(some[len(some) * 9 // 10]))
        runs[edges] = _runs(runs[edges] & ink, 1, length)
    for top in edges[tops[edges].any(axis=1)].tolist():
        reach = bottoms[top + 2 : top + int(MAX_HEIGHT * side)]
        for bottom in (top + 2 + np.flatnonzero(reach.any(axis=1))[:MAX_EDGES]).tolist():
            # Near the top, to pass over any writing in a box.
            within = min((top + bottom) // 2 + 1, top + 4)
            inside, above, below = columns[[within, top, bottom + 2]].astype(int)
            colour = np.median(inside[tops[top] > 0], axis=0)
            tolerance = INK_TOLERANCE + np.ptp(colour) / 10
            inked, over, under = (
                abs(row - colour).max(axis=1) < tolerance for row in (inside, above, below)
            )
            # A stretch goes on where what lies behind the bar hides one edge.
            is_bar = inked & ~(over & under)
            stretches = np.cumsum(~is_bar)
            for stretch in np.intersect1d(
                *(stretches[e > 0] for e in (tops[top], bottoms[bottom]))
            ):
                along = np.flatnonzero((stretches == stretch) & is_bar)
                is_long = len(along) >= max(length, 3 * (bottom - top) / stride)
                if is_long and (over | under)[along].mean() < MAX_HIDDEN_SHARE:
                    yield int(along[0] - 1) * stride, top - 2, int(along[-1] + 1) * stride, bottom


def _writing(picture: Pixels, rows: Pixels) -> Iterator[Box]:
    """Only the places where one of the `rows` crosses many steep steps are looked at closely."""
    side, steps = max(picture.shape), _steps(rows[:, 1:], rows[:, :-1])
    tiles = [np.array_split(band.max(axis=0), TILES) for band in np.array_split(steps, TILES)]
    least = max(
        MIN_STEP,
        TYPICAL_STEP_SHARE * float(np.median([tile.max() for band in tiles for tile in band])),
    )
    height = int(MAX_HEIGHT * side)
    crossings = cv2.boxFilter((steps > least).view(np.uint8), -1, (2 * height, 1), normalize=False)
    busy = (crossings >= MIN_CROSSINGS).view(np.uint8)
    for outline in cv2.findContours(busy, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, count = cv2.boundingRect(outline)
        x0, y0 = max(0, x - height), max(0, y * ROW_STRIDE - height // 2)
        near = picture[y0 : (y + count) * ROW_STRIDE + height // 2, x0 : x + width + height]
        for left, top, right, bottom in _lines(near, least, side):
            yield x0 + left, y0 + top, x0 + right, y0 + bottom


def _lines(picture: Pixels, least: float, side: int) -> Iterator[Box]:
    inner = picture[1:, 1:]
    across, down = (
        _steps(inner, before) > least for before in (picture[1:, :-1], picture[:-1, 1:])
    )
    steep = across | down
    joined = cv2.dilate(across.view(np.uint8), np.ones((1, int(MAX_SPACE * side) | 1), np.uint8))
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        part = across[y : y + height, x : x + width]
        crossings = np.count_nonzero(part[:, 1:] > part[:, :-1], axis=1)
        if crossings.max() < MIN_CROSSINGS:
            continue
        # Less the rows in which only a nucleus that touches it has steps.
        first, last = np.flatnonzero(crossings >= crossings.max() / 4)[[0, -1]].tolist()
        left, right = (x + np.flatnonzero(part[first : last + 1].any(axis=0))[[0, -1]]).tolist()
        top, bottom, height = y + first, y + last + 1, last + 1 - first
        if not (5 <= height <= MAX_HEIGHT * side and right - left >= 2 * height):
            continue
        if np.median(crossings[first : last + 1]) < MIN_CROSSINGS:
            continue
        box, run = np.s_[top:bottom, left : right + 1], max(3, height // 5) | 1
        straight = _runs(across[box], run, 1) | _runs(down[box], 1, run)
        around = across[max(0, top - height // 2) : bottom + height // 2, left : right + 1]
        stands_alone = around.sum() <= (1 + MAX_STRAY_SHARE) * across[box].sum()
        if stands_alone and straight[steep[box]].mean() >= MIN_STRAIGHT_SHARE:
            # Letters such as µ and p hang below the line, and capitals rise above it.
            yield left, top - height // 4, right + 2, bottom + height // 3
