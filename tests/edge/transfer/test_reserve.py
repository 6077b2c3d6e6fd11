"""Parcels and backups leave the disk's reserve, on a real small disk."""

import shutil

import pytest

from edge.imaging.synthetic import UM_PER_PX
from edge.rules.bethesda import Result
from edge.station.station import Station
from edge.store import room
from edge.transfer.needed_room import check_room_for
from edge.transfer.parcel import Parcel
from tests.edge.store.test_faults import fill
from tests.support.stores import KEPT, copy_kept, open_store, packed, sign_kept


@pytest.fixture
def data_folder(disk, monkeypatch):
    monkeypatch.setenv("EDGE_SCREEN_DATA", str(folder := disk.root / "data"))
    return copy_kept(folder)


@pytest.fixture
def other(tmp_path, frames):
    (station := Station(tmp_path / "other")).scanning.scan("new", frames, um_per_px=UM_PER_PX)
    return station


@pytest.fixture
def parcel(other, tmp_path):
    return other.transfer.export("slides", tmp_path / "new.parcel")


def free_mb(folder):
    return shutil.disk_usage(folder).free / 1e6


@pytest.mark.parametrize("command", ["import", "restore"])
def test_a_slide_that_would_take_the_reserve_is_refused_and_signing_still_works(
    disk, data_folder, other, parcel, edge_screen, shown, tmp_path, command
):
    source = (
        parcel if command == "import" else other.safekeeping.back_up(tmp_path / "backup").folder
    )
    before = shown(data_folder)
    fill(disk.root, leaving_mb=room.RESERVE_MB + parcel.stat().st_size / 1e6)
    refused = edge_screen(command, source)
    assert (
        refused.status,
        "archive signed slides" in " ".join((refused.out + refused.err).split()),
    ) == (1, True)
    assert (shown(data_folder), free_mb(data_folder) >= room.RESERVE_MB) == (before, True)
    with open_store(data_folder) as db:
        sign_kept(db, 2, Result.HSIL)
    (disk.root / "filler").unlink()
    assert (edge_screen(command, source).status, "new" in shown(data_folder)) == (0, True)


def test_a_slide_that_only_just_fits_leaves_the_reserve(
    disk, data_folder, other, parcel, monkeypatch
):
    with open_store(other.data_folder) as db:
        file = packed(db, "slides", 1)
    with open_store(data_folder) as db, monkeypatch.context() as patch:
        asked = []
        patch.setattr(room, "check_room_to_copy", lambda _, size: asked.append(size))
        check_room_for(db, map(Parcel(file).slide(0).frame, range(3)))
    with (station := Station(data_folder)).connected(), parcel.open("rb") as file:
        fill(
            disk.root, leaving_mb=room.RESERVE_MB + (asked[0] + parcel.stat().st_size) / 1e6 + 0.03
        )
        assert station.transfer.take_in(file)[0].slide_id
    assert free_mb(data_folder) >= room.RESERVE_MB


def test_a_backups_bundle_does_not_take_the_reserve(
    disk, data_folder, other, edge_screen, tmp_path
):
    other.models.install(KEPT / "bundle")
    backup = other.safekeeping.back_up(tmp_path / "backup").folder
    fill(disk.root, leaving_mb=room.RESERVE_MB)
    refused = edge_screen("restore", backup)
    assert (refused.status, "models or calibrations did not" in refused.err) == (1, True)
    assert not [*data_folder.glob("bundles/*")]


def test_the_page_refuses_slides_on_a_full_disk_and_still_takes_signatures(
    disk, data_folder, parcel, visit, tmp_path
):
    with open_store(laptop := copy_kept(tmp_path / "laptop")) as db:
        sign_kept(db, 2, Result.HSIL)
    signed = Station(laptop).transfer.export("signatures", tmp_path / "signed.parcel")
    visitor = visit()
    fill(disk.root, leaving_mb=room.RESERVE_MB / 2)
    assert "archive signed slides" in visitor.get("/transfer/upload?size=5000000").text
    assert (
        "archive signed slides" in visitor.send("/transfer/upload", b"x" * 5_000_000).json["error"]
    )
    assert "archive signed slides" in visitor.send("/transfer/upload", parcel.read_bytes()).text
    assert visitor.get(f"/transfer/upload?size={signed.stat().st_size}").status_code == 200
    assert "1 signature added" in visitor.send("/transfer/upload", signed.read_bytes()).text
