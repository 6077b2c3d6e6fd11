"""A day's folder: one slide for each of its folders and scanners' files."""

import shutil

import pytest
from PIL import Image

from benchmarks.arriving.writing import write_svs
from edge.imaging.synthetic import UM_PER_PX
from tests.support.scanner_files import write_dicom, write_mrxs

SCALE = f"--um-per-px={UM_PER_PX}"


@pytest.fixture
def day(tmp_path, smears):
    (day := tmp_path / "day").mkdir()
    (day / "26.1").mkdir()
    Image.fromarray(smears[0].pixels).save(day / "26.1/a.png")
    write_svs(day / "26-2.svs", smears[1].pixels, (800, 640), UM_PER_PX)
    write_mrxs(day / "26-3.mrxs", smears[2].pixels, UM_PER_PX)
    write_dicom(day / "26-4", smears[2].pixels[::-1], UM_PER_PX)
    Image.fromarray(smears[0].pixels).save(day / "loose.jpg")
    return day


def slides(done):
    return {line["slide"]: line["complete"] for line in done.lines if line["type"] == "slide"}


def test_each_becomes_a_slide_and_the_same_command_again_adds_nothing(edge_screen, day):
    done = edge_screen("run", day, "--each", SCALE, "--json")
    assert (done.status, [line["type"] for line in done.lines]) == (0, ["frame", "slide"] * 4)
    assert slides(done) == dict.fromkeys(["26-2", "26-3", "26-4", "26.1"], True)
    assert "loose.jpg" in done.err
    again = edge_screen("run", day, "--each", SCALE)
    assert (again.status, again.out.count("was screened before")) == (0, 4)
    assert slides(edge_screen("list", "--json")) == slides(done)


def test_a_slide_that_fails_ends_no_other_and_is_named(edge_screen, day):
    shutil.copy(day / "26-2.svs", day / "twin.svs")
    shutil.copytree(day / "26.1", day / "TWIN")
    shutil.copy(day / "26-2.svs", day / "copy.svs")
    (day / "cut.svs").write_bytes((day / "26-2.svs").read_bytes()[:5000])
    (day / "empty").mkdir()
    done = edge_screen("run", day, "--each")
    assert (done.status, "5 of the 9 slides" in done.err) == (1, True)
    assert "26.1 is NOT screened. The scale is unknown" in done.out
    assert done.out.count("Two slides would be called") == 2
    assert all(f"{name} is NOT screened" in done.out for name in ("cut", "empty"))
    assert "copy has the very same pictures as 26-2" in done.out
    assert {*slides(edge_screen("list", "--json"))} == {"26-2", "26-3", "26-4", "copy"}


def test_other_pictures_under_a_stored_name_are_not_taken_for_done(edge_screen, day, smears):
    edge_screen("run", day, "--each", SCALE)
    Image.fromarray(smears[1].pixels).save(day / "26.1/b.png")
    write_svs(day / "26-2.svs", smears[0].pixels, (800, 640), UM_PER_PX)
    done = edge_screen("run", day, "--each", SCALE)
    assert (done.status, done.out.count("is already stored")) == (1, 2)


@pytest.mark.parametrize("options", [[], ["--each", "--slide=S"], ["--each"], ["--each", "camera"]])
def test_one_slides_folder_is_never_taken_for_a_day(edge_screen, frames, options):
    assert edge_screen("run", frames, SCALE, *options).status == 2


def test_another_scale_or_specimen_is_not_answered_with_the_stored_result(edge_screen, day):
    edge_screen("run", day, "--each", SCALE)
    done = edge_screen("run", day, "--each", "--um-per-px=0.26", "--specimen=liquid-based")
    assert (done.status, done.out.count("as conventional, not as liquid-based")) == (1, 4)
    assert "at 0.25 µm per pixel, not at 0.26" in done.out
