import ast
import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat

import pytest
from PIL import Image

from edge.base.locks import camera_lock
from edge.base.records import Origin
from edge.capture import simulator
from edge.capture.practice import PracticeRig
from edge.capture.rigs import CameraRig
from edge.capture.simulator import Fault, Pose, by_hand
from edge.imaging.calibration import Calibration
from edge.imaging.synthetic import UM_PER_PX
from edge.scanning import advice
from edge.scanning.uploads import Upload
from edge.station.review import Review
from edge.station.station import Station
from edge.web.plain_words import plain
from tests.support.pages import Visitor
from tests.support.stores import ROOT, open_store, sql

ON_RIG = {"source": "rig", "specimen": "conventional", "objective": "simulated"}
FROM_FILES = {"source": "files", "specimen": "liquid-based", "um_per_px": "0,25"}


class BenchCamera(CameraRig):
    """The camera's rig, with the simulator where the camera would be."""

    def probe(self):
        return ("simulator",)

    def on_smear(self, barcode, exposure):
        smear, poses = simulator.demo_slide(columns=1, rows=1)
        return simulator.SimulatedRig(smear, simulator.UM_PER_PX, poses)

    on_empty_glass = PracticeRig.on_empty_glass
    on_micrometer = PracticeRig.on_micrometer


@pytest.fixture
def db(data_folder):
    with open_store(data_folder) as db:
        yield db


def status_when(visitor, holds):
    for _ in range(2400):
        if holds(status := visitor.get("/scan/1/status").json):
            return status
        time.sleep(0.05)
    pytest.fail(f"The scan stayed at {status}")


def test_two_browsers_at_once_start_only_one_scan(visit, db):
    app = visit().client.application
    with ThreadPoolExecutor() as pool:
        answers = pool.map(
            lambda s: Visitor(app, "127.0.0.1").post("/scan", slide=s, **ON_RIG), "ABC"
        )
        assert sorted(answer.status_code for answer in answers) == [303, 400, 400]
    assert len(Review(db).slides()) == 1


def test_a_camera_that_another_program_has_uses_up_no_slide_id(visit, db, data_folder):
    with camera_lock(data_folder):
        assert "camera is in use" in visit().post("/scan", slide="A", **ON_RIG).text
    assert Review(db).slides() == []


def test_a_scan_put_aside_resumes_after_a_restart_and_counts_no_field_twice(visit, db):
    visitor = visit()
    visitor.post("/scan", slide=" A\r\n", **ON_RIG)
    status_when(visitor, lambda status: status["fields"])
    assert Image.open(io.BytesIO(visitor.get("/scan/live.jpg").data)).width <= 640
    visitor.post("/scan/1/pause")
    assert visitor.get("/scan/1/status").json["advice"] == advice.PAUSED
    assert "under way" in visitor.send("/transfer/upload", b"").json["error"]
    assert visit().get("/scan/1/status").json["phase"] == "elsewhere"
    visitor.post("/scan/1/aside")
    kept = list(db.frames.of_slide(db.slides.id_of("A")))
    assert not db.slides.get(db.slides.id_of("A")).complete

    visitor = visit()
    assert "already stored" in visitor.post("/scan", slide="A", **ON_RIG).text
    visitor.post("/scan/1/resume")
    status = status_when(visitor, lambda status: status["advice"] == advice.SOURCE_ENDED)
    assert status["fields"] == 6
    assert visitor.post("/scan/1/finish").location == "/slides/1"
    assert list(db.frames.of_slide(db.slides.id_of("A")))[: len(kept)] == kept
    slide = db.slides.get(db.slides.id_of("A"))
    assert (slide.complete, slide.origin) == (True, Origin.SIMULATOR)


