"""A slide goes on with the bundle that began it, whichever has been installed since."""

import pytest

from edge.capture.practice import PracticeRig
from edge.scanning.uploads import Upload
from edge.station.station import Station
from tests.support.sticks import until
from tests.support.stores import KEPT


@pytest.fixture
def station(data_folder):
    with Station(data_folder, rig=PracticeRig(0)) as station:
        yield station


def test_uploads_go_on_across_a_switch(station, frames, bundle):
    slide_id = station.scanning.uploads.begin("A", um_per_px=0.25)
    Station().models.install(KEPT / "bundle")
    assert station.scanning.uploads.add(slide_id, Upload("a"), frames / "a.png").cells
    assert station.scanning.finish("A").bundle == bundle.identity


def test_a_sweep_is_resumed_after_a_switch(station, bundle):
    station.scanning.start_sweep("A", um_per_px=0.25)
    assert until(lambda: station.review.stored("A").frame_count)  # Or it would not be kept.
    station.models.install(KEPT / "bundle")
    station.scanning.put_aside("A")
    station.scanning.resume("A")
    assert station.scanning.live("A")
    assert station.scanning.finish("A").bundle == bundle.identity


def test_run_resumes_after_a_switch(station, frames, bundle, edge_screen):
    station.scanning.uploads.begin("A", um_per_px=0.25)
    station.models.install(KEPT / "bundle")
    assert edge_screen("run", frames / "a.png", "--slide=A", "--resume").status == 0
    assert station.scanning.finish("A").bundle == bundle.identity
