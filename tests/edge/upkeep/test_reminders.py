import shutil
import time

import pytest

from edge.station import safekeeping
from edge.station.correcting import Grounds
from edge.station.station import Station
from edge.store.room import RESERVE_MB
from edge.store.space import DAY_S
from edge.upkeep.reminders import Reminder
from tests.support.stores import KEPT, SCAN, tamper


@pytest.fixture
def days_pass(monkeypatch):
    now = [1932120000.0]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda days: now.__setitem__(0, now[0] + days * DAY_S)


@pytest.fixture
def scan(edge_screen):
    return lambda name: edge_screen("run", KEPT / "frames", f"--slide={name}", *SCAN)


@pytest.fixture
def keeping(data_folder) -> safekeeping.Safekeeping:
    return Station(data_folder).safekeeping


def test_a_backup_is_overdue_a_day_after_work_that_is_in_none(
    keeping, scan, days_pass, disk, tmp_path
):
    assert keeping.overdue() == []
    scan("S1")
    assert keeping.overdue() == []
    days_pass(1.1)
    keeping.back_up(tmp_path / "on the same disk")
    assert keeping.overdue() == [Reminder.BACKUP]
    keeping.back_up(disk.root)
    days_pass(5)
    scan("S2")
    assert (keeping.overdue(), keeping.status().unsaved_work) == ([], True)
    days_pass(1.1)
    assert keeping.overdue() == [Reminder.BACKUP]


def test_a_check_is_due_each_month_and_damage_is_not_forgotten(
    keeping, scan, days_pass, data_folder
):
    scan("S1")
    days_pass(31)
    assert Reminder.VERIFY in keeping.overdue()
    keeping.verify()
    assert keeping.overdue() == [Reminder.BACKUP]
    tamper(data_folder, "UPDATE crops SET jpeg = x'00'")
    keeping.verify()
    assert Reminder.DAMAGE in keeping.overdue()


def test_a_clock_that_has_fallen_back_is_noticed(keeping, scan, days_pass):
    scan("S1")
    days_pass(-3)
    assert keeping.overdue() == [Reminder.CLOCK, Reminder.BACKUP]


def test_days_left_follow_the_pace_of_scanning_whatever_is_archived(
    keeping, scan, days_pass, data_folder, monkeypatch, tmp_path
):
    assert keeping.status().days_left is None
    for day in range(4):
        scan(f"S{day}")
        days_pass(1)
    day_mb = sum(path.stat().st_size for path in data_folder.glob("*.sqlite")) / 1e6
    scan("one more")
    day_mb = sum(path.stat().st_size for path in data_folder.glob("*.sqlite")) / 1e6 - day_mb
    days_pass(1)
    usage = shutil.disk_usage(data_folder)._replace(free=(RESERVE_MB + 8 * day_mb) * 1e6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage)
    assert keeping.status().days_left == pytest.approx(8, rel=0.25)
    assert Reminder.ARCHIVE in keeping.overdue()
    left = keeping.status().days_left
    Station(data_folder).correcting.void("S0", Grounds("broken"))
    keeping.archive(tmp_path / "outside")
    assert keeping.status().days_left == pytest.approx(left, rel=0.15)


def test_a_new_key_or_a_backup_that_left_a_slide_out_is_not_forgotten(
    keeping, scan, data_folder, disk
):
    scan("S1")
    keeping.back_up(disk.root)
    (keys := Station(data_folder).keys).use(keys.make())
    assert keeping.overdue() == [Reminder.NEW_KEY]
    scan("S2")
    tamper(data_folder, "UPDATE cells SET x = 0")
    assert keeping.back_up(disk.root).audit.slides == 0
    assert (keeping.overdue(), keeping.status().unsaved_work) == ([Reminder.DAMAGE], True)
