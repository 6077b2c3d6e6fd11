"""Every way of scanning goes through the station, and meets the same rules."""

from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
import pytest
from PIL import Image

from edge import CallError, ImageError, Origin, PracticeRig, Screener, SourceField, Station
from edge.capture.simulator import Pose, SimulatedRig
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning import scan as scan_module
from edge.scanning.progress import Progress
from edge.scanning.uploads import Upload
from tests.support.stores import KEPT

CORNERS = [(0, 0), (1200, 400), (400, 0), (800, 200)]


@pytest.fixture
def station(data_folder):
    with Station(data_folder, KEPT / "bundle", rig=PracticeRig(0)) as station:
        yield station


@pytest.fixture(scope="module")
def tiles():
    whole = draw_smear(1840, 880, seed=2).pixels
    return [np.ascontiguousarray(whole[y : y + 480, x : x + 640]) for x, y in CORNERS]


@pytest.fixture
def files(tiles, tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(len(tiles))]
    for path, tile in zip(paths, tiles, strict=True):
        Image.fromarray(tile).save(path, compress_level=1)
    return paths


@dataclass
class Tiles:
    """A source of the test's own, which knows its scale and where its fields lie."""

    tiles: list
    um_per_px: float = UM_PER_PX
    origin: Origin = Origin.FILES

    def __len__(self):
        return len(self.tiles)

    def __iter__(self):
        for (x, y), tile in zip(CORNERS, self.tiles, strict=False):
            yield SourceField(f"{x},{y}", tile.copy, 0.3, (5000 + x * UM_PER_PX, y * UM_PER_PX))


def corners_px(station, barcode):
    places = station.review.field_places(barcode).values()
    return np.array([(p.x_um, p.y_um) for p in places]) / UM_PER_PX, {p.part for p in places}


def test_fields_keep_their_positions_once_finished_and_in_parcels_and_backups(
    station, files, tmp_path
):
    assert station.scanning.scan("S1", files, um_per_px=UM_PER_PX).complete
    laptop, new_card = Station(tmp_path / "laptop"), Station(tmp_path / "new")
    with station.transfer.export("slides", tmp_path).open("rb") as parcel:
        laptop.transfer.take_in(parcel)
    new_card.safekeeping.restore(station.safekeeping.back_up(tmp_path).folder)
    for each in (station, laptop, new_card):
        corners, parts = corners_px(each, "S1")
        assert (corners, parts) == (pytest.approx(np.array(CORNERS), abs=4), {0})


def test_any_finite_source_is_scanned_as_files_are_with_its_own_scale_and_positions(
    station, tiles, files
):
    own = station.scanning.scan("own", Tiles(tiles))
    assert replace(own, barcode="S1") == station.scanning.scan("S1", files, um_per_px=UM_PER_PX)
    assert corners_px(station, "own")[0] == pytest.approx(np.add(CORNERS, (5000 / UM_PER_PX, 0)))


def test_a_source_may_give_numpy_numbers_and_no_nonsense(station, tiles):
    assert station.scanning.scan("S1", Tiles(tiles[:1], np.float32(UM_PER_PX))).complete
    with pytest.raises(CallError, match="no x and y"):
        SourceField("a", tiles[0].copy, 0.3, (np.nan, 0))
    with pytest.raises(CallError, match="RGB order"):
        station.scanning.scan("S2", Tiles([np.zeros((480, 640, 4), np.uint8)]))
    assert [slide.barcode for slide in station.review.slides()] == ["S1"]


def test_a_scale_that_contradicts_the_sources_own_is_refused_naming_both(station, tiles):
    with pytest.raises(CallError, match=r"0\.25 .* 0\.5"):
        station.scanning.scan("S1", Tiles(tiles), um_per_px=0.5)
    assert station.review.slides() == []


@pytest.mark.parametrize(
    "wrong",
    [{}, {"um_per_px": 250}, {"um_per_px": 0.25, "specimen": "dry"}, {"objective": "99x"}],
)
def test_a_wrong_call_uses_up_no_barcode(station, files, wrong):
    with pytest.raises(CallError):
        station.scanning.scan("S1", files, **wrong)
    with pytest.raises(CallError):
        station.scanning.uploads.begin("S1", **wrong)
    with pytest.raises(CallError, match="no images"):
        station.scanning.scan("S1", [], um_per_px=UM_PER_PX)
    assert station.review.slides() == []


def test_a_camera_of_another_size_than_was_calibrated_uses_up_no_barcode(station, monkeypatch):
    def other_camera(barcode, exposure):
        camera = SimulatedRig(
            draw_smear(400, 300, 0).pixels, UM_PER_PX, repeat(Pose(0, 0)), (400, 300)
        )
        camera.free_running = True
        return camera

    monkeypatch.setattr(station.microscope.rig, "on_smear", other_camera)
    with pytest.raises(ImageError, match="calibrate again"):
        station.scanning.start_sweep("S1")
    with pytest.raises(ImageError, match="calibrate again"), station.scanning.sweep("S1"):
        pass
    assert station.review.slides() == []


def test_an_upload_does_not_read_the_frames_before_it_again(station, files, monkeypatch):
    uploads, reads, load = station.scanning.uploads, [], Progress.__init__
    monkeypatch.setattr(Progress, "__init__", lambda *given: reads.append(1) or load(*given))
    slides = [uploads.begin(barcode, um_per_px=UM_PER_PX) for barcode in "AB"]
    for path in files:
        for slide_id in slides:
            uploads.add(slide_id, Upload(path.name), path)
    assert len(reads) == len(slides)
    whole = station.scanning.scan("S1", files, um_per_px=UM_PER_PX)
    assert replace(station.scanning.finish("A"), barcode="S1") == whole


def test_uploads_take_account_of_what_another_program_added_between_them(station, files):
    other = Station(station.data_folder, KEPT / "bundle")
    slide_id = station.scanning.uploads.begin("A", um_per_px=UM_PER_PX)
    for each, path in zip((station, other, station, other), files, strict=True):
        each.scanning.uploads.add(slide_id, Upload(path.name), path)
    assert station.scanning.uploads.add(slide_id, Upload("again"), files[3]).status == "duplicate"
    whole = station.scanning.scan("S1", files, um_per_px=UM_PER_PX)
    assert replace(station.scanning.finish("A"), barcode="S1") == whole


def test_only_judging_runs_the_networks(station, tiles, monkeypatch):
    screener, slide_id = (
        station.models.screener,
        station.scanning.uploads.begin("A", um_per_px=0.25),
    )
    calls, locate = [], Screener.locate
    monkeypatch.setattr(Screener, "locate", lambda *given: calls.append(1) or locate(*given))
    with scan_module.Scan(station._store, slide_id) as scan:
        placed = scan.place(scan.prepare("a", tiles[0]))
        assert not calls
        judged = scan.judge(placed, screener)
        assert (len(calls), list(station.review.frames("A"))) == (1, [])
        assert [scan.commit(judged)] == list(station.review.frames("A"))
    assert len(calls) == 1


def test_a_bundle_that_is_installed_is_used_from_the_next_slide(data_folder, files):
    station = Station(data_folder)
    shipped = station.models.bundle.identity
    station.models.install(KEPT / "bundle")
    assert station.scanning.scan("S1", files[0], um_per_px=UM_PER_PX).bundle != shipped
