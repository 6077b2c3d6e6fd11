import os
import signal
import subprocess
import sys
import threading

import pytest
from PIL import Image

from edge.capture import files
from edge.capture.files import FileSource
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning import workers
from edge.scanning.finite import scan_fields
from edge.scanning.workers import screeners_for
from tests.support.stores import open_store, scan_of, sql

SETUP = Setup(UM_PER_PX)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Overlapping fields, with a repeat, a near repeat, a blank, a grey one and a broken one."""
    folder, whole = tmp_path_factory.mktemp("sweep"), draw_smear(1500, 480, 2, 0.3).pixels
    for number, left in enumerate((0, 400, 0, 402, 800, 900)):
        Image.fromarray(whole[:, left : left + 600]).save(folder / f"{number}.bmp")
    Image.new("RGB", (600, 480), "white").save(folder / "1-blank.bmp")
    Image.fromarray(whole[::-1, :600]).convert("L").save(folder / "2-grey.bmp")
    (folder / "3-broken.bmp").write_bytes(b"BM")
    return sorted(map(str, folder.iterdir()))


@pytest.fixture(scope="module", params=[2, 4], ids=["no spare core", "a spare core"])
def screeners(paths, bundle, request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edge.screening.ensemble.MAX_COPIES_MB", 1000)
        return screeners_for(FileSource(*paths), bundle, request.param)


def test_any_number_of_workers_stores_the_same(data_folder, paths, screeners):
    with open_store(data_folder) as db:
        kept = []
        for some in (screeners[:1], screeners):
            slide, reported = f"S{len(some)}", []
            with scan_of(db, screeners[0], slide, SETUP) as scan:
                scan_fields(scan, FileSource(*paths), some, reported.append)
            assert reported == list(db.frames.of_slide(db.slides.id_of(slide)))
            kept.append((reported, scan.progress.tally))
        for table in ("crops", "fields"):
            jpegs = [jpeg for (jpeg,) in sql(db, f"SELECT jpeg FROM {table} ORDER BY rowid")]
            assert jpegs == jpegs[: len(jpegs) // 2] * 2
    assert kept[0] == kept[1]
    assert [frame.source for frame in reported] == paths
    assert len({frame.status for frame in reported}) == 4


@pytest.mark.parametrize(("megapixels", "most"), [(100, 3), (0.6, 2), (0.1, 1)])
def test_frames_are_read_only_so_far_ahead(
    data_folder, paths, screeners, monkeypatch, megapixels, most
):
    monkeypatch.setattr(workers, "MAX_MEGAPIXELS_IN_HAND", megapixels)
    monkeypatch.setattr(workers, "FRAMES_PER_WORKER", 1)
    read, read_image, ahead = [], files.read_with_jpeg, []
    monkeypatch.setattr(
        files, "read_with_jpeg", lambda *given: read.append(1) or read_image(*given)
    )
    with open_store(data_folder) as db, scan_of(db, screeners[0], "S1", SETUP) as scan:
        scan_fields(
            scan,
            FileSource(*paths[:1] * 8),
            screeners,
            lambda _: ahead.append(len(read) - len(ahead)),
        )
    assert max(ahead) <= most


def test_large_frames_get_one_worker(tmp_path, bundle):
    Image.new("1", (4056, 3040)).save(tmp_path / "large.png")
    assert len(screeners_for(FileSource(*[tmp_path / "large.png"] * 8), bundle, 4)) == 1


def test_a_failure_in_a_worker_comes_in_its_turn_and_ends_all(
    data_folder, paths, screeners, monkeypatch
):
    def read(path, *more, read_image=files.read_with_jpeg):
        if path == paths[2]:
            raise MemoryError
        return read_image(path, *more)

    monkeypatch.setattr(files, "read_with_jpeg", read)
    reported, before = [], set(threading.enumerate())
    with open_store(data_folder) as db, scan_of(db, screeners[0], "S1", SETUP) as scan:
        with pytest.raises(MemoryError):
            scan_fields(scan, FileSource(*paths), screeners, reported.append)
        assert list(db.frames.of_slide(db.slides.id_of("S1"))) == reported
    assert [frame.source for frame in reported] == paths[:2]
    assert set(threading.enumerate()) <= before


def start_run(paths, threads):
    """So many files that their lines overfill the pipe, and the run cannot end by itself."""
    options = ["--slide", "S1", "--um-per-px", str(UM_PER_PX), "--json", "--threads", str(threads)]
    return subprocess.Popen(
        [sys.executable, "-m", "edge", "run", *paths[:2] * 500, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_ctrl_c_keeps_what_was_printed_and_says_how_to_go_on(paths, edge_screen):
    with start_run(paths, threads=2) as run:
        printed = run.stdout.readline()
        run.send_signal(signal.SIGINT)
        printed, complaint = printed + run.stdout.read(), run.stderr.read()
    assert (run.returncode, complaint.count("\n"), "--resume" in complaint) == (1, 1, True)
    shown = edge_screen("show", "S1", "--json")
    assert shown.out.startswith(printed)
    assert not shown.lines[-1]["complete"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_one_thread_means_one(paths):
    with start_run(paths, threads=1) as run:
        run.stdout.readline()
        threads = os.listdir(f"/proc/{run.pid}/task")
        run.kill()
    assert len(threads) == 1
