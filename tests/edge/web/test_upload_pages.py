import io
import json
import re
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image, ImageFilter

from edge.base.errors import BundleError
from edge.base.faults import FrameFault
from edge.base.records import Frame, Status
from edge.capture.rigs import CameraRig
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning.uploads import Upload, chosen_file
from edge.station import uploading
from edge.station.correcting import Grounds
from edge.station.station import Station
from edge.store import room
from edge.web.pages.uploads import said_of
from tests.support.stores import open_store, sql

ON_RIG = {"source": "rig", "specimen": "conventional", "objective": "simulated"}
FROM_FILES = {"source": "files", "specimen": "liquid-based", "um_per_px": "0,25"}
DAMAGED = b"\x89PNG, and no more"


def encoded(pixels, kind="PNG", blur=0):
    picture = Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(blur))
    picture.save(file := io.BytesIO(), kind, compress_level=1)
    return file.getvalue()


@pytest.fixture(scope="module")
def pictures(smears):
    return [encoded(smear.pixels) for smear in smears]


@pytest.fixture
def db(data_folder):
    with open_store(data_folder) as db:
        yield db


class Sender:
    """Does for slide 1 what the page's script does."""

    def __init__(self, visitor, db, scratch):
        self.visitor, self.db, self.scratch = visitor, db, scratch

    def choose(self, *files):
        listed = []
        for name, content in files:
            self.scratch.write_bytes(content)
            listed.append(vars(chosen_file(self.scratch, name)))
        return self.visitor.send("/scan/1/files", json.dumps(listed))

    def send(self, name, content, **more):
        return self.visitor.send(f"/scan/1/image?{urlencode({'name': name, **more})}", content)

    def add(self, *files):
        wanted = self.choose(*files).json["wanted"]
        return [self.send(*file).json for file, yes in zip(files, wanted, strict=True) if yes]

    def dismiss(self, source, reason="Not this slide"):
        return self.visitor.post("/scan/1/files/dismiss", source=source, reason=reason)

    def count(self):
        found = re.search(r"\d+ of \d+", self.visitor.get("/scan/1/files").json["count"])
        return found and found[0]

    def missing_after_finishing(self):
        dialog = self.visitor.get("/scan/1/files").json["finish"]
        listed = re.findall("<bdi>(.*?)</bdi>", dialog)
        self.visitor.post("/scan/1/finish")
        tally = self.db.slides.scan_record(1).tally
        assert sorted(tally.unreadable) == sorted(listed)
        assert self.db.slides.get(1).complete == (not listed and not tally.gaps)
        return listed


@pytest.fixture
def restart(visit, db, tmp_path):
    return lambda: Sender(visit(), db, tmp_path / "chosen")


@pytest.fixture
def up(restart):
    (sender := restart()).visitor.post("/scan", slide="up", **FROM_FILES)
    return sender


def test_uploaded_images_give_what_run_gives(visit, db, frames, edge_screen, data_folder):
    visitor = visit(rig=CameraRig())
    assert visitor.get("/scan").status_code == 200
    visitor.post("/scan", slide="up", **FROM_FILES)
    for name in "abca":
        answer = visitor.send(
            f"/scan/1/image?name=../{name}.png", (frames / f"{name}.png").read_bytes()
        )
        assert answer.json == {"sound": True, "message": "Screened."}
    visitor.post("/scan/1/finish")
    assert visitor.send("/scan/1/image?name=late.png", b"").status_code == 400

    edge_screen("run", frames, "--slide", "run", "--um-per-px", UM_PER_PX)
    uploaded, run = (list(db.frames.of_slide(db.slides.id_of(slide))) for slide in ("up", "run"))
    assert [frame.source for frame in uploaded] == ["a.png", "b.png", "c.png"]
    assert [frame.cells for frame in uploaded] == [frame.cells for frame in run]
    assert db.slides.get(db.slides.id_of("up")).complete
    assert not list((data_folder / "spool").iterdir())
    assert all(path.stat().st_mode & 0o077 == 0 for path in data_folder.rglob("*"))


