"""What release 0.2.0 wrote opens whole: its store, its backup, its parcels and its bundle."""

import csv
import hashlib
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from edge import FrameFault, Oddity, Result, Station
from edge.base import faults
from edge.rules.signoff import State
from edge.store import chain
from edge.store.location import FILE_NAME
from edge.store.worklist import Shelf
from edge.transfer.receiving import receive
from edge.transfer.summary import summary_of
from tests.support.stores import (
    KEPT,
    SLIDES,
    dump,
    holds_all_of,
    open_store,
    packed,
    sign_kept,
    tamper,
)


@pytest.fixture
def released(data_folder, monkeypatch):
    monkeypatch.chdir(KEPT)
    return shutil.copytree(KEPT / "store", data_folder)


@pytest.fixture(params=["store", "backup", "parcel", "backup of today"])
def arrived(request, data_folder, at, tmp_path, monkeypatch):
    """The data folder, once the release's slides have come into it in each of the ways."""
    monkeypatch.chdir(KEPT)
    if request.param == "store":
        shutil.copytree("store", data_folder)
    elif request.param == "parcel":
        assert at(data_folder, "import", "--unsealed", "slides.parcel").status == 0
    else:
        backup = KEPT / "backup"
        if request.param == "backup of today":
            old = shutil.copytree("store", tmp_path / "old")
            assert at(old, "backup", backup := tmp_path / "backup").status == 0
        assert at(data_folder, "restore", "--same-rig", backup).status == 0
    return request.param


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [{**row, "notice": None} for row in csv.DictReader(file)]


def test_it_gives_the_results_and_pictures_that_it_gave_then(
    arrived, data_folder, edge_screen, tmp_path
):
    now = [line for slide in SLIDES for line in edge_screen("show", slide, "--json").lines]
    assert holds_all_of(now, [*map(json.loads, (KEPT / "shown.jsonl").read_text().splitlines())])
    faults = [line["fault"] for line in now if line.get("fault")]
    assert faults == ["already-seen", "blank", "unreadable", "obscured"]
    assert now[-1]["oddity"] == Oddity.DEEP
    edge_screen("export", "--format=csv", "--out", tmp_path / "now.csv")
    assert holds_all_of(rows(tmp_path / "now.csv"), rows(KEPT / "exported.csv"))
    with open_store(data_folder) as store:
        frames, pictures, slides = store.frames, store.pictures, store.slides.ids()
        kept = {
            "fields": [pictures.field(n) for s in slides for n in frames.field_ids(s)],
            "crops": [pictures.crop(n) for s in slides for n in frames.cells_as_found(s)],
        }
        assert store.slides.setup(1).calibration.objective == "40x"
    digests = {kind: [hashlib.sha256(p.jpeg).hexdigest() for p in kept[kind]] for kind in kept}
    assert digests == json.loads((KEPT / "pictures.json").read_text())
    assert edge_screen("verify").status == 0


@pytest.mark.parametrize("arrived", ["store", "backup", "backup of today"], indirect=True)
def test_its_bundle_installs_and_its_unfinished_slides_go_on(arrived, edge_screen):
    assert edge_screen("bundle", "install", "bundle").status == 0
    station = Station()
    assert [*station.review.marks("Zoë/2").values()] == ["HSIL"]
    assert station.calibrating.find(None).objective == "40x"
    assert station.upkeep.learned_in_use() == station.upkeep.learned_versions()[0].version
    before = station.review.slide("unfinished")
    assert [p.x_um for p in station.review.field_places("unfinished").values()] == pytest.approx(
        [0, 60], abs=1
    )
    slide = station.scanning.scan("unfinished", "frames/c.jpg", resume=True)
    # Half of the frame was seen before, which only the stored footprints can tell.
    assert slide.complete
    assert slide.area_mm2 == pytest.approx(before.area_mm2 * 4 / 3, rel=0.05)
    places = station.review.field_places("unfinished").values()
    assert [p.x_um for p in places][2] - [p.x_um for p in places][1] == pytest.approx(60, abs=1)
    # One odd field of two is no majority, so the stored one has to be counted with the new.
    assert station.scanning.scan("deep", "deep-b.jpg", resume=True).oddity is Oddity.DEEP
    assert edge_screen("verify").status == 0


@pytest.mark.parametrize("arrived", ["store", "backup"], indirect=True)
def test_its_learned_version_still_screens_by_the_bundles_line(arrived, data_folder, edge_screen):
    assert edge_screen("bundle", "install", "bundle").status == 0
    (version,) = edge_screen("learn", "--list", "--json").lines
    slide = Station().scanning.scan("new", "frames/b.jpg", um_per_px=0.25)
    assert (slide.learned, slide.cell_count > 0) == (version["version"], True)
    with open_store(data_folder) as store:
        assert store.slides.scan_record(store.slides.id_of("new")).tally.lines == {}
    assert edge_screen("verify").status == 0


def test_its_accounts_still_sign(released):
    with open_store(released) as store:
        sign_kept(store, 1, Result.SCC, amendment_reason="Once more")
        standing = store.reviews.standing(store.slides.stored(1))
    assert standing.state is State.AMENDED
    assert [signoff.statement.result for signoff in standing.history] == ["LSIL", "HSIL", "SCC"]


def test_its_parcel_of_signatures_comes_in(data_folder, edge_screen, tmp_path):
    with open_store(shutil.copytree(KEPT / "store", tmp_path / "rig")) as rig:
        scan, uid = rig.slides.scan_record(1), rig.slides.stored(1).uid
        with open_store(data_folder) as unsigned:
            unsigned.slides.add(uid, scan)
            for frame_id in rig.frames.ids(1):
                unsigned.frames.add(1, rig.frames.record(1, frame_id))
    assert (
        "2 signatures added" in edge_screen("import", "--unsealed", KEPT / "signatures.parcel").out
    )
    assert Station().review.summary("amended").standing.final.statement.result is Result.HSIL


