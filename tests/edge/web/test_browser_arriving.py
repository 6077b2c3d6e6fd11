"""Scanners' files, videos, a day's folder and a phone's scale, in Chromium on the rig's screen."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.arriving.writing import sweep_frames, through_eyepiece, write_svs, write_video
from edge import Station
from edge.imaging.synthetic import UM_PER_PX, draw_micrometer
from tests.support.browser import tap
from tests.support.scanner_files import write_mrxs


@pytest.fixture
def page(serve, new_page):
    (page := new_page()).goto(f"{serve('--simulate')[1]}/scan")
    page.get_by_label("Image files").check()
    return page


def test_a_phone_is_calibrated_and_its_video_becomes_a_slide(page, tmp_path, wide_smear):
    ruling = through_eyepiece(draw_micrometer(800, 640, UM_PER_PX))
    tap(page, "Calibrate a phone")
    page.fill("[name=phone]", "<b>Phone")
    sweep = write_video(tmp_path / "sweep.mov", sweep_frames(wide_smear.pixels, (800, 640), 90))
    page.set_input_files("[type=file]", sweep)
    tap(page, "Measure")
    expect(page.locator("#said")).to_contain_text("Too few frames")
    page.set_input_files("[type=file]", write_video(tmp_path / "ruling.mov", [ruling] * 4))
    tap(page, "Measure")
    expect(page.get_by_text("<b>Phone is calibrated, at 0.25")).to_be_visible()
    tap(page, "Back")
    page.get_by_label("Image files").check()
    page.fill("[name=slide]", "S")
    page.select_option("[name=phone]", "<b>Phone")
    tap(page, "Start")
    expect(page.get_by_text("Add images")).to_be_visible()
    page.wait_for_load_state()
    page.set_input_files("[data-upload]", sweep)
    expect(page.locator("#upload-answer")).to_contain_text("Screened to its end")
    tap(page, "Finish")
    tap(page, "Yes, finish")
    page.wait_for_url("**/slides/1")
    assert (slide := Station().review.slide("S")).complete
    assert slide.cell_count > 20


def test_a_days_folder_and_a_slide_that_states_its_scale(page, tmp_path, smears, data_folder):
    (tmp_path / "day/A1").mkdir(parents=True)
    Image.fromarray(smears[0].pixels).save(tmp_path / "day/A1/a.png")
    write_mrxs(tmp_path / "day/A2.mrxs", smears[1].pixels, UM_PER_PX)
    (tmp_path / "day/B/DCIM/100").mkdir(parents=True)
    Image.fromarray(smears[0].pixels).save(tmp_path / "day/B/DCIM/100/a.png")
    (tmp_path / "day/notes.txt").write_text("none")
    tap(page, "A folder of slides")
    page.set_input_files("[webkitdirectory]", tmp_path / "day")
    expect(page.locator("#chosen li")).to_have_text(["A1", "A2", "B", "notes"])
    tap(page, "Screen")
    expect(page.locator("#summary")).to_contain_text("1 slide is screened. 2 are not")
    expect(page.locator("#summary")).to_contain_text("Its files state no scale")
    page.fill("[name=um_per_px]", "0,25")
    tap(page, "Screen")
    expect(page.locator("#summary")).to_contain_text("2 slides are screened.")
    page.reload()
    expect(page.locator("#summary")).to_contain_text("Screened before")
    tap(page, "Back")
    page.get_by_label("Image files").check()
    page.fill("[name=slide]", "A3")
    tap(page, "Start")
    expect(page.get_by_text("Choose files")).to_be_visible()
    page.wait_for_load_state()
    svs = write_svs(tmp_path / "scan.svs", smears[2].pixels, (800, 640), UM_PER_PX)
    page.set_input_files("[multiple]", svs)
    tap(page, "Screen")
    expect(page.locator("#summary")).to_contain_text("1 slide is screened.")
    assert {each.barcode for each in Station().review.slides() if each.complete} == {
        "A1",
        "A2",
        "A3",
    }
    assert not list((data_folder / "spool").iterdir())