@pytest.mark.parametrize("fields", [0, 1])
def test_a_scan_that_loses_its_camera_says_so_and_keeps_its_id(visit, db, monkeypatch, fields):
    poses = chain([Pose(0, 0)] * 3 * fields, repeat(Pose(0, 0, Fault.HANG)))
    monkeypatch.setattr(simulator, "by_hand", lambda stops: poses)
    monkeypatch.setattr("edge.scanning.live.feed.MAX_REOPENINGS", 1)
    visitor = visit()
    visitor.post("/scan", slide="A", **ON_RIG | {"specimen": "liquid-based"})
    status_when(visitor, lambda status: status["phase"] == ("aside" if fields else "done"))
    page = visitor.get("/scan/1", follow_redirects=True).text
    assert "stopped answering" in page
    if fields:
        assert db.slides.can_resume(db.slides.id_of("A"))
    else:
        assert 'name="slide" value="A"' in page
        assert 'value="liquid-based" checked' in page
        assert not Review(db).has("A")


def test_finishing_a_slide_with_no_picture_leads_back_to_its_form(visit, db):
    (visitor := visit()).post("/scan", slide="A", **FROM_FILES)
    page = visitor.post("/scan/1/finish", follow=True).text
    assert all(text in page for text in ("No picture was read", 'value="A"', 'value="0.25"'))
    assert visitor.post("/scan", slide="A", **FROM_FILES).location == "/scan/2"


def test_every_unfinished_slide_is_listed_and_the_specimen_is_remembered(visit):
    visitor = visit()
    assert 'value="conventional" checked' in visitor.get("/scan").text
    for number in range(12):
        visitor.post("/scan", slide=f"U{number}", **FROM_FILES)
    first, second = (visit().get(f"/scan?page={page}").text for page in (0, 1))
    assert re.findall(r">U(\d+)<", first + second) == [str(n) for n in reversed(range(12))]
    assert ("page=1" in first, "page=2" in second) == (True, False)
    assert 'value="liquid-based" checked' in first


def test_a_gap_shows_as_soon_as_it_is_stored_and_is_retaken_after_finish(visit, db, monkeypatch):
    route = by_hand([Pose(0, 0), Pose(960, 0, Fault.DEFOCUS)])
    monkeypatch.setattr(simulator, "by_hand", lambda stops: route)
    (visitor := visit()).post("/scan", slide="A", **ON_RIG)
    status_when(visitor, lambda status: status["advice"] == advice.SOURCE_ENDED)
    version, parts = map(visitor.get("/scan/1/progress?version=1-0").json.get, ("version", "parts"))
    assert visitor.get(f"/scan/1/progress?version={version}").json["parts"] == {}
    assert "Gap: blurred" in parts["progress"]
    assert "1 gap to retake" in parts["progress"]
    assert "1 blurred" in parts["unscreened"]
    assert visitor.get(re.search(r'src="(.*?)"', parts["gaps"])[1]).mimetype == "image/jpeg"
    visitor.post("/scan/1/finish")
    assert "Finished, 1 gap to retake" in visitor.get("/scan").text

    route = by_hand([Pose(960, 0)])
    (visitor := visit()).post("/scan/1/resume")
    assert visitor.get("/scan/1/status").json["phase"] == "unidentified"
    visitor.post("/scan/1/barcode", barcode="a")
    status_when(visitor, lambda status: status["fields"] == 2)
    visitor.post("/scan/1/finish")
    assert (db.slides.get(1).complete, db.slides.get(1).gaps) == (True, {})


def test_the_page_warns_of_a_wrong_scale_and_of_shared_pictures_before_finish(visit, frames):
    visitor = visit()
    for number, (slide, scale) in enumerate([("right", "0.25"), ("wrong", "0.7")], 1):
        visitor.post("/scan", slide=slide, **FROM_FILES | {"um_per_px": scale})
        for path in sorted(frames.iterdir()):
            uploads = visitor.client.application.extensions["station"].scanning.uploads
            uploads.add(number, Upload(path.name), path)
        page = visitor.get(f"/scan/{number}").text
        assert ("for the scale given" in page, "also in slide right" in page) == (number == 2,) * 2
    assert "0.7 µm per pixel" in page
    assert "Liquid-based" in page


