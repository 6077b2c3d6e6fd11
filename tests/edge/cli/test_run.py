import os
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from edge.base.errors import ImageError
from edge.bundle.files import DEFAULT_BUNDLE
from edge.imaging.decoding import read_image
from edge.imaging.synthetic import UM_PER_PX
from edge.rules.fusion import winners

SCALE = ("--um-per-px", UM_PER_PX)


@pytest.fixture
def run(edge_screen):
    return lambda *arguments, slide="S1": edge_screen("run", *arguments, "--slide", slide, *SCALE)


def test_json_lines_keep_the_contract(run, frames, bundle, monkeypatch):
    monkeypatch.chdir(frames.parent)
    result = run("./frames", "--json")
    *lines, slide = result.lines
    cells = [cell for line in lines for cell in line["cells"]]
    assert result.status == 0
    assert [(f["type"], f["source"], f["status"], f["reason"]) for f in lines] == [
        ("frame", f"./frames/{name}.png", "screened", None) for name in "abc"
    ]
    assert (slide["type"], slide["slide"], slide["bundle"]) == ("slide", "S1", bundle.identity)
    assert (slide["complete"], slide["adequate"]) == (True, False)
    assert slide["cell_count"] == len(cells) > 15
    assert slide["flagged_count"] == sum(cell["flagged"] for cell in cells) > 0
    assert slide["area_mm2"] == pytest.approx(3 * 0.2 * 0.16)
    for cell in cells:
        assert cell["flagged"] == (cell["abnormality"] >= bundle.manifest.flag_threshold)
        if not cell["members"]:
            assert (cell["label"], cell["fmmn"]) == ("NILM", None)
            continue
        votes = [list(vote.values()) for vote in cell["members"].values()]
        assert np.sum(votes, axis=1) == pytest.approx(1, abs=1e-4)
        assert cell["label"] == bundle.manifest.classes[winners(votes)]
        assert 0.5 <= cell["fmmn"]["membership"] <= 1


def test_show_and_list_repeat_what_run_printed(run, edge_screen, frames):
    name = "Zoë 李 '); DROP TABLE slides;--"
    first, second = run(frames, "--json", slide=name), run(frames / "b.png", "--json")
    assert edge_screen("show", name, "--json").out == first.out
    assert edge_screen("list", "--json").lines == [first.lines[-1], second.lines[-1]]
    assert name in edge_screen("list").out


def test_a_person_gets_a_summary_that_does_not_diagnose(run, edge_screen, frames):
    text = run(frames).out
    assert text == edge_screen("show", "S1").out
    for words in ("Slide S1", "3 screened", "mm²", "Most suspicious cells", "not a diagnosis"):
        assert words in text


def test_the_shortcut_spares_a_member_and_changes_no_label_or_flag(run, frames, bundle):
    quick, full = (
        [cell for line in result.lines[:-1] for cell in line["cells"]]
        for result in (run(frames, "--json"), run(frames, "--json", "--all-models", slide="S2"))
    )
    names = [member.name for member in bundle.manifest.members]
    assert all(list(cell["members"]) == names for cell in full)
    assert any(len(cell["members"]) < len(names) for cell in quick)
    assert [(c["label"], c["flagged"]) for c in quick] == [(c["label"], c["flagged"]) for c in full]
    for cell, whole in zip(quick, full, strict=True):
        assert cell["members"].items() <= whole["members"].items()
        assert len(cell["members"]) > 1 or not cell["flagged"]


def test_unreadable_files_fail_the_run_and_the_rest_are_screened(run, frames):
    (frames / "a2.jpg").write_text("not a picture")
    (frames / "a3.png").write_bytes((frames / "a.png").read_bytes()[:5000])
    Image.open(frames / "a.png").convert("L").save(frames / "a4.png")
    (frames / "Thumbs.db").write_text("passed over")
    (frames / "._a.png").write_text("passed over")
    result = run(frames, "--json")
    *lines, slide = result.lines
    assert result.status == 1
    assert [line["status"] for line in lines] == [
        "screened",
        *["unreadable"] * 3,
        *["screened"] * 2,
    ]
    assert "greyscale" in lines[3]["reason"]
    assert "a2.jpg is not a JPEG" in result.err
    assert not slide["complete"]