@pytest.mark.parametrize("finisher", ["another device", "library", "run"])
def test_whoever_finishes_with_files_missing_leaves_it_incomplete_until_they_are_added(
    up, restart, db, pictures, frames, data_folder, edge_screen, finisher
):
    files = [("image.png", picture) for picture in pictures]
    up.choose(*files)
    up.send(*files[0])
    assert (other := restart()).count() == "1 of 3"
    assert "1 of 3" in other.visitor.get("/scan/1").text
    if finisher == "library":
        Station(data_folder).scanning.finish("up")
    elif finisher == "run":
        edge_screen("run", frames / "a.png", "--slide=up", "--resume")
    else:
        assert other.missing_after_finishing() == ["image.png (2)", "image.png (3)"]
    slide = db.slides.get(1)
    assert (slide.finished, slide.complete, slide.unread_count) == (True, False, 2)
    assert all(answer["sound"] for answer in other.add(*reversed(files)))
    assert other.missing_after_finishing() == []
    assert db.slides.stored(1).field_count == 3


def test_files_are_matched_by_content_whatever_their_names(up, smears):
    a, b, c = (encoded(smear.pixels, "BMP") for smear in smears)  # All are of one size.
    up.choose(("x.bmp", a), ("x.bmp", b), ("copy.bmp", a), ("y.bmp", c))
    assert up.count() == "0 of 3"
    up.add(("y.bmp", b), ("renamed.bmp", a))
    assert (up.count(), up.missing_after_finishing()) == ("2 of 3", ["y.bmp"])
    assert up.add(("copy.bmp", a)) == [{"sound": True, "message": "Seen before. It counts once."}]
    assert (up.missing_after_finishing(), up.db.slides.stored(1).field_count) == (["y.bmp"], 2)


@pytest.mark.parametrize("damage", [b"", DAMAGED], ids=["empty", "garbled"])
def test_damaged_files_that_are_alike_are_each_missing_once(up, db, pictures, damage):
    files = ("a.png", pictures[0]), ("b.png", damage), ("c.png", damage)
    for _ in range(2):
        assert [answer["sound"] for answer in up.add(*files)] == [True, False, False]
    assert len(db.frames.ids(1)) == 3
    assert up.send("new.png", pictures[1], replaces="b.png").json["sound"]
    up.add(*files, ("new.png", pictures[1]))
    assert (up.count(), up.missing_after_finishing()) == ("2 of 3", ["c.png"])


@pytest.mark.parametrize("finished_between", [False, True])
def test_only_the_whole_of_a_file_that_was_cut_short_clears_it_unasked(
    up, pictures, finished_between
):
    a, b, c = pictures
    up.add(("image.png", a[:100_000]), ("image.png", b))
    assert up.missing_after_finishing() == ["image.png"]
    up.add(("image.png", c))
    up.choose(("image.png", a))
    if finished_between:
        assert up.missing_after_finishing() == ["image.png", "image.png (4)"]
    assert up.send("image.png", a).json["sound"]
    assert up.missing_after_finishing() == []


def test_a_file_that_the_browser_could_not_open_is_matched_by_name_and_size(up, pictures):
    unopened = {"name": "a.png", "size": len(pictures[0]), "crc": None}
    up.visitor.send("/scan/1/files", json.dumps([unopened]))
    up.add(("a.png", pictures[1]))
    assert up.count() == "1 of 2"
    up.add(("a.png", pictures[0]))
    assert (up.count(), up.missing_after_finishing()) == ("2 of 2", [])


def test_only_a_field_that_the_slide_lacks_replaces_a_damaged_file(up, db, pictures, smears):
    a, b, c = pictures
    soft = draw_smear(800, 640, 9).pixels
    up.choose(("c.png", c))
    up.add(("a.png", a), ("b.png", DAMAGED), ("soft.png", encoded(soft, blur=12)))
    noise = np.random.default_rng(0).integers(0, 256, (640, 800, 3), np.uint8)
    no_good = [
        (a, "another file"),
        (encoded(smears[0].pixels, "JPEG"), "another file"),
        (c, "another file"),
        (encoded(soft), "another file"),
        (encoded(np.full((640, 800, 3), 235, np.uint8)), "Nothing in view"),
        (encoded(smears[1].pixels, blur=12), "A gap. Blurred"),
        (encoded(noise), "A gap"),
        (b[:3000], "Unreadable"),
    ]
    for content, why in no_good:
        answer = up.send("b.png", content, replaces="b.png").json
        assert re.search(f"{why}.* b.png is still missing", answer["message"])
        assert not answer["sound"]
    assert (up.missing_after_finishing(), db.slides.get(1).gap_count) == (["b.png"], 2)
    assert up.send("b.png", b, replaces="b.png").json["sound"]
    assert (up.missing_after_finishing(), db.slides.get(1).gap_count) == ([], 1)


