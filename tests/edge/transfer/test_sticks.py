"""Saving on, and taking in from, real FAT and exFAT file systems that fail as sticks do."""

import html
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest

from edge.base.errors import DriveError
from edge.base.mounts import Disk
from edge.station import transfer
from edge.station.station import Station
from edge.transfer import checked_writing, drives, files, receiving
from edge.transfer.files import add_file
from edge.transfer.sealed_folders import SealedFolder
from tests.support.stores import ROOT, packed

SAVE = ("export", "--format=slides", "S1", "--out")
PARCEL = f"edge-screen-{date.today()}-slides.parcel"
MISHAPS = ("pull_out", "die")


def said(response):
    return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", response.text).split()))


def ticked(response):
    return re.findall(r'value="(\w+)" checked', response.text)


@pytest.fixture
def rig(store, visit, media):
    return visit(drive_roots=(media,))


@pytest.fixture
def save(rig):
    return lambda stick, path="/transfer?slide=1", format="slides", **more: rig.post(
        path, follow=True, format=format, drive=stick.path, **more
    )


@pytest.fixture
def mid_write(once_after, monkeypatch):
    """After the first 4 kB have gone to the stick."""
    monkeypatch.setattr(checked_writing, "_CHUNK_BYTES", 4096)
    return lambda mishap: once_after(checked_writing._Summing, "write", mishap)


@pytest.fixture
def parcel_on(stocked_store):
    """Of three slides."""

    def parcel_on(stick):
        return Station(stocked_store).transfer.export("slides", stick.path, ["=1+1", "S1", "open"])

    return parcel_on


def test_what_is_saved_survives_pulling_the_stick_at_once(save, stick, at, tmp_path):
    page = save(stick)
    assert f"Saved {PARCEL} on CLINIC. You can pull the stick out." in said(page)
    assert (ticked(page), page.request.args["slide"]) == (["slides"], "1")
    stick.plug_in_again()
    assert stick.names() == [PARCEL]
    assert "Added." in at(tmp_path / "laptop", "import", stick.path / PARCEL).out


def test_a_full_stick_is_named_and_left_as_it_was(save, stick, edge_screen):
    stick.fill()
    page = save(stick, "/transfer", shelf="awaiting")
    result = edge_screen(*SAVE, stick.path)
    for words in (said(page), result.err):
        assert "Nothing was saved on USB stick CLINIC, because it is too full" in words
    assert (ticked(page), result.status, result.out) == (["awaiting", "slides"], 1, "")
    assert stick.names() == ["a holiday.mov"]
    assert "Saved S1.csv" in said(save(stick, format="csv"))


def test_a_file_is_not_replaced_on_a_full_stick(store, stick, edge_screen):
    (earlier := stick.path / "day.parcel").write_text("kept")
    stick.fill()
    assert "too full" in edge_screen(*SAVE, earlier).err
    assert (earlier.read_text(), stick.names()) == ("kept", ["a holiday.mov", "day.parcel"])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_stick_that_goes_in_mid_write_is_named_and_later_cleared(save, stick, mid_write, mishap):
    mid_write(getattr(stick, mishap))
    page = save(stick)
    assert "Nothing was saved on USB stick CLINIC, because it was pulled out" in said(page)
    assert (ticked(page), '<bdi class="chip">S1<' in page.text) == (["slides"], True)
    stick.remove()
    assert stick.names() == []
    stick.plug_in()
    assert not [name for name in stick.names() if not name.endswith(".partial")]
    assert f"Saved {PARCEL}" in said(save(stick))
    assert stick.names() == [PARCEL]


def test_the_command_names_a_stick_pulled_in_mid_write(store, stick, mid_write, edge_screen):
    mid_write(stick.pull_out)
    result = edge_screen(*SAVE, stick.path / "day.parcel")
    assert (result.status, result.out, stick.names()) == (1, "", [])
    assert "USB stick CLINIC, because it was pulled out" in result.err


def test_a_folder_of_cells_is_not_finished_in_the_folder_of_a_pulled_stick(
    store, sign, bundle, stick, once_after, edge_screen
):
    for cell in store.frames.ranking(1)[:3]:
        store.reviews.mark(cell, bundle.manifest.abnormal[0], None)
    sign(store, 1)
    export = ("export", "--format=cells", "--out", stick.path / "cells")
    once_after(files, "fill", stick.pull_out)
    assert "USB stick CLINIC, because it was pulled out" in edge_screen(*export).err
    assert stick.names() == []
    stick.plug_in()
    result = edge_screen(*export)
    assert stick.names() == ["cells"]
    # fusefat empties a folder that it renames, and that must not pass for success.
    expected = {"fat": (1, 0), "exfat": (0, 3)}[stick.kind]
    assert (result.status, len([*stick.path.rglob("*.png")])) == expected


