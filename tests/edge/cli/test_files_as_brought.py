"""Every variant of a picture, through each door that takes pictures."""

import tracemalloc

import pytest

from edge.imaging.synthetic import UM_PER_PX
from edge.web.settings import Settings
from tests.support.image_variants import LOSSLESS, REFUSED, turned
from tests.support.stores import open_store, sql

SAME = LOSSLESS | {
    f"turned {kind}": lambda pixels, kind=kind: turned(pixels, 6, kind)
    for kind in ("PNG", "TIFF", "WEBP")
}
SCALE = ("--um-per-px", UM_PER_PX)


@pytest.fixture(scope="module")
def brought(tmp_path_factory, smears):
    """All are named as JPEG, which few are."""
    folder = tmp_path_factory.mktemp("Lâmina nº 7")
    for name, write in (SAME | {name: write for name, (write, _) in REFUSED.items()}).items():
        (folder / f"{name}.JPG").write_bytes(write(smears[0].pixels))
    for name in ("Thumbs.db", ".DS_Store", "._png.JPG"):
        (folder / name).write_text("left by the system")
    return folder


def check_frames(frames):
    said = {name: frames.pop(f"{name}.JPG") for name in SAME | REFUSED}
    assert not frames
    statuses = sorted(said[name].status for name in SAME)
    assert statuses == ["duplicate"] * (len(SAME) - 1) + ["screened"]
    for name, (_, cause) in REFUSED.items():
        assert (name, said[name].status) == (name, "unreadable")
        assert cause in said[name].reason.partition(f"{name}.JPG ")[2]


def stored_frames(data_folder):
    """All that were read have one digest, so the same pixels, and so the same cells."""
    with open_store(data_folder) as db:
        assert not db.slides.get(db.slides.id_of("S1")).complete
        digests = sql(db, "SELECT DISTINCT digest FROM frames WHERE digest IS NOT NULL")
        assert len(digests) == 1
        return {
            frame.source.split("/")[-1]: frame
            for frame in db.frames.of_slide(db.slides.id_of("S1"))
        }


def test_run_reads_them_alike_or_names_the_cause(edge_screen, brought, data_folder):
    result = edge_screen("run", brought, "--slide", "S1", *SCALE, "--json")
    assert (result.status, result.err.count("\n")) == (1, len(REFUSED))
    check_frames(stored_frames(data_folder))


def test_the_upload_page_reads_them_alike_or_names_the_cause(visit, brought, data_folder):
    visitor = visit()
    visitor.post("/scan", slide="S1", source="files", specimen="conventional", um_per_px=UM_PER_PX)
    for path in brought.glob("[!.]*.JPG"):
        visitor.send(f"/scan/1/image?name={path.name}", path.read_bytes())
    visitor.post("/scan/1/finish")
    check_frames(stored_frames(data_folder))


def test_classify_reads_them_alike_or_names_the_cause(edge_screen, brought):
    result = edge_screen("classify", brought, *SCALE, "--json")
    verdicts = [line | {"source": None} for line in result.lines]
    assert (result.status, verdicts) == (1, verdicts[:1] * len(SAME))
    assert result.err.count("Error: ") == len(REFUSED)
    assert result.err.count("greyscale") == sum(name.startswith("grey") for name in REFUSED)


def test_nothing_in_a_folder_is_left_out_in_silence(edge_screen, frames):
    (frames / "more fields").mkdir()
    (frames / "b.png").rename(frames / "more fields/b.png")
    (frames / "c.png").unlink()
    (frames / "notes.txt").write_text("second pass")
    (frames / "phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    result = edge_screen("run", frames, "--slide", "S1", *SCALE, "--json")
    *lines, slide = result.lines
    assert [line["status"] for line in lines] == ["screened", "unreadable"]
    assert (result.status, slide["complete"]) == (1, False)
    assert f"Passed over in {frames}: more fields/, notes.txt." in result.err


@pytest.mark.parametrize(("host", "bits"), [("127.0.0.1", 16), ("0.0.0.0", 8)])
def test_the_page_takes_what_a_64_megapixel_camera_gives(data_folder, host, bits):
    assert Settings(data_folder, host).max_upload_mb * 1e6 > 9248 * 6944 * 3 * bits / 8


def test_an_upload_is_never_held_in_memory(visit):
    visitor, content = visit(), bytes(30_000_000)
    visitor.post("/scan", slide="S1", source="files", specimen="conventional", um_per_px=UM_PER_PX)
    visitor.send("/scan/1/image?name=loads the models", b"x")
    peaks = []
    for sent in (b"x", content):
        tracemalloc.start()
        answer = visitor.send("/scan/1/image?name=film.png", sent)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert "not a JPEG" in answer.json["message"]
    assert peaks[1] - peaks[0] < len(content) / 6
