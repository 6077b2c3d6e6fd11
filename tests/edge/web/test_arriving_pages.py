"""Mistakes while a whole slide's file, or a folder of slides, is being sent."""

import json
import threading
from urllib.parse import urlencode

import pytest

from benchmarks.arriving.writing import write_svs
from edge.imaging.synthetic import UM_PER_PX
from edge.scanning import large_files
from edge.station import batches
from tests.support.arriving import SIZE, counted, times_found
from tests.support.image_variants import saved

pytestmark = pytest.mark.usefixtures("small_tiles")
FROM_FILES = {"source": "files", "specimen": "liquid-based", "um_per_px": "0.25"}


@pytest.fixture
def svs(tmp_path, wide_smear):
    return write_svs(tmp_path / "a.svs", wide_smear.pixels, SIZE, UM_PER_PX).read_bytes()


@pytest.fixture
def rig(visit):
    visitor = visit()
    visitor.station = visitor.client.application.extensions["station"]
    visitor.wait = lambda: visitor.station.scanning.jobs.latest.ended.wait(100)
    return visitor


@pytest.fixture
def halfway(monkeypatch, rig):
    """The first job stands still after three tiles, until it is stopped."""
    reached, tiles_of = threading.Event(), large_files.tiles_of

    def held(*arguments):
        for count, tile in enumerate(tiles_of(*arguments)):
            while count == 3 and (job := rig.station.scanning.jobs.running).number == 1:
                reached.set()
                arguments[-1](0.5)
                job.ended.wait(0.01)
            yield tile

    monkeypatch.setattr(large_files, "tiles_of", held)
    return reached


def test_a_slide_that_is_stopped_stays_incomplete_until_its_file_is_added_again(
    rig, svs, halfway, wide_smear
):
    rig.post("/scan", slide="S", **FROM_FILES)
    assert rig.send("/scan/1/image?name=a.svs", svs).json == {"job": 1}
    assert halfway.wait(100)
    assert rig.get("/scan/1/files").json["job"]["done"] == 0.5
    assert "0 of 1 file read" in rig.get("/scan/1/files").json["count"]
    assert rig.send("/scan/1/image?name=a.svs", svs).status_code == 503
    assert rig.post("/scan/1/finish").status_code == 400
    rig.post("/scan/1/files/stop")
    assert "Stopped" in rig.get("/scan/1/files").json["job"]["message"]
    assert not rig.station.scanning.finish("S").complete
    for _ in range(2):
        rig.send("/scan/1/image?name=a.svs", svs)
        rig.wait()
    assert rig.station.scanning.finish("S").complete
    assert {*times_found(wide_smear, counted(rig.station, "S"))} == {1}


@pytest.mark.parametrize("query", ["name=a.svs", "name=b.svs&replaces=a.svs"])
def test_a_whole_copy_takes_the_place_of_one_that_was_cut_off(rig, svs, query):
    rig.post("/scan", slide="S", **FROM_FILES)
    assert not rig.send("/scan/1/image?name=a.svs", svs[:20000]).json.get("sound")
    rig.send(f"/scan/1/image?{query}", svs)
    rig.wait()
    assert rig.station.scanning.finish("S").complete


def test_a_partly_read_slide_is_replaced_by_its_good_copy_and_by_nothing_less(
    rig, svs, tmp_path, wide_smear, smears
):
    rig.post("/scan", slide="S", **FROM_FILES)
    start = len(svs) * 6 // 10
    other = write_svs(tmp_path / "b.svs", wide_smear.pixels[::-1], SIZE, UM_PER_PX).read_bytes()
    for query, content in (
        ("name=a.svs", svs[:start] + bytes(20000) + svs[start + 20000 :]),
        ("name=b.png&replaces=a.svs", saved(smears[0].pixels, "PNG")),
        ("name=b.svs&replaces=a.svs", other),
    ):
        rig.send(f"/scan/1/image?{query}", content)
        rig.wait()
        assert rig.station.scanning.uploads.unread(1) == ("a.svs",)
    rig.send("/scan/1/image?name=a.svs", svs)
    rig.wait()
    assert rig.station.scanning.uploads.unread(1) == ()
    rig.send("/scan/1/image?name=b.svs", other)
    rig.wait()
    assert "has one already" in rig.get("/scan/1/files").json["job"]["message"]


def test_a_scanners_picture_of_the_label_is_not_asked_for(rig):
    rig.post("/scan", slide="S", **FROM_FILES)
    files = [{"name": n, "size": len(n), "crc": 1} for n in ("S9.tif", "S9_label.jpg", "b.jpg")]
    assert rig.send("/scan/1/files", json.dumps(files)).json["wanted"] == [True, False, True]


def begin(rig, *groups):
    return rig.post("/scan/files", group=list(groups), specimen="conventional")


def send(rig, number, path, content):
    return rig.send(f"/scan/files/{number}/file?{urlencode({'path': path})}", content)


def screen(rig, number, group, **sizes):
    listed = [{"path": f"{name}.svs", "size": size} for name, size in sizes.items()]
    return rig.send(f"/scan/files/{number}/{group}/screen", json.dumps(listed))


@pytest.mark.parametrize(
    "path", ["../a", "/a", "a//b", "a/../../b", "a\\b", "a/b/c/d", "", "é" * 200]
)
def test_a_senders_path_leads_nowhere_else(rig, data_folder, path):
    begin(rig, "A")
    assert send(rig, 1, path, b"x").status_code == 400
    assert not [each for each in data_folder.parent.rglob("*") if each.name in ("a", "b", "d")]


def test_a_slide_whose_files_have_not_all_come_is_not_screened(rig, svs):
    begin(rig, "A", "B")
    send(rig, 1, "A.svs", svs)
    screen(rig, 1, 0, A=len(svs), lost=5)
    assert "Not all of its files" in rig.get("/scan/files/status").json["summary"]
    assert not list(rig.station.review.slides())


def test_a_second_sender_waits_unless_the_first_has_gone(rig, svs, monkeypatch, data_folder):
    begin(rig, "A")
    send(rig, 1, "A.svs", svs)
    assert begin(rig, "B").status_code == 400
    monkeypatch.setattr(batches, "ABANDONED_AFTER_S", 0)
    assert "Not finished" in rig.get("/scan/files").text
    assert begin(rig, "B").json == {"number": 2}
    assert send(rig, 1, "A.svs", svs).status_code == 400
    assert not list((data_folder / "spool").iterdir())


def test_a_folder_that_is_stopped_goes_on_when_it_is_chosen_again(rig, svs, halfway):
    for number in (1, 2):
        begin(rig, "A", "B")
        send(rig, number, "A.svs", svs)
        screen(rig, number, 0, A=len(svs))
        if number == 1:
            assert halfway.wait(100)
            rig.post("/scan/files/stop")
            assert "2 are not" in rig.get("/scan/files").text
    rig.wait()
    assert rig.station.review.slide("A").complete
    assert len(rig.station.review.field_ids("A")) == 6


def test_what_a_power_cut_left_of_an_upload_is_removed(visit, data_folder):
    (left := data_folder / "spool/arriving-1/files").mkdir(parents=True)
    (left / "upload.svs").write_bytes(b"label")
    visit()
    assert not left.parent.exists()
