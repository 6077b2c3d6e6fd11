import cmath
import math
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.imaging import map_tiles
from edge.imaging.jpeg import jpeg_of, picture_in
from edge.imaging.map_tiles import NOT_DRAWN_YET, TileKey, Tiler
from edge.imaging.mosaic import LEAST_APART_UM, Box, Mosaic, Piece, packed
from edge.imaging.registration.move import Move
from edge.imaging.stitching import NOT_SCANNED, Layer, damaged_layer, layer_of, stitched

SIZE = 160 + 120j
RED, BLUE = (220, 60, 60), (60, 60, 220)


def plain(colour):
    return np.full((120, 160, 3), colour, np.uint8)


def is_colour(pixels, colour):
    return (abs(pixels.astype(int) - colour).max(axis=-1) < 12).all()


@pytest.mark.parametrize("degrees", [0, 3, 90, 180])
def test_a_turned_field_is_drawn_where_it_lies_to_a_fraction_of_a_pixel(degrees):
    picture = plain(0)
    picture[28:32, 38:42] = 255
    move = Move(128.3 + 127.6j, cmath.rect(1, math.radians(degrees)))
    drawn = stitched([(Piece(0, SIZE, move), Layer(picture))], 10 + 20j, 0.5, 512)[..., 0]
    spot = cv2.moments(np.where(drawn > NOT_SCANNED[0], drawn, 0))
    middle = complex(spot["m10"], spot["m01"]) / spot["m00"] + 0.5 + 0.5j
    assert abs(10 + 20j + middle * 0.5 - move.apply(40 + 30j)) < 0.15


def two(second=None, first=None, **how):
    """They overlap from 100 to 160 µm."""
    return [
        (Piece(0, SIZE, Move(0), **how), first or Layer(plain(RED))),
        (Piece(1, SIZE + 4, Move(100)), second or Layer(plain(BLUE))),
    ]


def test_the_seam_lies_midway_and_goes_around_a_cell_also_across_tiles():
    bare = stitched(two(), 0, 1, 256)
    assert is_colour(bare[60, :127], RED)
    assert is_colour(bare[60, 133:], BLUE)
    assert is_colour(bare[121:], NOT_SCANNED)
    layers = two(nuclei=(129 + 60j,))
    whole = stitched(layers, 0, 1, 256)
    assert is_colour(whole[42:78, 111:147], RED)
    assert (stitched(layers, 135, 1, 100) == whole[:100, 135:235]).all()


def test_a_cell_that_its_own_field_cut_is_shown_from_the_field_that_has_it_whole():
    assert is_colour(stitched(two(nuclei=(152 + 60j,)), 0, 1, 256)[45:75, 137:167], BLUE)


def test_a_softer_or_damaged_picture_shows_only_where_there_is_no_other():
    for layers in (two(rank=-1), two(first=damaged_layer())):
        drawn = stitched(layers, 0, 1, 256)
        assert is_colour(drawn[:120, 101:], BLUE)
        assert drawn[:120, :99].max(axis=2).min() > 100


def test_the_dark_around_a_round_view_hides_no_neighbour():
    round_view = cv2.circle(plain(5), (80, 60), 55, BLUE, -1)
    drawn = stitched(two(second=layer_of(jpeg_of(round_view, 90), (160, 120))), 0, 1, 256)
    assert drawn[:120, :159].max(axis=2).min() > 100
    assert is_colour(drawn[60, 170:220], BLUE)


places, sides = st.floats(-1e4, 1e4), st.floats(1, 2e4)


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(places, places, sides, sides), min_size=1, max_size=12))
def test_packed_parts_never_touch_and_the_first_stays(parts):
    boxes = {n: Box(x, y, x + wide, y + high) for n, (x, y, wide, high) in enumerate(parts)}
    shifts = packed(boxes)
    assert shifts[0] == 0
    for a, b in combinations([box.moved(shifts[n]) for n, box in boxes.items()], 2):
        apart = max(b.left - a.right, a.left - b.right, b.top - a.bottom, a.top - b.bottom)
        assert apart > LEAST_APART_UM - 1e-6


def test_a_large_mosaic_comes_in_drafts_and_each_picture_is_decoded_once(monkeypatch):
    monkeypatch.setattr(map_tiles, "FINE_TILES_MB", 0.01)
    jpeg, read = jpeg_of(plain(RED), 90), []
    tiler = Tiler(lambda key: read.append(key) or jpeg)
    mosaic = Mosaic([Piece(n, 5 * SIZE, Move(2048 * n + 500 + 500j)) for n in range(4)])

    def colours(version):
        tile = tiler.tile(mosaic, version, TileKey(-5, 0, 0), patience_s=0)
        return tile.draft, np.asarray(picture_in(tile.jpeg))[25, 28::64]

    for drawn in range(1, 5):
        draft, row = colours("one")
        assert draft == (drawn < 4)
        assert is_colour(row[:drawn], RED)
        assert is_colour(row[drawn:], NOT_DRAWN_YET)
    while colours("another")[0]:
        pass
    assert read == [0, 1, 2, 3]
    for column in range(20):
        tiler.tile(mosaic, "one", TileKey(0, column, 2), 0)
    assert 0 < tiler._fine.used <= 10_000