def test_an_answer_says_that_a_field_is_a_gap_until_it_is_retaken(up, smears, pictures):
    blurred = ("a.png", encoded(smears[0].pixels, blur=12))
    (answer,) = up.add(blurred)
    assert re.match("A gap. Blurred.*fine focus.*new picture", answer["message"])
    assert "Gaps" in up.visitor.get("/scan/1/files").json["missing"]
    assert "gap" not in up.add(("b.png", pictures[0]), blurred)[1]["message"]
    assert "Gaps" not in up.visitor.get("/scan/1/files").json["missing"]


def test_an_answer_does_not_call_a_field_at_another_scale_screened():
    frame = Frame("a.png", Status.SCREENED, fault=FrameFault.WRONG_SCALE, gap=True)
    assert re.match("A gap, at another magnification.*check the objective", said_of(frame))


def test_a_list_that_has_lost_a_file_to_damage_cannot_be_finished(up, db, pictures, edge_screen):
    up.choose(("a.png", pictures[0]), ("b.png", pictures[1]))
    up.send("a.png", pictures[0])
    assert edge_screen("verify").status == 0
    sql(db, "DELETE FROM chosen_files WHERE name = 'b.png'")
    assert "damaged" in up.visitor.post("/scan/1/finish").text
    assert (db.slides.get(1).complete, edge_screen("verify").status) == (False, 1)


def test_system_files_are_skipped(up, db, pictures):
    junk = [(name, DAMAGED) for name in ("Thumbs.db", "._a.png", ".DS_Store", "DESKTOP.INI")]
    assert len(up.add(*junk, ("a.png", pictures[0]))) == 1
    assert "Skipped" in up.send(*junk[0]).json["message"]
    assert (up.count(), up.missing_after_finishing()) == ("1 of 1", [])


def test_a_file_is_dismissed_on_record_and_can_be_brought_back(up, db, pictures):
    files = ("a.png", pictures[0]), ("notes.txt", DAMAGED)
    up.choose(*files)
    up.send(*files[0])
    assert up.missing_after_finishing() == ["notes.txt"]
    up.send(*files[1])  # Its second unreadable frame.
    up.choose(("other.png", pictures[1]))
    assert up.dismiss("notes.txt", reason=" ").status_code == 400
    assert up.dismiss("a.png").status_code == 400
    assert up.dismiss("other.png").status_code == 200
    assert up.missing_after_finishing() == ["notes.txt"]
    up.dismiss("notes.txt")
    assert "dismissed" in up.add(*files)[1]["message"]
    assert (up.count(), db.slides.get(1).finished) == ("1 of 1", False)
    up.visitor.post("/scan/1/files/back", source="notes.txt")
    assert up.missing_after_finishing() == ["notes.txt"]
    up.dismiss("notes.txt")
    assert up.missing_after_finishing() == []
    assert [(c.change, c.reason) for c in db.slides.history(1).corrections] == [
        ("withdraw", "File other.png dismissed. Not this slide"),
        ("withdraw", "File notes.txt dismissed. Not this slide"),
        ("reinstate", "File notes.txt is wanted again"),
        ("withdraw", "File notes.txt dismissed. Not this slide"),
    ]


def test_adding_all_again_does_not_bring_a_withdrawn_field_back(up, db, pictures, data_folder):
    files = ("a.png", pictures[0]), ("b.png", pictures[1])
    up.add(*files)
    slide = Station(data_folder).correcting.withdraw("up", [1], Grounds("Another patient's"))
    assert "withdrawn" in up.add(*files)[1]["message"]
    assert db.slides.get(1) == slide


def test_choosing_more_files_reopens_a_slide_that_was_complete(
    up, db, pictures, smears, monkeypatch
):
    monkeypatch.setattr("edge.rules.tally.MAX_DOUBTFUL_SHARE", 0.5)
    up.add(("a.png", pictures[0]), ("b.png", encoded(smears[1].pixels, blur=12)))
    up.visitor.post("/scan/1/finish")
    assert db.slides.get(1).complete
    up.choose(("retake.png", pictures[1]))
    assert not db.slides.get(1).complete


@pytest.mark.parametrize(
    ("name", "size", "why"),
    [
        ("b.heic", 9, "not a JPEG"),
        (f"{'b' * 300}.png", 9, "not a JPEG"),
        ("b.png", 3_000_001, "3 MB"),
    ],
    ids=["heic", "long name", "oversized"],
)
def test_a_file_that_cannot_be_read_is_listed_with_why(up, pictures, monkeypatch, name, size, why):
    monkeypatch.setattr("edge.web.settings.MAX_PARCEL_MB", 3)
    _, answer = up.add(("a.png", pictures[0]), (name, b"x" * size))
    assert why in (answer.get("message") or answer["error"])
    assert why in up.visitor.get("/scan/1").text.partition('id="unread"')[2]
    (source,) = up.missing_after_finishing()
    up.send("b.png", pictures[1], replaces=source)
    assert up.missing_after_finishing() == []


