"""`import edge`, and the page of examples that describes it."""

import doctest
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

import edge
from edge.imaging.synthetic import UM_PER_PX
from tests.support.stores import ROOT

PAGE = ROOT / "docs" / "library.md"


def test_the_examples_run_as_shown(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(frames, "photos")
    Image.open(frames / "a.png").save("field.jpg", quality=95)
    text = PAGE.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.DocTestRunner(optionflags=flags).run(examples)
    assert (failed, tried > 20) == (0, True)


def test_every_name_is_there_and_on_the_page():
    for name in edge.__all__:
        assert getattr(edge, name).__name__ == name
        assert f"`{name}`" in PAGE.read_text(encoding="utf-8")
    assert not hasattr(edge, "Scan")


def test_a_picture_gives_what_run_prints_and_nothing_is_stored(
    screener, frames, smears, edge_screen, data_folder
):
    from_file = screener.screen(frames / "a.png", um_per_px=UM_PER_PX)
    assert from_file.cells == screener.screen(smears[0].pixels, um_per_px=UM_PER_PX).cells != ()
    assert not data_folder.exists()
    line, _ = edge_screen("run", frames / "a.png", "--slide=S1", "--um-per-px=0.25", "--json").lines
    assert line.pop("cells") == [*map(asdict, from_file.cells)]
    assert line == {"type": "frame"} | {
        key: getattr(from_file, key) for key in line.keys() - {"type"}
    }


def test_a_picture_that_a_scan_would_set_aside_is_set_aside(screener, smears, tmp_path):
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    grey = np.repeat(smears[0].pixels[..., 1:2], 3, axis=2)
    pictures = np.full_like(grey, 245), grey, tmp_path / "cut.png"
    frames = [screener.screen(picture, UM_PER_PX) for picture in pictures]
    assert [frame.fault for frame in frames] == ["blank", "unreadable", "unreadable"]
    assert all(frame.reason and not frame.cells for frame in frames)


@pytest.mark.parametrize(
    ("image", "um_per_px"),
    [
        (np.zeros((99, 99, 3), np.uint8), None),
        (np.zeros((99, 99, 3), np.uint8), 228),
        (np.zeros((99, 99, 3)), 0.25),
        (np.zeros((99, 99), np.uint8), 0.25),
        (np.zeros((99, 99, 4), np.uint8), 0.25),
        ("absent.jpg", 0.25),
    ],
)
def test_a_wrong_call_says_so(screener, image, um_per_px):
    with pytest.raises(edge.CallError):
        screener.screen(image, um_per_px)