def test_a_stick_pulled_as_the_file_gets_its_name_is_not_called_saved(save, stick, once_after):
    once_after(Path, "replace", stick.pull_out)
    words = said(save(stick))
    assert f"{PARCEL} may not be whole, because USB stick CLINIC" in words
    assert "Saved" not in words


def test_a_stick_that_loses_data_in_silence_is_found_out(stick):
    def write(file):
        file.write(b"the result of a slide" + bytes(100_000))
        file.flush()
        stick.lose(b"the result of a slide")
        return "S1"

    with pytest.raises(DriveError, match=r"CLINIC, because it is failing.*did not read back"):
        add_file(stick.path, ".csv", write, Disk.stick(stick.path))
    assert stick.names() == []


def test_a_folder_left_behind_is_never_written_to(save, rig, new_stick, edge_screen):
    (stick := new_stick()).pull_out()
    assert "No USB stick is plugged in" in said(rig.get("/transfer"))
    page = save(stick)
    assert "Nothing was saved. USB stick CLINIC is no longer plugged in" in said(page)
    assert ticked(page) == ["slides"]
    for command in (
        (*SAVE, stick.path),
        (*SAVE, stick.path / "day.parcel"),
        (*SAVE, stick.path.with_name("NEVER-THERE")),
        ("export", "--format=cells", "--out", stick.path / "cells"),
        ("backup", stick.path),
    ):
        result = edge_screen(*command)
        assert (result.status, "No USB stick is plugged in at" in result.err) == (2, True)
    assert [*stick.path.parent.rglob("*")] == [stick.path]


def test_nor_is_it_if_the_stick_goes_just_after_it_was_seen(save, new_stick, once_after):
    stick = new_stick()
    once_after(files, "check_mounted", stick.pull_out)
    assert "because it was pulled out" in said(save(stick))
    assert stick.names() == []


def test_a_read_only_stick_gives_parcels_and_takes_none(save, rig, stick, parcel_on, edge_screen):
    parcel = parcel_on(stick)
    stick.plug_in_again(read_only=True)
    words = said(rig.get("/transfer"))
    assert ("USB stick CLINIC can only be read" in words, "Save on" in words) == (True, False)
    for words in (said(save(stick)), edge_screen(*SAVE, stick.path).err):
        assert "Nothing was saved on USB stick CLINIC, because it can only be read" in words
    assert said(rig.post("/transfer/from-drive", parcel=parcel)).count("Nothing new") == 3


def test_bad_sticks_do_not_keep_a_good_one_from_being_used(
    save, rig, new_stick, edge_screen, monkeypatch
):
    monkeypatch.setattr(drives, "PATIENCE_S", 1)
    dead, good, hung = (new_stick(name=name) for name in ("DEAD", "GOOD", "HUNG"))
    dead.die()
    with hung.hanging():
        words, threads = said(rig.get("/transfer")), threading.active_count()
        assert "USB stick DEAD cannot be read" in words
        assert "USB stick HUNG is not answering" in words
        assert re.findall(r"Save on (\w+)", words) == ["GOOD"]
        assert f"Saved {PARCEL} on GOOD" in said(save(good))
        assert "Nothing was saved. USB stick HUNG cannot be read" in said(save(hung))
        assert threading.active_count() <= threads
    assert "Nothing was saved on USB stick DEAD" in edge_screen(*SAVE, dead.path).err


