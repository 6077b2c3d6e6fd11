"""What `doctor` says about setting the clock and keeping it, on each kind of board."""

import re
import sys

import pytest

from edge.store.store import Store
from edge.upkeep.doctor import time_of_day
from edge.upkeep.doctor.finding import Level

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the advice is for Linux")


@pytest.fixture
def clock(tmp_path, monkeypatch):
    def check(model=None, microvolts=None, trusted=False):
        files = {
            "firmware/devicetree/base/model": model,
            "class/rtc/rtc0/charging_voltage": microvolts,
        }
        for name, content in files.items():
            if content is not None:
                (path := tmp_path / "sys" / name).parent.mkdir(parents=True)
                path.write_text(f"{content}\n")
        monkeypatch.setattr(time_of_day, "clock_is_trusted", lambda: trusted)
        return time_of_day.check_clock(Store(tmp_path / "data"), tmp_path)

    return check


@pytest.mark.parametrize(
    ("model", "microvolts", "hardware"),
    [
        (None, None, []),
        ("Raspberry Pi 4 Model B", None, ["DS3231"]),
        ("Raspberry Pi 5 Model B", 0, ["Only if it is rechargeable", "rtc_bbat_vchg"]),
    ],
)
def test_the_remedy_sets_the_battery_clock_and_suits_the_board(clock, model, microvolts, hardware):
    remedy = clock(model, microvolts).remedy
    commands = re.findall(r"`sudo (\S+ [a-z-]+(?: true| false)?)", remedy)
    assert commands == [f"timedatectl set-{step}" for step in ("ntp false", "time", "ntp true")]
    assert re.findall("DS3231|Only if it is rechargeable|rtc_bbat_vchg", remedy) == hardware


@pytest.mark.parametrize(
    ("microvolts", "said"), [(0, "not being charged"), (3_000_000, "charged to 3 V")]
)
def test_a_pi_5_with_the_right_time_says_whether_it_charges(clock, microvolts, said):
    finding = clock("Raspberry Pi 5 Model B", microvolts, trusted=True)
    assert (finding.level, said in finding.detail) == (Level.OK, True)


def test_other_machines_say_nothing_of_a_battery(clock):
    assert "battery" not in clock("Raspberry Pi 4 Model B", trusted=True).detail
