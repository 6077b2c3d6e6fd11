"""A whole slide's file as fields: overlapping tiles, without those that are bare glass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from edge.imaging.decoding import Header
from edge.imaging.empty_glass import is_empty_glass
from edge.imaging.formats.picture import DAMAGED, Kind, Picture, UnfitError, refusing
from edge.imaging.frame_checks import MIN_WHITE
from edge.imaging.pixels import Pixels, Region, too_large_for_a_frame
from edge.imaging.scaling import reduced
from edge.imaging.views import Views

# With its margins. The shipped finder covers it in four of its own tiles, and two of a 40× scan
# fit in the memory that the workers may hold.
SIDE_UM, MAX_SIDE_PX = 420.0, 2400
# Around its core, a tile shows at least so much, in which the reviewer sees a border's cells whole.
MARGIN_UM = 24.0
# The finder may place a nucleus so differently in two tiles. Both take those that are as near to
# their border, and the slide's map then counts each once.
SHARED_UM = 4.5
# Bare glass is told at a scale up to this, at which a lone nucleus still shows.
SURVEY_UM_PER_PX = 2.0
# What was not scanned is this black, in a straight run that is longer than any cell.
BLACK, MIN_BLACK_RUN_UM = 2, 60.0
# JPEG smudges the edge of the black over so many pixels.
RINGING_PX = 8
# The edge of the black differs a little between a file and its reduced copy. More is damage.
MAX_LOST_SHARE, DIM = 0.03, 150


@dataclass(frozen=True, eq=False)
class Tile:
    """Its `pixels` show that `region` of the file. The `core` is the part that is its own."""

    region: Region
    core: Region
    pixels: Pixels


def is_one_field(header: Header, um_per_px: float) -> bool:
    """Whether a file is read whole, and neither in tiles nor as a video."""
    if header.kind is Kind.SLIDE:
        return max(header.width, header.height) <= min(SIDE_UM / um_per_px, MAX_SIDE_PX)
    is_large = too_large_for_a_frame(header.width, header.height, um_per_px)
    return header.kind is Kind.PICTURE and not is_large


def grid(width: int, height: int, um_per_px: float, edge_um: float) -> list[tuple[Region, Region]]:
    """Row by row, each tile's region and the part of it that no other tile's core has.

    A cell is whole in a tile if its nucleus is at least `edge_um` inside it.
    """
    margin = math.ceil(max(MARGIN_UM, edge_um + SHARED_UM) / um_per_px)
    core = max(int(min(SIDE_UM / um_per_px, MAX_SIDE_PX)) - 2 * margin, 2 * margin)

    def spans(length: int) -> Iterator[tuple[int, int]]:
        return pairwise(np.linspace(0, length, math.ceil(length / core) + 1, dtype=int).tolist())

    whole = Region(0, 0, width, height)
    cores = (Region(x, y, r - x, b - y) for (y, b), (x, r) in product(spans(height), spans(width)))
    return [(_grown(each, margin, whole), each) for each in cores]


def _grown(region: Region, by: int, within: Region) -> Region:
    left, top = max(region.left - by, within.left), max(region.top - by, within.top)
    right = min(region.left + region.width + by, within.left + within.width)
    bottom = min(region.top + region.height + by, within.top + within.height)
    return Region(left, top, right - left, bottom - top)


def tiles_of(
    picture: Picture, um_per_px: float, edge_um: float, on_progress: Callable[[float], None]
) -> Iterator[Tile]:
    """Raises ImageError at the first that cannot be read. `on_progress` gets the share done."""
    places = grid(picture.width, picture.height, um_per_px, edge_um)
    for done, (region, own) in enumerate(places):
        on_progress(done / len(places))
        with refusing(picture.name):
            tile = _tile(
                picture, region, _grown(own, math.ceil(SHARED_UM / um_per_px), region), um_per_px
            )
        if tile:
            yield tile
            del tile


def _tile(picture: Picture, region: Region, own: Region, um_per_px: float) -> Tile | None:
    survey = picture.reduced_region(own, SURVEY_UM_PER_PX / um_per_px)
    # Black in the reduced copy may be damage to that copy alone.
    is_trusted = survey is not None and bool(survey.max(axis=2).min() > BLACK)
    if (
        survey is not None
        and is_trusted
        and _is_bare(survey, um_per_px * own.width / survey.shape[1])
    ):
        return None
    pixels = picture.region(region)
    core = Region(own.left - region.left, own.top - region.top, own.width, own.height)
    if survey is not None and _lost_share(pixels[core.rows_and_columns], survey) > MAX_LOST_SHARE:
        raise UnfitError(DAMAGED)
    by = max(1, int(SURVEY_UM_PER_PX / 2 / um_per_px))
    if not is_trusted and _is_bare(reduced(pixels[core.rows_and_columns], by), by * um_per_px):
        return None
    return Tile(region, core, with_glass_for_black(pixels, um_per_px))


def _lost_share(pixels: Pixels, survey: Pixels) -> float:
    """What is black, although the file's reduced copy has a picture of it."""
    small = cv2.resize(pixels, survey.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    black, dim = (cv2.inRange(p, (0,) * 3, (most,) * 3) for p, most in ((small, 0), (survey, DIM)))
    return cv2.countNonZero(cv2.subtract(black, dim)) / black.size


def _is_bare(pixels: Pixels, um_per_px: float) -> bool:
    if pixels.max() <= BLACK:
        return True
    pixels = with_glass_for_black(pixels, um_per_px)
    # Evenly dark, it is ink, and hides what may be under it.
    return bool(np.median(pixels[::4, ::4]) >= MIN_WHITE) and is_empty_glass(
        Views(pixels, um_per_px)
    )


def with_glass_for_black(pixels: Pixels, um_per_px: float) -> Pixels:
    """Scanners and stitchers leave black what they have no picture of. It would pass for ink."""
    black = cv2.inRange(pixels, np.zeros(3), np.full(3, float(BLACK)))
    run = round(MIN_BLACK_RUN_UM / um_per_px) | 1
    if cv2.countNonZero(black) < run:
        return pixels
    lines = np.ones((1, run), np.uint8), np.ones((run, 1), np.uint8)
    runs = cv2.bitwise_or(*(cv2.morphologyEx(black, cv2.MORPH_OPEN, line) for line in lines))
    rim = max(2, min(RINGING_PX, round(2 / um_per_px)))
    unscanned = cv2.dilate(runs, np.ones((2 * rim + 1,) * 2, np.uint8)) > 0
    if not unscanned.any():
        return pixels
    scanned = pixels[::4, ::4][~unscanned[::4, ::4]]
    glass = np.quantile(scanned, 0.95, axis=0) if len(scanned) else np.full(3, 255)
    return np.where(unscanned[..., None], glass.astype(np.uint8), pixels)