def test_the_leftover_of_a_killed_export_makes_way_for_the_next(save, stick):
    stick.fill(but_for_kb=2000)
    program = (
        "import os, pathlib, shutil, sys; from edge.transfer.partials import partial_in\n"
        "with partial_in(stick := pathlib.Path(sys.argv[1])) as partial:\n"
        "    partial.write_bytes(bytes(shutil.disk_usage(stick).free - 40_000)); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, stick.path], check=True, cwd=ROOT)
    assert len(stick.names()) == 2
    assert f"Saved {PARCEL}" in said(save(stick))
    assert stick.names() == ["a holiday.mov", PARCEL]


def test_leftovers_of_release_0_2_0_are_cleared_and_other_files_are_not(store, tmp_path):
    (folder := tmp_path / "out").mkdir()
    station = Station(store.folder)
    for kind in ("html", "csv", "fhir", "slides"):
        (folder / f".{kind:_<8}.partial").write_bytes(packed(store, kind, 1).getvalue()[:2000])
    others = {".download.partial", ".notes.partial", "film.partial"}
    for name in others:
        (folder / name).write_text("someone else's")
    station.transfer.export("csv", folder, ["S1"])
    assert set(os.listdir(folder)) == {*others, "S1.csv"}


def test_two_exports_at_once_keep_both_files(new_stick):
    stick, both_writing = new_stick(), threading.Barrier(2, timeout=30)

    def export(content):
        def write(file):
            both_writing.wait()
            file.write(content)
            return "S1"

        return add_file(stick.path, ".csv", write, Disk.stick(stick.path)).read_bytes()

    with ThreadPoolExecutor() as threads:
        assert [*threads.map(export, (b"one", b"two"))] == [b"one", b"two"]
    assert stick.names() == ["S1-2.csv", "S1.csv"]


def test_any_id_gives_a_name_that_the_stick_takes(save, stick):
    for slide in (2, 3, 4, 5):
        assert "Saved" in said(save(stick, f"/transfer?slide={slide}", "csv"))
    # fusefat takes only ASCII.
    foreign = {"fat": "Zoe-u674e.csv", "exfat": "Zoë-李.csv"}[stick.kind]
    assert stick.names() == ["1-1.csv", foreign, "script-alert-1-script.csv", "x.csv"]


@pytest.mark.parametrize("name", ["10:30.parcel", "x" * 300])
def test_a_name_that_the_stick_refuses_is_said_to_be_why(store, stick, edge_screen, name):
    result = edge_screen(*SAVE, stick.path / name)
    assert "Nothing was saved on USB stick CLINIC, because it refuses that name" in result.err
    assert (result.status, stick.names()) == (1, [])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_parcel_comes_in_whole_if_the_stick_goes_once_it_has_been_read(
    stick, parcel_on, visit, media, once_after, mishap
):
    parcel, laptop = parcel_on(stick), visit(drive_roots=(media,))
    once_after(receiving, "_take", getattr(stick, mishap))
    assert said(laptop.post("/transfer/from-drive", parcel=parcel)).count("Added") == 3
    assert "was not read. USB stick CLINIC" in said(
        laptop.post("/transfer/from-drive", parcel=parcel)
    )


def test_a_stick_pulled_as_a_parcel_is_opened_does_not_make_it_a_bad_parcel(
    stick, parcel_on, once_after, edge_screen
):
    parcel = parcel_on(stick)
    once_after(transfer, "ParcelFile", stick.pull_out)
    result = edge_screen("import", parcel)
    assert (result.status, "export it again" in result.err) == (1, False)
    assert re.search("USB stick CLINIC was pulled out.* None of it came in", result.err)


def test_backups_and_archives_survive_pulling_the_stick_at_once(kept, stick, at, shown, tmp_path):
    for command in (("backup",), ("archive", "--to"), ("backup",)):
        assert at(kept, *command, stick.path).status == 0
        stick.plug_in_again()
    assert at(new := tmp_path / "new", "restore", stick.path).status == 0
    assert (
        at(new, "recall", "amended", "--from", stick.path).status == at(new, "verify").status == 0
    )
    assert shown(new) == shown(kept)


@pytest.mark.parametrize("command", [("backup",), ("archive", "--to")])
def test_a_stick_pulled_during_a_backup_or_archive_loses_nothing(
    kept, stick, at, once_after, command
):
    once_after(SealedFolder, "put", stick.pull_out)
    result = at(kept, *command, stick.path)
    assert (result.status, "pulled out" in result.err, stick.names()) == (1, True, [])
    assert not Station(kept).review.stored(1).archived
    stick.plug_in()
    assert at(kept, *command, stick.path).status == at(kept, "verify", stick.path).status == 0
    assert (len(stick.names()), [*stick.path.rglob("unfinished")]) == (1, [])


def test_a_full_stick_takes_no_backup_and_frees_nothing(kept, stick, at):
    stick.fill()
    for command in (("backup",), ("archive", "--to")):
        result = at(kept, *command, stick.path)
        assert (result.status, bool(re.search("no room|too full", result.err))) == (1, True)
    assert not Station(kept).review.stored(1).archived


def test_another_stick_in_the_same_place_is_not_taken_for_the_first(rig, new_stick):
    page = rig.post("/transfer/from-drive", parcel=new_stick().path / PARCEL)
    assert f"{PARCEL} is no longer on USB stick CLINIC" in said(page)
