import shutil
import threading
from contextlib import closing
from itertools import repeat

import pytest

from edge import CallError, Grounds, Station
from edge.capture.simulator import Pose, by_hand, raster
from edge.imaging.synthetic import draw_smear
from edge.rules.bethesda import Adequacy, Statement
from edge.scanning import advice
from edge.scanning.backlog import Backlog
from edge.scanning.scan import Scan
from edge.scanning.sweep import SCREENED_AFTER_STOP
from edge.screening.screener import Screener
from edge.store import room
from edge.store.store import Store
from tests.support.bench import SIZE, Bench
from tests.support.stores import KEPT, flip

STOPS = raster(4, 2, SIZE, overlap=0.2)


@pytest.fixture(scope="module")
def smear():
    return draw_smear(2040, 864, seed=5).pixels


@pytest.fixture
def networks(monkeypatch):
    """They take their time: nothing is screened until this is set."""
    go, locate = threading.Event(), Screener.locate
    monkeypatch.setattr(Screener, "locate", lambda *given: go.wait(60) and locate(*given))
    yield go
    go.set()


def live_rig(smear, stops=STOPS, then=lambda: None):
    def hand():
        yield from by_hand(stops, 4, 0)
        then()
        yield from repeat(stops[-1])

    rig = Bench(smear, hand)
    rig.free_running = True
    return rig


@pytest.fixture(scope="module")
def whole(smear, tmp_path_factory):
    """The slide as it is when screening keeps up."""
    rig = Bench(smear, lambda: by_hand(STOPS, 4, 0))
    with Station(tmp_path_factory.mktemp("whole"), rig=rig).scanning.sweep("S1") as sweep:
        return sweep.run()


@pytest.fixture
def cut_off(smear, networks, tmp_path, data_folder):
    """The data folder as a power cut leaves it, with every field captured and none screened."""

    def cut():
        shutil.copytree(tmp_path / "before", data_folder)
        sweep.stop()
        networks.set()

    station = Station(tmp_path / "before", rig=live_rig(smear, then=cut))
    with station.scanning.sweep("S1") as sweep:
        sweep.run()
    assert station.scanning.waiting(1) >= len(STOPS) - 1 - SCREENED_AFTER_STOP > 0
    return data_folder


def is_like(slide, whole):
    return (slide.cell_count, slide.area_mm2) == pytest.approx(
        (whole.cell_count, whole.area_mm2), rel=0.06
    )


def test_fields_that_waited_through_a_power_cut_are_screened_with_no_camera(
    cut_off, edge_screen, whole
):
    *frames, slide = edge_screen("catch-up", "--json").lines
    assert [frame["status"] for frame in frames] == ["screened"] * len(STOPS)
    assert (slide["finished"], slide["outcome"] == "routine-review") == (False, False)
    assert is_like(Station(cut_off).scanning.finish("S1"), whole)
    assert not list((cut_off / "waiting").iterdir())
    assert "No fields" in edge_screen("catch-up").err


def test_workers_store_the_same_and_judge_few_cells_twice(cut_off, tmp_path, monkeypatch):
    judged, judge, results = [], Screener.judge, []

    def noted(screener, views, detections, wanted, site):
        judged[-1] += [threading.current_thread().name] * len(wanted)
        return judge(screener, views, detections, wanted, site)

    monkeypatch.setattr(Screener, "judge", noted)
    before = set(threading.enumerate())
    for threads in (1, 3):
        station, frames = Station(shutil.copytree(cut_off, tmp_path / str(threads))), []
        judged.append([])
        results.append((station.scanning.catching_up.screen(1, threads, frames.append), frames))
    assert results[0] == results[1]
    alone, shared = judged
    assert len(alone) <= len(shared) < 1.1 * len(alone)
    assert sum(name.startswith("worker") for name in shared) > len(shared) / 2
    assert set(threading.enumerate()) <= before


def test_a_frame_that_fails_among_workers_keeps_its_turn(cut_off, bundle, monkeypatch):
    with Scan(Store(cut_off), 1) as scan, closing(Backlog(scan)) as backlog:
        screener, waiting = Screener(bundle, 2), [frame.source for frame in backlog.frames()]
        sources = [backlog.screen_next(screener).source for _ in range(2)]
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
            patch.setattr(room, "check_reserve", lambda *_: 1 / 0)
            backlog.screen_next(screener)
        sources += [backlog.screen_next(screener).source for _ in range(len(backlog))]
    assert sources == waiting


def test_a_file_that_a_power_cut_brings_back_is_not_screened_twice(cut_off, edge_screen, tmp_path):
    shutil.copytree(cut_off / "waiting", tmp_path / "kept")
    edge_screen("catch-up")
    shutil.copytree(tmp_path / "kept", cut_off / "waiting", dirs_exist_ok=True)
    (slide,) = edge_screen("catch-up", "--json").lines
    assert (slide["type"], Store(cut_off).slides.stored(1).frame_count) == ("slide", len(STOPS))


