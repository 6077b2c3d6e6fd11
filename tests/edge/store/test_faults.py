"""Kills, power cuts, full and read-only disks, wrong clocks, and two programs at once."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from edge.base.errors import StoreError
from edge.bundle.files import load_bundle
from edge.capture.setup import Setup
from edge.rules.bethesda import Result
from edge.screening.screener import Screener
from edge.store import room
from edge.store.location import FILE_NAME
from edge.store.worklist import Shelf
from edge.transfer.summary import summary_of
from tests.support.stores import (
    KEPT,
    ROOT,
    SCAN,
    SLIDES,
    add_file,
    copy_kept,
    open_store,
    scan_of,
    sign_kept,
)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def fill(folder, leaving_mb=0):
    with (folder / "filler").open("ab", buffering=0) as file, suppress(OSError):
        size = shutil.disk_usage(folder).free - int(leaving_mb * 1e6)
        os.posix_fallocate(file.fileno(), file.tell(), max(1, size - 200_000))
        while shutil.disk_usage(folder).free > leaving_mb * 1e6:
            os.posix_fallocate(file.fileno(), file.seek(0, os.SEEK_END), 4096)


@on_linux
def test_kills_lose_nothing():
    done = python("-m", "benchmarks.crashes", "--kills=30", "--cuts=0", "--torn=0")
    assert done.returncode == 0, done.stderr


@pytest.mark.usefixtures("disk")
def test_power_cuts_lose_nothing():
    done = python("-m", "benchmarks.crashes", "--kills=0", "--cuts=15", "--torn=15")
    assert done.returncode == 0, done.stderr


@pytest.mark.usefixtures("disk")
def test_power_cuts_do_lose_what_was_not_synced():
    careless = ("--jobs=sign-off", "--without-sync")
    done = python("-m", "benchmarks.crashes", "--kills=0", "--cuts=6", "--torn=0", *careless)
    assert (done.returncode, "acknowledged, 0 are there" in done.stderr) == (1, True)


@on_linux
def test_a_short_soak_accounts_for_every_frame():
    done = python("-m", "benchmarks.soak", "--frames=1")
    assert (done.returncode, "camera hung" in done.stdout) == (0, True), done.stderr


def test_a_scan_that_cannot_fit_is_refused_before_its_id_is_used(disk, at, shown):
    data = copy_kept(disk.root / "data")
    before = shown(data)
    fill(disk.root, leaving_mb=room.RESERVE_MB + 2 * room.FRAME_MB)
    result = at(data, "run", KEPT / "frames", "--slide=new", *SCAN)
    assert (result.status, "needs about" in result.err, shown(data)) == (1, True, before)
    assert at(data, "run", KEPT / "frames/a.jpg", "--slide=new", *SCAN).status == 0


@pytest.mark.parametrize("reserve_mb", [room.RESERVE_MB, 0], ids=["foreseen", "in the commit"])
def test_a_disk_that_fills_in_mid_scan_stops_it_cleanly(disk, at, shown, monkeypatch, reserve_mb):
    monkeypatch.setattr(room, "RESERVE_MB", reserve_mb)
    data = copy_kept(disk.root / "data")
    before, screener = shown(data), Screener(load_bundle(KEPT / "bundle"))

    def scan_until_full():
        with open_store(data) as db, scan_of(db, screener, "new", Setup(0.25)) as scan:
            add_file(scan, screener, KEPT / "frames/a.jpg")
            fill(disk.root, leaving_mb=reserve_mb / 2)
            add_file(scan, screener, KEPT / "frames/b.jpg")

    with pytest.raises(StoreError, match=r"full.*kept"):
        scan_until_full()
    now = shown(data)
    _, slide = now.pop("new")
    assert (now, slide["complete"], at(data, "verify").status) == (before, False, 0)
    if reserve_mb:
        with open_store(data) as db:
            assert sign_kept(db, 2, Result.HSIL) == summary_of(db, 2).standing.final
    (disk.root / "filler").unlink()
    assert at(data, "run", KEPT / "frames", "--slide=new", "--resume", *SCAN).lines[-1]["complete"]


def test_an_export_backup_or_install_that_does_not_fit_leaves_nothing(disk, kept, at):
    (old := disk.root / "report.html").write_text("earlier")
    (data := disk.root / "data").mkdir()
    fill(disk.root, leaving_mb=0.03)
    before = sorted(disk.root.iterdir())
    assert at(kept, "export", "--format=html", "--out", old).status == 1
    assert at(kept, "backup", disk.root).status == 1
    assert at(data, "bundle", "install", KEPT / "bundle").status == 1
    assert (sorted(disk.root.iterdir()), old.read_text()) == (before, "earlier")
    assert not [*data.glob("bundles/*")]


@pytest.mark.parametrize("state", ["closed", "with its log", "log without index", "older", "full"])
def test_a_store_that_cannot_be_written_can_be_read_and_saved(
    disk, at, shown, tmp_path, state, monkeypatch
):
    data, writable = disk.root / "data", tmp_path / "writable"
    shutil.copytree(KEPT / "store", data) if state == "older" else copy_kept(data)
    if "log" in state:
        killed = (
            "import edge, os, sys\n"
            "with (station := edge.Station(sys.argv[1])).connected():\n"
            "    station.review.mark(1, 'HSIL'); os._exit(0)"
        )
        assert python("-c", killed, data).returncode == 0
    if state == "log without index":
        (data / f"{FILE_NAME}-shm").unlink()
    shutil.copytree(data, writable)
    if state == "full":
        fill(disk.root)
    else:
        disk.unmount()
        disk.mount(read_only=True)
    assert [*shown(data).items()] == [(slide, shown(writable)[slide]) for slide in SLIDES]
    heads = [at(folder, "verify", "--json").lines for folder in (data, writable)]
    assert heads[0] == heads[1] or state == "older"  # Migrating adds an entry to the chain.
    assert heads[0][-1]["ok"]
    assert at(data, "export", "--format=html", "--out", tmp_path).status == 0
    assert at(data, "backup", tmp_path).status == 0
    monkeypatch.chdir(writable)
    before = sorted(writable.iterdir())
    result = at(data, "run", KEPT / "frames", "--slide=new", *SCAN)
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert sorted(writable.iterdir()) == before


def test_the_pages_show_a_read_only_store(disk, visit, data_folder):
    data_folder.symlink_to(copy_kept(disk.root / "data"))
    disk.unmount()
    disk.mount(read_only=True)
    visitor = visit()
    paths = ("/", "/slides/1", "/slides/1/report", "/slides/3", "/cells/1.jpg")
    assert {visitor.get(path).status_code for path in paths} == {200}
    assert "can only be read" in visitor.post("/cells/1", label="HSIL").text


def test_a_clock_that_jumps_or_reads_1970_reorders_nothing(kept, at, monkeypatch, tmp_path):
    for name, seconds, result in (("2099", 4.1e9, Result.HSIL), ("1970", 1, Result.LSIL)):
        monkeypatch.setattr(time, "time", lambda seconds=seconds: seconds)
        assert at(kept, "run", KEPT / "frames/a.jpg", "--slide", name, *SCAN).status == 0
        with open_store(kept) as db:
            signoff = sign_kept(db, 1, result, amendment_reason=name)
            assert summary_of(db, 1).standing.final == signoff
    assert (signoff.signed_at[:4], signoff.clock_trusted) == ("1970", False)
    assert [line["slide"] for line in at(kept, "list", "--json").lines] == [*SLIDES, "2099", "1970"]
    for kind in ("csv", "fhir", "html", "slides", "signatures", "cells"):
        assert at(kept, "export", "--format", kind, "--out", tmp_path / kind).status == 0
    at(kept, "export", "--format=html", "--out", tmp_path / "html", "1970")
    assert "the clock may have been wrong" in (tmp_path / "html").read_text()
    assert at(kept, "backup", tmp_path / "backup").status == 0
    assert at(tmp_path / "new", "restore", tmp_path / "backup").status == 0
    with open_store(tmp_path / "new") as db:
        assert summary_of(db, 1).standing.final == signoff
        assert db.worklist.slides_on(Shelf.SIGNED) == [1]


@pytest.mark.parametrize("older", [False, True], ids=["new", "to be migrated"])
def test_several_at_once_make_or_migrate_one_store(tmp_path, older):
    def count(folder, together):
        together.wait()
        with open_store(folder) as db:
            return sum(db.worklist.counts().values())

    with ThreadPoolExecutor(4) as pool:
        for folder in (tmp_path / str(number) for number in range(8)):
            if older:
                shutil.copytree(KEPT / "store", folder)
            assert [*pool.map(count, [folder] * 4, [threading.Barrier(4)] * 4)] == [
                len(SLIDES) * older
            ] * 4


def test_two_programs_scan_into_one_store_while_a_third_reads_it(kept, at):
    frames = [KEPT / "frames"] * 8
    scans = [
        subprocess.Popen(
            [sys.executable, "-m", "edge", "run", *frames, "--slide", slide, *SCAN],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            text=True,
        )
        for slide in "AB"
    ]
    printed = []
    for lines in zip(*(scan.stdout for scan in scans), strict=True):
        printed.append(lines)
        assert at(kept, "show", "A").status == at(kept, "list").status == 0
    assert [scan.communicate() and scan.returncode for scan in scans] == [0, 0]
    for slide, lines in zip("AB", zip(*printed, strict=True), strict=True):
        assert at(kept, "show", slide, "--json").out == "".join(lines)
    assert at(kept, "verify").status == 0
