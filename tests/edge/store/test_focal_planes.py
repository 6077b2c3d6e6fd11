import numpy as np
import pytest

from edge.base.errors import CallError, DamageError, NotStoredError
from edge.imaging.jpeg import jpeg_of
from edge.scanning.scan import Scan
from edge.store.slide_record import FocalPlane
from edge.transfer.receiving import receive
from tests.edge.transfer.test_round_trip import edited
from tests.support.stores import open_store, packed, sql

OPEN = 6
PLANES = tuple(
    FocalPlane(offset, 0.25, jpeg_of(np.full((288, 288, 3), 120 + 20 * offset, np.uint8), 85))
    for offset in (-2, 0, 2)
)


@pytest.fixture
def cell(store):
    cell = store.frames.ranking(OPEN)[0]
    store.focal_planes.add(OPEN, cell, PLANES[::-1])
    return cell


def planes_in(store):
    slide_id = store.slides.id_of("open")
    found = store.frames.cells_as_found(slide_id)
    return {
        found.index(cell): store.focal_planes.of_cell(cell)
        for cell in store.focal_planes.cells(slide_id)
    }


def finish(store):
    with Scan(store, OPEN) as scan:
        scan.finish()


def test_a_cell_keeps_its_first_planes_in_order_and_only_while_its_scan_goes_on(store, cell):
    store.focal_planes.add(OPEN, cell, PLANES[:1])
    other = store.frames.ranking(OPEN)[1]
    assert (store.focal_planes.of_cell(cell), store.focal_planes.of_cell(other)) == (PLANES, ())
    assert (store.focal_planes.cells(OPEN), store.focal_planes.cells(1)) == ([cell], [])
    with pytest.raises(NotStoredError):
        store.focal_planes.add(OPEN, store.frames.ranking(1)[0], PLANES)
    for planes in ((), PLANES * 2):
        with pytest.raises(ValueError, match="planes"):
            store.focal_planes.add(OPEN, other, planes)
    finish(store)
    with pytest.raises(CallError, match="finished"):
        store.focal_planes.add(OPEN, other, PLANES)
    assert store.focal_planes.cells(OPEN) == [cell]
    assert not store.audit().problems


@pytest.mark.parametrize("finished", [False, True])
def test_they_reach_a_store_that_had_the_frames_before_they_were_taken(store, tmp_path, finished):
    with open_store(tmp_path / "early") as early, open_store(tmp_path / "late") as late:
        receive(early, packed(store, "slides", OPEN))
        store.focal_planes.add(OPEN, store.frames.ranking(OPEN)[0], PLANES)
        if finished:
            finish(store)
        for other in (early, late):
            receive(other, packed(store, "slides", OPEN))
            assert planes_in(other) == planes_in(store) != {}
            assert not other.audit().problems


def test_a_parcel_whose_planes_are_of_no_cell_is_refused(store, cell, tmp_path):
    def stray(frame):
        frame["field"]["stacks"][0]["cell"] = -1

    with open_store(tmp_path / "laptop") as laptop:
        (receipt,) = receive(laptop, edited(packed(store, "slides", OPEN), "0/0.json", stray))
        assert receipt.slide_id is None


@pytest.mark.parametrize(
    "damage", ["DELETE FROM focal_planes", "UPDATE focal_planes SET planes = '[]'"]
)
def test_damage_is_found_never_sent_and_mended_by_a_backup(
    store, cell, at, data_folder, tmp_path, damage
):
    good, bad, fresh, sound = *(tmp_path / name for name in "abc"), planes_in(store)
    assert at(data_folder, "backup", good).status == 0
    sql(store, damage)
    (problem,) = store.audit().problems
    assert (problem.slide, "1 of its 1 sets of focal planes" in problem.detail) == ("open", True)
    with pytest.raises(DamageError):
        store.focal_planes.of_cell(cell)
    with pytest.raises(DamageError):
        packed(store, "slides", OPEN)
    at(data_folder, "backup", bad)
    at(fresh, "restore", bad)
    with open_store(fresh) as restored:
        assert restored.audit().problems == (problem,)
        for each in (restored, store):
            at(each.folder, "restore", good)
            assert (planes_in(each), each.audit().problems) == (sound, ())
