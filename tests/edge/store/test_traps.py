"""Ways to lose results while everything seems to work."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from edge.base import mounts
from edge.rules.bethesda import Result
from edge.station.station import Station
from edge.store.location import FILE_NAME
from tests.support.stores import KEPT, SCAN, open_store, sign_kept

RUN = ("run", KEPT / "frames/b.jpg", "--slide=S", *SCAN)


@pytest.fixture(params=["stick", "by hand", "fstab"])
def unmounted(request, tmp_path, monkeypatch):
    (folder := tmp_path / "place" / "a disk").mkdir(parents=True)
    (fstab := tmp_path / "fstab").write_text(f"# x\nUUID=1 {tmp_path}/place/a\\040disk ext4 nofail")
    ways = {
        "stick": ("MOUNT_ROOTS", (folder.parent,)),
        "by hand": ("BY_HAND", folder.parent),
        "fstab": ("FSTAB", fstab),
    }
    monkeypatch.setattr(mounts, *ways[request.param])
    return folder


def test_nothing_is_written_into_the_folder_of_a_disk_that_is_not_there(kept, at, unmounted):
    for command in (("backup",), ("archive", "--to")):
        for out in (unmounted, unmounted / "today"):
            result = at(kept, *command, out)
            assert (result.status, "plugged in" in result.err) == (2, True)
    for command in (("list",), ("verify",), ("key", "new"), RUN):
        result = at(unmounted / "data", *command)
        assert (result.status, "not plugged in" in result.err) == (1, True)
    assert [*unmounted.iterdir()] == []


@pytest.mark.parametrize("within", ["", "data"])
def test_a_data_disk_that_is_missing_anywhere_gives_no_new_store(disk, at, within):
    assert at(disk.root / within, *RUN).status == 0
    disk.unmount()
    for command in (("list",), RUN, ("restore", KEPT / "backup"), ("bundle", "reset")):
        result = at(disk.root / within, *command)
        assert (result.status, "not plugged in" in result.err) == (1, True)
    assert [*disk.root.iterdir()] == []
    disk.mount()
    assert [line["slide"] for line in at(disk.root / within, "list", "--json").lines] == ["S"]


def test_a_folder_with_no_store_is_not_called_intact(at, tmp_path):
    result = at(tmp_path / "typo", "verify")
    assert (result.status, (tmp_path / "typo").exists()) == (1, False)


@pytest.mark.parametrize("being_read", [False, True])
def test_a_database_copied_without_its_log_never_passes_for_whole(kept, at, tmp_path, being_read):
    (copy := tmp_path / "copy").mkdir()
    with open_store(kept) as db, closing(sqlite3.connect(kept / FILE_NAME)) as reader:
        if being_read:
            reader.executescript("BEGIN; SELECT * FROM slides")
        sign_kept(db, 2, Result.HSIL)
        shutil.copy(kept / FILE_NAME, copy)
    assert at(kept, "verify", copy).status == at(tmp_path / "new", "restore", copy).status == 1
    for _again in range(2):
        result = at(copy, "verify")
        assert (result.status, "copied without" in result.out) == (1, True)
    assert bool(Station(copy).review.summary(2).standing.final) != being_read
    assert at(copy, "verify", "--accept-loss").status == at(copy, "verify").status == 0
