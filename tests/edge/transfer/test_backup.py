import shutil
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.base.errors import DamageError
from edge.bundle.files import load_bundle
from edge.capture.setup import Setup
from edge.rules.bethesda import Result
from edge.rules.signoff import State
from edge.screening.screener import Screener
from edge.station.station import Station
from edge.store.installed_bundles import read_choice
from edge.store.keys import Keyring
from edge.store.location import FILE_NAME
from edge.store.store import Store
from edge.transfer import sealed_folders
from edge.transfer.backup import writing
from edge.transfer.backup.reading import open_backup
from edge.transfer.backup.restoring_slides import restore_slides
from edge.transfer.summary import summary_of
from tests.support.stores import (
    KEPT,
    SCAN,
    SLIDES,
    add_file,
    copy_kept,
    dump,
    flip,
    open_store,
    scan_of,
    sign_kept,
    tamper,
)

CONTENTS_FILE = "000001/contents.sealed"


def slide_file(number, run=1):
    return f"{run:06}/0/{number}.sealed"


FINISH = ("run", KEPT / "frames/c.jpg", "--slide=unfinished", "--resume", *SCAN)


@pytest.fixture
def back_up(at, tmp_path):
    def back_up(folder):
        out = tmp_path / f"backup-{len([*tmp_path.glob('backup-*')])}"
        assert at(folder, "backup", out).status == 0
        return out

    return back_up


@pytest.fixture
def twin(kept, tmp_path):
    return shutil.copytree(kept, tmp_path / "twin")


def test_a_rig_is_restored_as_it_was_but_for_its_accounts(kept, at, back_up, shown, tmp_path):
    at(kept, "bundle", "install", KEPT / "bundle")
    backup, new = back_up(kept), tmp_path / "new"
    assert b"scrypt" in (kept / FILE_NAME).read_bytes()
    assert at(new, "restore", "--same-rig", backup).status == at(new, "verify").status == 0
    assert read_choice(new) == read_choice(kept)
    assert Station(new).people.everyone() == []
    states = []
    for folder in (kept, new):
        at(folder, "export", "--format=html", "--out", folder / "report")
        assert at(folder, *FINISH).status == 0
        with open_store(folder) as db:
            version = db.learned.in_use(load_bundle(KEPT / "bundle").identity)
            review = (
                version,
                db.calibrations.all(),
                db.reviews.marks(2),
                db.slides.stored(1).received,
            )
        states.append((shown(folder), (folder / "report").read_text(), review))
    assert states[0] == states[1]


def test_rigs_merge_twice_changes_nothing_and_no_setting_is_put_in_use(
    kept, at, back_up, shown, tmp_path
):
    other, laptop = tmp_path / "other", tmp_path / "laptop"
    at(kept, "bundle", "install", KEPT / "bundle")
    at(other, "run", KEPT / "frames/b.jpg", "--slide=amended", *SCAN)
    backups = back_up(other), back_up(kept)
    assert at(laptop, "restore", *backups).status == 0
    once = dump(laptop)
    assert at(laptop, "restore", *backups, back_up(laptop)).out.count("Nothing new") == 10
    assert dump(laptop) == once
    ours, renamed, *rest = (merged := shown(laptop))
    assert (merged[ours], renamed[:9]) == (shown(other)["amended"], "amended (")
    assert [merged[slide] for slide in rest] == [*shown(kept).values()][1:]
    with open_store(laptop) as db:
        (version,) = db.learned.versions()
        assert (
            db.learned.in_use(version.bundle),
            db.calibrations.all(),
            db.slides.stored(2).received,
        ) == (None, [], True)
    assert (read_choice(laptop).current, len([*laptop.glob("bundles/*/")])) == ("shipped", 1)
    # Its frames have other numbers here than on its rig.
    assert at(laptop, *FINISH).lines == at(kept, *FINISH).lines
    assert at(laptop, "verify").status == 0