def test_its_backup_is_verified_and_restored_from_and_left_as_it_was(at, tmp_path):
    backup = shutil.copytree(KEPT / "backup", tmp_path / "backup")
    with closing(sqlite3.connect(f"{(backup / FILE_NAME).as_uri()}?immutable=1", uri=True)) as db:
        (head,) = db.execute("SELECT link FROM chain ORDER BY id DESC").fetchone()
    verified = at(tmp_path / "new", "verify", backup)
    assert (verified.status, head.hex() in verified.out) == (0, True)
    assert at(tmp_path / "new", "restore", backup).status == 0
    assert [path.name for path in backup.iterdir()] == [FILE_NAME]
    assert (backup / FILE_NAME).read_bytes() == (KEPT / "backup" / FILE_NAME).read_bytes()


def test_a_migrated_store_has_the_columns_of_a_new_one(released, tmp_path):
    def layout(folder):
        query = (
            "SELECT s.type, s.name, c.name, c.type, c.'notnull', c.dflt_value, c.pk"
            " FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c"
        )
        with open_store(folder), closing(sqlite3.connect(folder / FILE_NAME)) as db:
            return set(db.execute(query))

    assert layout(released) == layout(tmp_path / "new")


def test_rewording_a_message_changes_no_outcome(released, edge_screen, monkeypatch):
    monkeypatch.setitem(faults._SENTENCES, Oddity.DEEP, "Too dense.")
    monkeypatch.setitem(faults._ADVICE, FrameFault.OBSCURED, "Covered.")
    resume = ("run", "deep-b.jpg", "--slide=deep", "--resume", "--bundle=bundle", "--json")
    slide = edge_screen(*resume).lines[-1]
    assert (slide["unfamiliar"], slide["unfamiliar_reason"]) == (True, "Too dense.")
    assert edge_screen("show", "deep", "--json").lines[1]["reason"] == "Covered."


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE frames SET source = 'other' WHERE source = 'inked'",
        "UPDATE slides SET cell_count = 9000 WHERE slide = 'deep'",
        "UPDATE cells SET abnormality = 0 WHERE id = (SELECT max(id) FROM cells)",
    ],
)
def test_the_migration_does_not_vouch_for_damage(released, edge_screen, change):
    tamper(released, change)
    assert [edge_screen("show", slide).status for slide in SLIDES] == [0, 0, 0, 1]
    assert {line.get("slide") for line in edge_screen("verify", "--json").lines} == {"deep", None}


@pytest.mark.parametrize(("table", "status"), [("footprints", 0), ("frames", 1)])
def test_a_page_that_cannot_be_read_does_not_stop_the_migration(
    released, edge_screen, table, status
):
    with closing(sqlite3.connect(released / FILE_NAME)) as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)
        ).fetchone()
    with (released / FILE_NAME).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert [edge_screen("show", slide).status for slide in SLIDES] == [status] * 4
    assert len(edge_screen("list", "--json").lines) == 4
    assert edge_screen("verify").status == 1


def test_a_migration_that_fails_changes_nothing(released, edge_screen, monkeypatch):
    def disk_fails(*_):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(chain, "enter", disk_fails)
    before = dump(released)
    assert (edge_screen("list").status, dump(released)) == (1, before)


def test_a_store_of_a_schema_that_was_never_released_is_refused_untouched(released, edge_screen):
    tamper(released, "PRAGMA user_version = 1")
    before = dump(released)
    assert (edge_screen("list").status, dump(released)) == (1, before)


def test_a_nilm_that_it_let_stand_over_a_later_mark_is_back_on_the_worklist(released):
    """The rows are written as that release wrote them, before the store is first opened."""
    with closing(sqlite3.connect(released / FILE_NAME)) as db, db:
        db.row_factory = sqlite3.Row
        record = json.loads(db.execute("SELECT record FROM signoffs WHERE id = 1").fetchone()[0])
        record |= {"uid": "a" * 32, "labels": []}
        record["statement"] |= {"result": "NILM", "glass_read": True}
        db.execute("INSERT INTO signoffs VALUES (9, 2, ?, ?, 0)", ("a" * 32, json.dumps(record)))
        db.execute("UPDATE worklist SET state = 'signed', awaiting = 0 WHERE slide_id = 2")
        db.execute("CREATE TEMP TABLE changed_slides (at, slide_id)")  # That release had none.
        chain.enter(db, 2, chain.Kind.SIGNOFF, 9)
        chain.enter(db, 2, chain.Kind.SLIDE, 2)
    with open_store(released) as store:
        first = store.worklist.page(Shelf.AWAITING).entries[0]
        assert (first.id, first.state, store.audit().problems) == (2, State.CONTESTED, ())


def test_a_signature_that_it_contested_is_contested_wherever_that_is_heard(released, tmp_path):
    with zipfile.ZipFile(KEPT / "signatures.parcel") as old:
        entries = {name: old.read(name) for name in old.namelist()}
    slide = json.loads(entries["0.json"])
    entries["0.json"] = json.dumps(slide | {"contested": [slide["signoffs"][-1]["uid"]]})
    with zipfile.ZipFile(parcel := io.BytesIO(), "w") as new:
        for name, content in entries.items():
            new.writestr(name, content)
    with open_store(released) as store, open_store(tmp_path / "third") as third:
        assert "no longer stands" in receive(store, parcel)[0].message
        receive(third, packed(store, "slides", 1))
        assert summary_of(third, 1).standing.state is State.CONTESTED