def test_uploads_wait_for_the_microscope_and_never_turn_unreadable(up, db, pictures):
    up.visitor.post("/scan", slide="live", **ON_RIG)
    assert up.visitor.post("/scan", slide="third", **FROM_FILES).status_code == 303
    up.choose(file := ("a.png", pictures[0]))
    answer = up.send(*file)
    assert (answer.status_code, "live is being scanned" in answer.json["error"]) == (503, True)
    assert up.visitor.get("/scan/1/files").json["wait"] == answer.json["error"]
    assert up.visitor.send("/scan/2/files", "[]").status_code == 400
    up.visitor.post("/scan/2/aside")
    assert (db.frames.ids(1), up.send(*file).json["sound"]) == ([], True)
    assert up.missing_after_finishing() == []


def test_uploads_wait_for_a_full_disk_or_broken_models(up, db, pictures, monkeypatch):
    def broken(*_):
        raise BundleError("The bundle is damaged.")

    up.choose(file := ("a.png", pictures[0]))
    faults = (room, "RESERVE_MB", 1e12), (uploading.Models, "screener_of", broken)
    for fault, why in zip(faults, ("disk is full", "damaged"), strict=True):
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            answer = up.send(*file)
        assert (answer.status_code >= 500, why in answer.json["error"]) == (True, True)
    assert (db.frames.ids(1), up.count()) == ([], "0 of 1")


def test_a_list_that_is_malformed_or_too_long_is_refused_whole(up):
    def listing(*numbers):
        return json.dumps([{"name": "a.png", "size": 9, "crc": crc} for crc in numbers])

    most = uploading.MAX_MISSING
    malformed = ["", "{}", "[1]", "[" * 9999, listing(-1), listing("x"), listing(1, 2**32)]
    for body in (*malformed, listing(*range(most + 1))):
        assert up.visitor.send("/scan/1/files", body).status_code == 400
    assert up.visitor.send("/scan/1/files", " " * 2_000_000).status_code == 413
    assert up.count() is None
    up.visitor.send("/scan/1/files", listing(*range(most)))
    assert "At most" in up.visitor.send("/scan/1/files", listing(most)).json["error"]
    assert up.visitor.send("/scan/1/files", listing(0)).status_code == 200
    assert up.count() == f"0 of {most}"


@pytest.mark.parametrize("finished", [True, False], ids=["finished", "abandoned"])
def test_a_slide_of_which_nothing_was_read_does_not_use_up_its_id(up, data_folder, finished):
    (answer,) = up.add(("a.png", DAMAGED))
    assert (answer["sound"], "a.png" in answer["message"]) == (False, True)
    assert "leaves no slide" in up.visitor.get("/scan/1/files").json["finish"]
    if finished:
        assert "nothing is kept" in up.visitor.post("/scan/1/finish", follow=True).text
        assert Station(data_folder).review.slides() == []
    assert up.visitor.post("/scan", slide="up", **FROM_FILES).location == "/scan/2"
    assert up.send("a.png", DAMAGED).status_code == 400
    assert "nothing is kept" in up.visitor.get("/scan/1", follow_redirects=True).text


def test_what_is_missing_travels_in_backups_and_parcels(
    up, pictures, frames, tmp_path, data_folder
):
    up.choose(("a.png", pictures[0]), ("b.png", pictures[1]))
    up.send("a.png", pictures[0])
    backup = Station(data_folder).safekeeping.back_up(tmp_path / "backup").folder
    rig, laptop = Station(tmp_path / "rig"), Station(tmp_path / "laptop")
    for _ in range(2):
        rig.safekeeping.restore(backup, same_rig=True)
    assert rig.scanning.finish("up").unread_count == 1
    with rig.transfer.export("slides", tmp_path / "a.parcel").open("rb") as parcel:
        laptop.transfer.take_in(parcel)
    assert (laptop.review.slide("up").complete, laptop.review.slide("up").unread_count) == (
        False,
        1,
    )
    (frames / "b.png").write_bytes(pictures[1])
    rig.scanning.uploads.add(1, Upload("renamed.png"), frames / "b.png")
    assert rig.scanning.finish("up").complete