def test_an_older_backup_undoes_nothing_and_a_newer_one_catches_up(kept, twin, at, back_up, shown):
    older = back_up(kept)
    at(kept, *FINISH)
    with open_store(kept) as db:
        db.reviews.mark(db.frames.ranking(2)[0], None, None)
        signoff = sign_kept(db, 2, Result.NILM, glass_read=True)
    before = dump(kept)
    assert (at(kept, "restore", "--same-rig", older).status, dump(kept)) == (0, before)
    assert at(twin, "restore", back_up(kept)).status == at(twin, "verify").status == 0
    assert shown(twin) == shown(kept)
    with open_store(twin) as db:
        assert (summary_of(db, 2).standing.final, db.reviews.marks(2)) == (signoff, {})


def test_signatures_made_in_both_are_both_kept_and_give_no_result(kept, twin, at, back_up):
    for folder, result in ((kept, Result.LSIL), (twin, Result.HSIL)):
        with open_store(folder) as db:
            sign_kept(db, 2, result)
    assert "disagree" in at(kept, "restore", back_up(twin)).out
    with open_store(kept) as db:
        assert summary_of(db, 2).standing.state is State.DISPUTED


def test_an_abnormal_mark_in_a_backup_is_not_lost_under_a_signature(kept, twin, at, back_up):
    with open_store(kept) as db, open_store(twin) as other:
        sign_kept(db, 3, Result.NILM, glass_read=True)
        other.reviews.mark(cell := other.frames.ranking(3)[0], "HSIL", None)
        assert "never saw" in at(kept, "restore", back_up(twin)).out
        assert db.reviews.marks(3) == {cell: "HSIL"}


def test_a_scan_that_went_on_differently_is_not_mixed(kept, twin, at, back_up):
    at(twin, *FINISH)
    at(kept, "run", KEPT / "bundle/selftest.png", *FINISH[2:])
    before, result = dump(kept), at(kept, "restore", back_up(twin))
    assert (result.status, "differently" in result.out, dump(kept)) == (1, True, before)


marking = st.lists(
    st.tuples(st.integers(0, 1), st.sampled_from([None, "NILM", "HSIL"])), max_size=3
)


@settings(max_examples=15)
@given(marking, marking)
def test_merging_marks_keeps_every_abnormal_one_made_here_and_settles_at_once(ours, theirs):
    with tempfile.TemporaryDirectory() as scratch:
        here, there = (copy_kept(Path(scratch, name)) for name in "ab")
        present = []
        for folder, marks in ((there, theirs), (here, ours)):
            with open_store(folder) as db:
                cells = db.frames.cells_as_found(3)
                for cell, label in marks:
                    db.reviews.mark(cells[cell], label, folder.name)
                present += [cell for cell, label in db.reviews.marks(3).items() if label == "HSIL"]
        with open_store(here) as db, open_backup(there, Keyring()) as backup:
            for _ in range(2):
                receipts = list(restore_slides(db, backup, same_rig=False))
            assert {receipt.message for receipt in receipts} == {"Nothing new."}
            assert all(db.reviews.marks(3)[cell] == "HSIL" for cell in present)


def test_a_backup_during_a_scan_is_of_one_instant(kept, at, shown, tmp_path):
    screener, begun, backed_up = (
        Screener(load_bundle(KEPT / "bundle")),
        *[threading.Event() for _ in "ab"],
    )

    def scan():
        with open_store(kept) as db, scan_of(db, screener, "live", Setup(0.25)) as live:
            while not backed_up.is_set():
                add_file(live, screener, KEPT / "frames/a.jpg")
                begun.set()

    (scanning := threading.Thread(target=scan)).start()
    try:
        assert begun.wait(120)
        backup = writing.write_backup(Store(kept), tmp_path / "backup")
    finally:
        backed_up.set()
        scanning.join()
    assert at(tmp_path / "new", "restore", backup.folder).status == 0
    *frames, slide = shown(tmp_path / "new")["live"]
    assert (backup.audit.problems, slide["complete"]) == ((), False)
    assert frames == shown(kept)["live"][: len(frames)] != []


