"""Legs, the count that is written ahead of them, and the list of ports."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.capture.stages import boards
from edge.capture.stages.legs import legs
from edge.capture.stages.reckoning import SLACK_UM, Reckoning
from edge.capture.stages.stage import Limits

REACH = np.array([400.0, 400.0, 40.0])
places = st.tuples(*(st.integers(-int(most), int(most)) for most in REACH)).map(np.array)
near = st.tuples(*[st.integers(-9, 9)] * 3).map(np.array)


@given(places, places | near, st.booleans(), st.sampled_from([1, 7]))
def test_legs_arrive_within_reach_and_are_neither_too_long_nor_too_short(start, to, by, least):
    end = (start + to).clip(-REACH, REACH).astype(int) if by else to
    longest = np.array([80.0, 30.5, 4.0])
    path = np.array([start, *legs(start, end, longest, least, REACH)])
    ways = abs(np.diff(path, axis=0))
    assert (path[-1] == end).all()
    assert (abs(path) <= REACH).all()
    assert (ways.max(axis=1) >= least).all()
    assert (ways <= (longest if least == 1 else np.maximum(longest, 2 * least))).all()


class Disk:
    def __init__(self):
        self.written = []

    def count(self):
        return self.written[-1] if self.written else None

    def keep_count(self, count):
        self.written.append(count)


def with_middle():
    known = Reckoning(disk := Disk(), Limits(11_000, 11_000, 200))
    known.start_at(np.array([5, 6, 7]))
    return known, disk


def move(known, way):
    known.announce(known.position, known.position + way)
    known.position = known.position + way


@given(st.lists(st.tuples(*(st.floats(-2 * um, 2 * um) for um in SLACK_UM)), max_size=20))
def test_whenever_the_power_is_cut_the_disk_is_right_to_within_its_doubt(ways):
    known, disk = with_middle()
    for way in ways:
        start = known.position
        move(known, way)
        kept = disk.count()
        assert (astuple(kept.doubt) <= SLACK_UM + 1e-6).all()
        for place in (start, known.position):
            assert (abs(place - astuple(kept.position)) <= np.add(astuple(kept.doubt), 1e-6)).all()
    known.rest()
    assert Reckoning(disk, Limits(600, 600, 20)).reach == Limits(600, 600, 20)


def test_a_row_of_fields_with_focusing_writes_less_than_once_a_field():
    known, disk = with_middle()
    for _field in range(30):
        for way in ((300, 0, 0), (0, 0, -2), (0, 0, 2), (0, 0, 2), (0, 0, -1.9)):
            move(known, way)
    assert len(disk.written) <= 16


def test_doubt_adds_up_over_power_cuts_until_the_middle_is_lost():
    _, disk = with_middle()
    reaches = []
    for _cut in range(4):
        known = Reckoning(disk, Limits(2_000, 11_000, 200))
        reaches.append(known.reach and known.reach.x)
        move(known, (10, 0, 0))
    assert reaches == [2000, 1500, 1000, None]


def test_ports_are_listed_once_each_by_their_lasting_names(tmp_path, monkeypatch):
    pytest.importorskip("termios", reason="needs links")
    from serial.tools.list_ports_common import ListPortInfo

    (by_id := tmp_path / "serial/by-id").mkdir(parents=True)
    for name in ("ttyACM0", "ttyAMA0", "ttyUSB0"):
        (tmp_path / name).touch()
    (by_id / "usb-Uno-if00").symlink_to("../../ttyACM0")
    (by_id / "usb-gone").symlink_to("../../ttyACM9")
    (tmp_path / "serial0").symlink_to("ttyAMA0")
    found = [ListPortInfo(str(tmp_path / name)) for name in ("ttyUSB0", "ttyACM0")]
    found[1].product = "Arduino Uno"
    monkeypatch.setattr(boards, "DEVICES", tmp_path)
    monkeypatch.setattr(boards, "comports", lambda: found)
    assert [astuple(port) for port in boards.serial_ports()] == [
        (str(by_id / "usb-Uno-if00"), "Arduino Uno (ttyACM0)"),
        (str(tmp_path / "serial0"), "serial0"),
        (str(tmp_path / "ttyUSB0"), "ttyUSB0"),
    ]