@pytest.mark.parametrize(("which", "lost"), [(2, False), (0, True), (-1, True)])
def test_a_damaged_or_lost_file_leaves_the_slide_incomplete(cut_off, edge_screen, which, lost):
    Store(cut_off).waiting.of(1).end_slide(True)
    path = sorted(cut_off.glob("waiting/*/*.frame"))[which]
    path.unlink() if lost else flip(path, 5000)
    statuses = [line.get("status") for line in edge_screen("catch-up", "--json").lines]
    assert (statuses.count("unreadable"), statuses.count("screened")) == (1, len(STOPS) - 1)
    assert not Station(cut_off).scanning.finish("S1").complete


def test_a_slide_with_waiting_fields_keeps_its_id_and_cannot_be_signed_or_pruned(cut_off):
    station = Station(cut_off, rig=Bench(None, list))
    station.people.add("Reader", "a long password", pin="314159")
    unfit = Statement(Adequacy.UNSATISFACTORY_SCANT, None, note="Too few cells")
    with pytest.raises(CallError, match="still to be screened"):
        station.review.sign("S1", unfit, "Reader", "314159", station.review.version("S1"))
    with pytest.raises(CallError, match="still to be screened"):
        station.correcting.withdraw("S1", [0], Grounds("Another slide's"))
    with pytest.raises(CallError, match="already stored"), station.scanning.sweep("S1"):
        pass


def test_waiting_fields_vouch_for_their_slide_and_are_not_counted_again(cut_off, smear, whole):
    rig = Bench(smear, lambda: by_hand([Pose(540, 20), Pose(900, 100)], 6, 0))
    with Station(cut_off, rig=rig).scanning.sweep("S1", resume=True) as sweep:
        assert sweep.view.paused
        slide = sweep.run()
    assert slide.complete
    assert is_like(slide, whole)


def test_the_next_slide_is_swept_while_the_last_is_still_screened(
    smear, networks, data_folder, whole, monkeypatch
):
    swept, finished = threading.Event(), threading.Event()
    monkeypatch.setattr("edge.scanning.sweep.SCREENED_AFTER_STOP", 0)
    with Station(data_folder, rig=live_rig(smear, then=swept.set)) as station:
        live = station.scanning.start_sweep("S1")
        assert swept.wait(60)
        assert (live.sweep.view.waiting, live.sweep.view.fields) == (len(STOPS), 0)
        with station.scanning.catching_up.held_back(1):
            live.sweep.finish()
            live.sweep.stop()
            networks.set()
            assert not station.scanning.finish("S1").finished
            assert station.scanning.is_finishing(1)
            station.scanning.start_sweep("S2")
        while not station.review.slide("S1").finished:
            assert not station.scanning.catching_up.failures
            finished.wait(0.05)
        assert station.scanning.live("S2")
        assert is_like(station.review.slide("S1"), whole)


def test_a_full_disk_holds_the_hand_back_and_loses_nothing(
    smear, networks, data_folder, monkeypatch
):
    def then():
        said.append((sweep.view.advice, sweep.view.waiting))
        sweep.finish()
        networks.set()

    said = []
    monkeypatch.setattr(room, "_free_mb", lambda _: 2 * room.RESERVE_MB)
    monkeypatch.setattr(room, "FRAME_MB", 0)
    station = Station(data_folder, rig=live_rig(smear, STOPS[:4], then))
    with station.scanning.sweep("S1") as sweep:
        sweep.run()
    assert (said, sweep.view.fields) == ([(advice.DISK_BEHIND, 2)], 2)


def test_waiting_fields_get_their_own_bundle_after_another_is_installed(
    cut_off, edge_screen, whole
):
    assert edge_screen("bundle", "install", KEPT / "bundle").status == 0
    *frames, slide = edge_screen("catch-up", "--json").lines
    assert (len(frames), slide["bundle"]) == (len(STOPS), whole.bundle)


def test_a_signature_from_elsewhere_does_not_shut_waiting_fields_out(
    cut_off, tmp_path, edge_screen
):
    rig, laptop, turns = Station(cut_off), Station(tmp_path / "laptop"), iter([True, True, False])
    rig.scanning.catching_up.screen(1, go_on=turns.__next__)
    assert "not in it" in edge_screen("backup", tmp_path / "backup").err
    with rig.transfer.export("slides", tmp_path).open("rb") as parcel:
        laptop.transfer.take_in(parcel)
    laptop.people.add("Reader", "a long password", pin="314159")
    scant = Statement(Adequacy.UNSATISFACTORY_SCANT, None)
    laptop.review.sign("S1", scant, "Reader", "314159", laptop.review.version("S1"))
    with laptop.transfer.export("signatures", tmp_path).open("rb") as parcel:
        rig.transfer.take_in(parcel)
    assert len(edge_screen("catch-up", "--json").lines) == len(STOPS) - 2 + 1
    assert rig.review.summary(1).standing.final is None