@pytest.mark.parametrize("name", ["contents.sealed", "1.sealed", "2-0.sealed"])
def test_a_copy_that_reads_back_wrong_is_not_called_a_backup(kept, at, tmp_path, monkeypatch, name):
    def failing_stick(path):
        if path.name == name:
            flip(path, 100)

    monkeypatch.setattr(sealed_folders, "flush_and_forget", failing_stick)
    (stick := tmp_path / "stick").mkdir()
    result = at(kept, "backup", stick)
    assert (result.status, "another disk" in result.err, [*stick.iterdir()]) == (1, True, [])


def test_what_is_sound_in_a_damaged_store_is_saved_and_a_backup_gives_the_rest(
    kept, at, back_up, shown, tmp_path
):
    older, new = back_up(kept), tmp_path / "new"
    at(kept, *FINISH)
    whole = shown(kept)
    tamper(kept, "UPDATE cells SET x = 0 WHERE id = 1")
    damaged = tmp_path / "damaged"
    assert at(kept, "backup", damaged).status == 1
    assert at(new, "verify", damaged).status == 1
    result = at(new, "restore", damaged)
    assert (result.status, "amended: Refused. It is damaged" in result.out) == (1, True)
    assert at(new, "restore", older).status == at(new, "verify").status == 0
    assert shown(new) == whole


@pytest.mark.parametrize("length", [0, 500])
@pytest.mark.parametrize(("name", "sound"), [(CONTENTS_FILE, SLIDES), (slide_file(1), SLIDES[1:])])
def test_a_cut_off_file_of_a_backup_keeps_out_neither_its_other_slides_nor_the_next_backup(
    kept, at, back_up, shown, tmp_path, name, sound, length
):
    cut, whole, new = back_up(kept), back_up(kept), tmp_path / "new"
    (cut / name).write_bytes((cut / name).read_bytes()[:length])
    assert at(kept, "verify", cut).status == 1
    result = at(new, "restore", cut)
    assert (result.status, str(cut) in result.err, tuple(shown(new))) == (1, True, sound)
    assert at(new, "restore", cut, whole).status == 1
    assert shown(new) == shown(kept)


def test_a_slide_missing_from_a_backup_is_named(kept, at, back_up, tmp_path):
    ((backup := back_up(kept)) / slide_file(2)).unlink()
    assert "Zoë/2: Its file is missing" in at(kept, "verify", backup).out
    assert "Zoë/2: Refused" in at(tmp_path / "new", "restore", backup).out


def test_a_damaged_picture_does_not_cost_a_signed_result_its_backup(
    kept, at, back_up, shown, tmp_path
):
    older, damaged, new = back_up(kept), tmp_path / "damaged", tmp_path / "new"
    tamper(kept, "DELETE FROM crops WHERE cell_id = 1", "UPDATE fields SET jpeg = x'00'")
    assert at(kept, "backup", damaged).status == 1
    result = at(new, "restore", damaged)
    assert (result.status, "the backup lacks: 2" in result.out) == (1, True)
    assert shown(new) == shown(kept)
    assert Station(new).review.summary("amended").standing.final.statement.result == "HSIL"
    with pytest.raises(DamageError):
        Station(new).review.cell_picture(1)
    assert at(new, "verify").status == 1
    assert at(new, "restore", older).status == at(new, "verify").status == 0


def test_wrong_calls_say_why(kept, at, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    (abandoned := stick / "edge-screen-backup-2020" / "000001").mkdir(parents=True)
    for name in ("unfinished", "contents.sealed"):
        (abandoned / name).touch()
    at(other := tmp_path / "other", "run", KEPT / "frames/b.jpg", "--slide=S", *SCAN)
    assert at(kept, "backup", stick).status == at(other, "backup", stick).status == 0
    first, second = sorted(stick.iterdir())
    for folder, *command, complaint in (
        (other, "backup", first, "name a new folder"),
        (kept, "backup", kept / "inside", "another disk"),
        (kept, "backup", stick / "a" / "b", "no folder"),
        (tmp_path / "empty", "backup", stick, "nothing to back up"),
        (kept, "restore", stick, second.name),
        (kept, "restore", kept, "data folder itself"),
    ):
        result = at(folder, *command)
        assert (result.status, complaint in result.err) == (2, True)
