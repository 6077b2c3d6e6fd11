import numpy as np
import pytest
from PIL import Image

from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.bethesda import Result
from tests.support.pages import rewrite
from tests.support.stores import scan_of, sql


def pink(seed):
    """Normal cells of a look that this site's reviewer, unlike the bundle, calls abnormal."""
    pixels = draw_smear(1100, 900, seed, abnormal_share=0).pixels
    return np.dstack([255 - (255 - pixels[..., 0]) // 3, pixels[..., 1:]])


@pytest.fixture
def reviewed(store, screener, sign):
    for seed in (1, 2):
        with scan_of(store, screener, f"pink {seed}", Setup(UM_PER_PX)) as scan:
            scan.add("field", pink(seed), screener)
            scan.finish()
        number = store.slides.id_of(f"pink {seed}")
        for cell in store.frames.cells_as_found(number):
            store.reviews.mark(cell, "LSIL", None)
        sign(store, number)
    return store


@pytest.fixture
def run(edge_screen, tmp_path):
    Image.fromarray(pink(3)).save(tmp_path / "new.bmp")
    call = "run", tmp_path / "new.bmp", "--um-per-px", UM_PER_PX, "--json", "--slide"
    return lambda slide, *more: edge_screen(*call, slide, *more).lines


def test_learning_changes_new_slides_only_and_can_be_undone(reviewed, edge_screen, run, tmp_path):
    before = run("before")
    assert edge_screen("learn", "--dry-run", "--json").lines[0]["in_use"] is None
    (report,) = edge_screen("learn", "--json").lines
    after = run("after")
    assert (report["accepted"], before[-1]["learned"]) == (True, None)
    assert after[-1]["learned"] == report["in_use"] is not None
    assert after[-1]["flagged_count"] > before[-1]["flagged_count"]
    assert edge_screen("show", "before", "--json").lines == before

    edge_screen("export", "--format", "csv", "--out", tmp_path / "a.csv", "after")
    cell = edge_screen("classify", tmp_path / "new.bmp", "--um-per-px", UM_PER_PX, "--json")
    texts = [edge_screen("show", "after").out, edge_screen("learn", "--list").out, cell.out]
    assert all(report["in_use"] in text for text in (*texts, (tmp_path / "a.csv").read_text()))

    assert "bundle alone" in edge_screen("learn", "--undo").out
    assert run("undone")[0] == before[0]
    assert edge_screen("learn", "--undo").status == 2
    assert edge_screen("verify").status == 0


def test_a_damaged_version_that_is_learnt_anew_can_be_undone(reviewed, edge_screen):
    assert edge_screen("learn").status == 0
    sql(reviewed, "UPDATE learned_versions SET hyperboxes = x'00'")
    assert edge_screen("learn").status == edge_screen("verify").status == 0
    assert "bundle alone" in edge_screen("learn", "--undo").out


def test_a_resumed_slide_keeps_the_version_that_it_began_with(reviewed, edge_screen, run):
    assert edge_screen("learn").status == 0
    assert run("open", "--resume")[-1]["learned"] is None


def test_unsigned_and_synthetic_slides_teach_nothing(reviewed, edge_screen):
    rewrite(reviewed, "UPDATE slides SET origin = 'simulator' WHERE slide = 'pink 1'")
    result = edge_screen("learn")
    assert (result.status, "There are 1" in result.err) == (2, True)


def test_flags_are_not_lowered_on_the_word_of_normal_slides_alone(store, sign, edge_screen):
    for number in (1, 2):
        sign(store, number, Result.NILM, glass_read=True)
    result = edge_screen("learn")
    assert result.status == 1
    assert "No flag is lowered until" in result.out
    assert "Nothing has been learnt" in edge_screen("learn", "--list").out
