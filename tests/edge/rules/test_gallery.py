from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.records import Cell
from edge.rules import wording
from edge.rules.gallery import (
    ROW_LENGTH,
    SCREEN_LENGTH,
    TOUCHING_UM,
    Candidate,
    Suspicion,
    Tile,
    by_kind,
    first_screen,
    suspicion_of,
    tiles_of,
)

HIGH, LOW, UNCERTAIN = Suspicion.HIGH_GRADE, Suspicion.LOW_GRADE, Suspicion.UNCERTAIN
_PLACES = st.builds(complex, st.integers(-150, 150), st.integers(-40, 40))
_ROWS = st.tuples(
    st.sampled_from(Suspicion), st.floats(0, 1), st.booleans(), st.integers(0, 1), _PLACES
)
slides = st.lists(_ROWS, max_size=60).map(
    lambda rows: [Candidate(number, *row) for number, row in enumerate(rows)]
)


def at(number, x_um, kind=HIGH, abnormality=0.9, cut=False, part=0):
    return Candidate(number, kind, abnormality, cut, part, complex(x_um))


@given(slides)
def test_every_flagged_cell_is_in_one_tile_and_never_behind_a_milder_kind(cells):
    tiles, kinds = tiles_of(cells), list(Suspicion)
    listed = [cell for tile in tiles for cell in tile.cells]
    assert len(listed) == len(set(listed))
    assert {cell.id for cell in cells if cell.suspicion is not Suspicion.UNFLAGGED} <= set(listed)
    for tile in tiles:
        assert tile.suspicion is cells[tile.cells[0]].suspicion
        assert all(
            kinds.index(cells[n].suspicion) >= kinds.index(tile.suspicion) for n in tile.cells
        )
        assert 1 <= tile.count <= len(tile.cells)


@given(slides)
def test_no_two_tiles_are_of_cells_that_touch(cells):
    for one, other in combinations((cells[tile.cells[0]] for tile in tiles_of(cells)), 2):
        assert one.part != other.part or abs(one.at - other.at) > TOUCHING_UM


def test_a_clump_is_one_tile_and_a_nucleus_found_twice_counts_once():
    clump = [at(0, 0), at(1, 3), at(2, 25, LOW, 0.99), at(3, 50), at(4, 75)]
    assert tiles_of([*clump, at(5, 0, part=1)]) == [
        Tile((0, 1, 3, 4, 2), HIGH, 4),
        Tile((5,), HIGH, 1),
    ]


def test_a_cut_cell_comes_behind_whole_ones_and_behind_its_own_whole_view():
    cells = [at(0, 0, abnormality=1, cut=True), at(1, 2), at(2, 99, abnormality=1, cut=True)]
    assert [tile.cells for tile in tiles_of(cells)] == [(1, 0), (2,)]


@given(st.lists(st.integers(0, 50), min_size=len(Suspicion), max_size=len(Suspicion)))
def test_no_kind_crowds_out_another(counts):
    kinds = {
        kind: [Tile((n,), kind, 1) for n in range(count)]
        for kind, count in zip(Suspicion, counts, strict=True)
        if count
    }
    screen = first_screen(kinds)
    shown = by_kind(screen)
    assert len(screen) == min(SCREEN_LENGTH, sum(counts))
    for kind in kinds.keys() - {Suspicion.UNFLAGGED}:
        assert len(shown[kind]) >= min(ROW_LENGTH, len(kinds[kind]))
        assert shown[kind] == kinds[kind][: len(shown[kind])]
        assert Suspicion.UNFLAGGED not in shown or shown[kind] == kinds[kind]


@pytest.mark.parametrize(
    ("label", "flagged", "high_grade_vote", "kind", "caption"),
    [
        ("ASC-H", True, 0, HIGH, "▲ ASC-H"),
        ("LSIL", True, 0, LOW, "▲ LSIL"),
        ("NILM", True, 0, UNCERTAIN, "▲ Uncertain"),
        ("NILM", True, 0.45, HIGH, "▲ Uncertain"),
        ("koilocyte", True, 0, Suspicion.UNGRADED, "▲ koilocyte"),
        ("NILM", False, 0, Suspicion.UNFLAGGED, "NILM"),
    ],
)
def test_a_cells_kind_and_caption(bundle, label, flagged, high_grade_vote, kind, caption):
    manifest = bundle.manifest
    vote = dict.fromkeys(manifest.classes, 0) | {"HSIL": high_grade_vote}
    cell, abnormal = (
        Cell(label, 0.5, flagged, {"m": vote}, None, 0, 0),
        (*manifest.abnormal, "koilocyte"),
    )
    assert suspicion_of(cell, abnormal, manifest.slide_rule) is kind
    assert wording.caption(cell, abnormal) == caption
