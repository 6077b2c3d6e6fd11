import io
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from edge.base.errors import CameraError
from edge.base.locks import camera_lock
from edge.base.records import Origin
from edge.capture import simulator
from edge.capture.rigs import CameraRig, PracticeRig
from edge.imaging.calibration import Calibration
from edge.imaging.synthetic import UM_PER_PX
from edge.scanning import advice
from edge.station.review import Review
from edge.station.station import Station
from tests.support.pages import Visitor
from tests.support.stores import open_store

ON_RIG = {"source": "rig", "specimen": "conventional", "objective": "simulated"}
FROM_FILES = {"source": "files", "specimen": "liquid-based", "um_per_px": "0,25"}


class BenchCamera(CameraRig):
    """The camera's rig, with the simulator where the camera would be."""

    def probe(self):
        return ("simulator",)

    def on_smear(self, barcode, exposure):
        return simulator.demo_rig(columns=1, rows=1)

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


def test_a_scan_that_loses_its_camera_says_so_and_stays_incomplete(visit, db, monkeypatch):
    def unplugged(self):
        raise CameraError("No frame came.")

    monkeypatch.setattr(simulator.SimulatedRig, "grab", unplugged)
    monkeypatch.setattr("edge.scanning.sweep.MAX_REOPENINGS", 1)
    visitor = visit()
    visitor.post("/scan", slide="A", **ON_RIG)
    status_when(visitor, lambda status: status["phase"] == "aside")
    assert "stopped answering" in visitor.get("/scan/1").text
    assert db.slides.can_resume(db.slides.id_of("A"))


@pytest.mark.parametrize(
    "wrong", [{"um_per_px": ""}, {"um_per_px": "nan"}, {"um_per_px": "250"}, {"slide": " "}]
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
