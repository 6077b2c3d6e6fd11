import pytest

from edge.capture.rigs import CameraRig
from edge.imaging.synthetic import UM_PER_PX
from tests.support.stores import open_store

ON_RIG = {"source": "rig", "specimen": "conventional", "objective": "simulated"}
FROM_FILES = {"source": "files", "specimen": "liquid-based", "um_per_px": "0,25"}


@pytest.fixture
def db(data_folder):
    with open_store(data_folder) as db:
        yield db


def test_uploaded_images_give_what_run_gives(visit, db, frames, edge_screen, data_folder):
    visitor = visit(rig=CameraRig())
    assert visitor.get("/scan").status_code == 200
    visitor.post("/scan", slide="up", **FROM_FILES)
    for name in "abca":
        answer = visitor.send(
            f"/scan/1/image?name=../{name}.png", (frames / f"{name}.png").read_bytes()
        )
        assert answer.json["screened"]
    visitor.post("/scan/1/finish")
    assert visitor.send("/scan/1/image?name=late.png", b"").status_code == 400

    edge_screen("run", frames, "--slide", "run", "--um-per-px", UM_PER_PX)
    uploaded, run = (list(db.frames.of_slide(db.slides.id_of(slide))) for slide in ("up", "run"))
    assert [frame.source for frame in uploaded] == ["a.png", "b.png", "c.png"]
    assert [frame.cells for frame in uploaded] == [frame.cells for frame in run]
    assert db.slides.get(db.slides.id_of("up")).complete
    assert not list((data_folder / "spool").iterdir())
    assert all(path.stat().st_mode & 0o077 == 0 for path in data_folder.rglob("*"))


def test_a_broken_upload_leaves_the_slide_incomplete(visit, db):
    visitor = visit()
    visitor.post("/scan", slide="up", **FROM_FILES)
    answer = visitor.send("/scan/1/image?name=a.png", b"\x89PNG").json
    assert (answer["screened"], "a.png" in answer["message"]) == (False, True)
    visitor.post("/scan/1/finish")
    assert not db.slides.get(db.slides.id_of("up")).complete


def unread_after_finishing(visitor, db):
    visitor.post("/scan/1/finish")
    sources = visitor.get("/scan/1/status").json.get("unread", {}).get("sources", [])
    assert db.slides.get(db.slides.id_of("up")).complete == (not sources)
    return sources


def test_only_an_explicit_replacement_clears_an_unreadable_upload(visit, db, frames):
    a, b, c = ((frames / f"{name}.png").read_bytes() for name in "abc")
    (visitor := visit()).post("/scan", slide="up", **FROM_FILES)
    for content in (a[:3000], b, c[:3000], b):
        visitor.send("/scan/1/image?name=image.png", content)
    assert unread_after_finishing(visitor, db) == ["image.png", "image.png (3)"]
    visitor.send("/scan/1/image?name=a.png&replaces=image.png", a)
    visitor.send("/scan/1/image?name=c.png&replaces=image.png (3)", c[:3000])
    assert unread_after_finishing(visitor, db) == ["image.png (3)"]
    visitor.send("/scan/1/image?name=c.png&replaces=image.png (3)", c)
    assert unread_after_finishing(visitor, db) == []


@pytest.mark.parametrize(
    ("path", "size", "why"),
    [
        ("image?name=b.heic", 9, "not a JPEG"),
        (f"image?name={'b' * 300}.png", 9, "not a JPEG"),
        ("image?name=b.png", 3_000_001, "3 MB"),
        ("image/unsent?name=b.png&size=3000001", 0, "3 MB"),
        ("image/unsent?name=a.png&size=9", 0, "did not arrive"),
    ],
    ids=["heic", "long name", "oversized", "held back", "answer lost"],
)
def test_an_upload_that_was_never_read_leaves_the_slide_incomplete(
    visit, db, frames, monkeypatch, path, size, why
):
    monkeypatch.setattr("edge.web.settings.MAX_IMAGE_MB", 3)
    (visitor := visit()).post("/scan", slide="up", **FROM_FILES)
    visitor.send("/scan/1/image?name=a.png", good := (frames / "a.png").read_bytes())
    assert why in visitor.send(f"/scan/1/{path}", b"x" * size).json["message"]
    (source,) = unread_after_finishing(visitor, db)
    visitor.send(f"/scan/1/image?name=a.png&replaces={source}", good)
    assert unread_after_finishing(visitor, db) == []


def test_an_upload_that_the_rig_was_too_busy_for_leaves_the_slide_incomplete(visit, db, frames):
    (visitor := visit()).post("/scan", slide="up", **FROM_FILES)
    visitor.post("/scan", slide="live", **ON_RIG)
    answer = visitor.send("/scan/1/image?name=a.png", (frames / "a.png").read_bytes())
    assert "being scanned" in answer.json["message"]
    visitor.post("/scan/2/aside")
    assert visitor.send("/scan/2/image/unsent?name=a.png", b"").status_code == 400
    assert unread_after_finishing(visitor, db) == ["a.png"]
