import subprocess
import sys

import pytest

from edge.base.errors import CallError
from edge.base.locks import is_being_scanned
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX
from edge.scanning.scan import Scan
from edge.screening.screener import Screener
from edge.store.store import Store
from tests.support.stores import KEPT, add_file, open_store, scan_of

SETUP = Setup(UM_PER_PX)


@pytest.fixture
def run(edge_screen):
    def run(*arguments, slide="S1"):
        return edge_screen("run", "--slide", slide, "--um-per-px", UM_PER_PX, "--json", *arguments)

    return run


@pytest.fixture
def cut_short(data_folder, screener, frames):
    with open_store(data_folder) as db, scan_of(db, screener, "S1", SETUP) as scan:
        add_file(scan, screener, str(frames / "a.png"))


def test_the_same_command_again_ends_as_if_never_interrupted(cut_short, run, frames, edge_screen):
    resumed, whole = run(frames), run(frames, slide="S2")
    assert (resumed.status, resumed.out) == (0, whole.out.replace('"S2"', '"S1"'))
    assert edge_screen("show", "S1", "--json").out == resumed.out


def test_other_pictures_join_an_unfinished_slide_only_on_request(cut_short, run, frames):
    (frames / "b.png").replace(frames / "a.png")
    refused = run(frames)
    assert (refused.status, refused.out, "--resume" in refused.err) == (2, "", True)
    assert run(frames, "--resume").lines[-1]["area_mm2"] == pytest.approx(3 * 0.2 * 0.16)


def test_a_finished_slide_takes_no_more_frames(run, frames, edge_screen):
    first = run(frames / "a.png")
    assert [run(frames).status, run(frames, "--resume").status] == [2, 2]
    assert edge_screen("show", "S1", "--json").out == first.out


def test_a_slide_is_complete_once_its_unreadable_file_has_been_read(run, frames):
    whole = (frames / "b.png").read_bytes()
    (frames / "b.png").write_bytes(whole[:999])
    assert [run(frames).status, run(frames / "c.png", "--resume").status] == [1, 1]
    (frames / "b.png").write_bytes(whole)
    assert run(frames).lines[-1]["complete"]


def test_a_stored_file_that_fails_once_does_not_leave_the_slide_incomplete(cut_short, run, frames):
    whole = (frames / "a.png").read_bytes()
    (frames / "a.png").write_bytes(whole[:999])
    assert run(frames, "--resume").status == 1
    (frames / "a.png").write_bytes(whole)
    assert run(frames).lines[-1] == run(frames, slide="S2").lines[-1] | {"slide": "S1"}


def test_a_second_failure_under_one_name_leaves_the_slide_incomplete(data_folder, screener, smears):
    with open_store(data_folder) as db:
        with scan_of(db, screener, "S1", SETUP) as scan:
            scan.add_unreadable("image.jpg", "Damaged.")
            scan.add("image.jpg", smears[0].pixels, screener)
        with scan_of(db, screener, "S1", SETUP, resume=True) as scan:
            scan.add_unreadable("image.jpg", "Damaged too.")
            assert not scan.finish().complete


@pytest.mark.parametrize(
    "change", [("--um-per-px", 0.5), ("--specimen", "liquid-based"), ("--slide", "absent")]
)
def test_a_scan_is_resumed_only_as_it_was_begun(cut_short, run, frames, change):
    result = run(frames, "--resume", *change)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_a_scan_is_not_resumed_with_another_bundle(cut_short, run, frames, data_folder):
    refused = run(frames, "--resume", "--bundle", KEPT / "bundle")
    assert (refused.status, refused.out, "another bundle" in refused.err) == (2, "", True)
    with Scan(Store(data_folder), 1) as scan, pytest.raises(CallError, match="another bundle"):
        add_file(scan, Screener(KEPT / "bundle"), frames / "b.png")


def test_a_slide_sealed_in_mid_scan_takes_no_more_frames(data_folder, screener, smears):
    with open_store(data_folder) as db, scan_of(db, screener, "S1", SETUP) as scan:
        scan.add("a", smears[0].pixels, screener)
        db.slides.seal(1)
        with pytest.raises(CallError, match="signed"):
            scan.add("b", smears[0].pixels[5:, 5:], screener)


def test_no_other_thread_or_process_gets_a_slide_being_scanned(data_folder, screener, frames):
    again = [sys.executable, "-m", "edge", "run", frames, "--slide", "S1", "--resume"]
    with open_store(data_folder) as db, scan_of(db, screener, "S1", SETUP):
        assert is_being_scanned(data_folder, 1)
        with pytest.raises(CallError, match="being scanned"), Scan(db, 1):
            pass
        other = subprocess.run(again, capture_output=True, text=True, check=False)
    assert (other.returncode, "being scanned" in other.stderr) == (2, True)
    assert not is_being_scanned(data_folder, 1)