@pytest.mark.parametrize(
    ("came_from", "back"),
    [
        ("http://localhost/scan?page=1", "/scan?page=1"),
        ("http://localhost/scan/9", None),
        ("http://localhost/scan/1/pause", None),
        ("http://localhost//scan", "/scan"),
        ("http://elsewhere.invalid/scan", None),
        ("http://[", None),
    ],
)
def test_an_error_page_leads_back_to_the_page_before(visit, came_from, back):
    page = visit().get("/scan/9", headers={"Referer": came_from}).text
    assert re.findall(r'href="([^"]*)">Go back', page) == [back] * bool(back)


def test_an_error_page_names_no_command_and_no_part_of_http(store, visitor):
    sql(store, "UPDATE slides SET score = 9 WHERE id = 6")
    page = visitor.get("/scan/6").text
    assert "Slide open is damaged in the store. Tell the laboratory lead." in page
    for refused in (visitor.get("/scan/1/pause"), visitor.post("/scan")):
        assert "That did not work: go back" in refused.text


def test_no_message_of_the_rig_reaches_a_page_with_a_command_in_it():
    messages = []
    for package in ("capture", "imaging", "scanning", "screening", "station", "store", "transfer"):
        for path in (ROOT / "edge" / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                for part in ast.walk(node) if isinstance(node, ast.Raise) else ():
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        messages.append(part.value)
    for_a_terminal = re.compile(r"`|--\w").search
    assert sum(map(bool, map(for_a_terminal, messages))) > 10
    assert [message for message in map(plain, messages) if for_a_terminal(message)] == []
    assert plain("Slide A--b is stored: check it.") == "Slide A--b is stored: check it."


def test_an_objective_is_not_replaced_unasked_even_from_its_last_step(visit, db):
    visitor = visit(rig=BenchCamera())
    last_step = "/calibrate/empty-field?objective=40x&um_per_px="
    assert visitor.post(f"{last_step}0.25").status_code == 303
    assert "calibrated already" in visitor.get("/calibrate/scale?objective=40x").text
    assert "calibrated already" in visitor.post(f"{last_step}0.5").text
    assert [each.um_per_px for each in db.calibrations.all()] == [0.25]
    visitor.post(f"{last_step}0.5&again=1")
    assert [each.um_per_px for each in db.calibrations.all()] == [0.5]
    visitor.post("/calibrate/bring-back", objective="40x")
    assert [each.um_per_px for each in db.calibrations.all()] == [0.25]


@pytest.mark.parametrize(
    "wrong", [{"um_per_px": "0"}, {"um_per_px": "nan"}, {"um_per_px": "250"}, {"slide": " "}]
)
def test_a_scan_without_an_id_or_a_plausible_scale_is_refused(visit, db, wrong):
    assert visit().post("/scan", **{"slide": "A", **FROM_FILES, **wrong}).status_code == 400
    assert Review(db).slides() == []


@pytest.mark.parametrize(("rig", "stored"), [(BenchCamera, 1), (PracticeRig, 0)])
def test_the_guided_calibration_measures_the_scale(visit, db, rig, stored):
    visitor = visit(rig=(rig := rig()))
    assert visitor.post("/calibrate/live.jpg?micrometer=1").mimetype == "image/jpeg"
    assert visitor.post("/calibrate/scale?objective=40x", division_um="0").status_code == 400
    last_step = visitor.post("/calibrate/scale?objective=40x", division_um="10").location
    assert re.search(r"40x</bdi>: 0\.2\d* µm", visitor.get(last_step).text)
    assert visitor.post("/calibrate/live.jpg").mimetype == "image/jpeg"
    assert visitor.post(last_step).location == "/scan"

    made: Calibration = Station(db.folder, rig=rig).calibrating.calibrations()[-1]
    assert (made.um_per_px, made.scale_from) == (pytest.approx(UM_PER_PX, rel=0.01), "micrometer")
    assert len(db.calibrations.all()) == stored
    assert visitor.post("/scan", slide="A", **ON_RIG | {"objective": "40x"}).status_code == 303
    assert db.slides.setup(db.slides.id_of("A")).calibration == made
    assert visitor.post(last_step).status_code == 400