def test_no_page_of_a_tiff_is_passed_over_in_silence(run, frames):
    first, second = (Image.open(frames / name) for name in ("a.png", "b.png"))
    first.save(frames / "pages.tif", save_all=True, append_images=[second])
    first.save(frames / "phone.jpg", "MPO", save_all=True, append_images=[second])
    pages, phone, _ = run(frames / "pages.tif", frames / "phone.jpg", "--json").lines
    assert (pages["status"], phone["status"]) == ("unreadable", "screened")
    assert "several pictures" in pages["reason"]


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "PNG"])
def test_damaged_exif_data_is_at_worst_an_unreadable_file(tmp_path, kind):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif.update({0x0112: 6, 0x010F: "maker", 0x011A: 72.0, 0x0128: 2})
    read = 0
    for _ in range(300):
        damaged = bytearray(exif.tobytes())
        damaged[rng.integers(6, len(damaged))] = rng.integers(32)
        Image.new("RGB", (8, 6), "pink").save(tmp_path / "picture", kind, exif=bytes(damaged))
        with suppress(ImageError):
            read += read_image(tmp_path / "picture").size == 8 * 6 * 3
    assert read > 200


def test_a_blank_frame_is_rejected_and_fails_nothing(run, frames):
    glass = np.random.default_rng(0).normal(230, 2, (640, 800)).astype(np.uint8)
    Image.fromarray(glass).save(frames / "blank.png")
    result = run(frames / "blank.png", "--json")
    frame, slide = result.lines
    assert (result.status, frame["status"], frame["cells"]) == (0, "rejected", [])
    assert (slide["outcome"], slide["area_mm2"]) == ("insufficient", 0)


def test_the_same_picture_twice_counts_once(run, frames):
    first, second, slide = run(frames / "a.png", frames / "a.png", "--json").lines
    assert (second["status"], second["cells"]) == ("duplicate", [])
    assert slide["cell_count"] == len(first["cells"])


def test_positions_are_in_the_upright_image(run, frames):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(frames / "a.png").rotate(90, expand=True).save(frames / "turned.PNG", exif=exif)
    turned = run(frames / "turned.PNG", "--json").lines[0]
    assert turned["cells"] == run(frames / "a.png", "--json", slide="S2").lines[0]["cells"]


def test_a_file_name_that_is_not_unicode_is_screened(run, frames):
    (frames / "a.png").rename(frames / os.fsdecode(b"caf\xe9\x1b.png"))
    result = run(frames)
    assert result.status == 0
    assert "\x1b" not in result.out


def test_a_slide_id_is_never_used_twice(run, edge_screen, frames):
    first, again = run(frames / "a.png", "--json"), run(frames / "b.png", "--json")
    assert (again.status, again.out) == (2, "")
    assert edge_screen("show", "S1", "--json").out == first.out


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["absent.png", *SCALE], 2, "no image or folder"),
        (["empty", *SCALE], 2, "holds no images"),
        (["frames"], 2, "--um-per-px"),
        (["frames", "--um-per-px", "nan"], 2, "--um-per-px"),
        (["frames", "--um-per-px", "228"], 2, "--um-per-px"),
        (["frames", *SCALE, "--bundle", "absent"], 2, "no bundle"),
        (["frames", *SCALE, "--bundle", "damaged"], 1, "damaged"),
        (["camera", "frames", *SCALE], 2, "alone"),
        (["frames", "--objective", "40x"], 2, "calibrate"),
        (["frames", *SCALE, "--slide", " "], 2, "slide ID"),
    ],
)
def test_a_bad_call_gets_one_sentence_and_stores_nothing(
    edge_screen, frames, monkeypatch, arguments, status, words
):
    monkeypatch.chdir(frames.parent)
    os.mkdir("empty")
    shutil.copytree(DEFAULT_BUNDLE, "damaged")
    os.truncate("damaged/finder.tflite", 100)
    result = edge_screen("run", "--slide", "S1", "--json", *arguments)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert words in result.err
    assert edge_screen("list", "--json").lines == []


def test_an_unknown_slide_is_a_wrong_call(edge_screen):
    assert edge_screen("show", "absent").status == 2


def test_a_printed_frame_survives_a_kill(edge_screen, frames):
    command = [sys.executable, "-m", "edge", "run", *[frames] * 300, "--slide", "S1", "--json"]
    with subprocess.Popen([*command, *map(str, SCALE)], stdout=subprocess.PIPE, text=True) as scan:
        printed = scan.stdout.readline() + scan.stdout.readline()
        scan.kill()
    stored = edge_screen("show", "S1", "--json")
    assert stored.out.startswith(printed)
    assert not stored.lines[-1]["complete"]
    assert stored.lines[-1]["cell_count"] == sum(len(f["cells"]) for f in stored.lines[:-1]) > 0


def test_the_demo_says_that_it_is_synthetic_and_keeps_nothing(edge_screen, data_folder):
    result = edge_screen("demo")
    assert result.status == 0
    assert "SYNTHETIC" in result.out
    assert "6 screened, 1 rejected, 1 duplicate" in result.out
    assert not data_folder.exists()
