import shutil

import pytest

from edge.rules.bethesda import Result
from edge.station.station import Station
from edge.store.slide_record import FocalPlane
from edge.transfer import sealed_folders
from tests.support.stores import KEPT, SCAN, flip, open_store, sign_kept, tamper


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def stick(kept, at, tmp_path):
    (stick := tmp_path / "stick").mkdir()
    assert at(kept, "backup", stick).status == 0
    return stick


def test_a_backup_writes_only_what_has_changed_and_restores_it_all(
    kept, stick, at, shown, tmp_path
):
    before = files_in(stick)
    assert (at(kept, "backup", stick).status, files_in(stick)) == (0, before)
    with open_store(kept) as db:
        sign_kept(db, 2, Result.HSIL)
    at(kept, "run", KEPT / "frames/b.jpg", "--slide=next", *SCAN)
    assert at(kept, "backup", stick).status == 0
    after = files_in(stick)
    assert before.items() <= after.items()
    added = {path.name for path in after.keys() - before.keys()}
    assert added == {"contents.sealed", "2.sealed", "5.sealed", "5-0.sealed"}
    assert at(new := tmp_path / "new", "restore", stick).status == at(new, "verify").status == 0
    assert shown(new) == shown(kept)
    assert Station(new).review.summary(2).standing.final.statement.result is Result.HSIL


def test_two_sticks_that_take_turns_each_get_all_that_they_lack(kept, stick, at, shown, tmp_path):
    for day, out in enumerate((tmp_path / "other", stick, tmp_path / "other", stick)):
        at(kept, "rename", "deep" + "+" * day, "deep" + "+" * (day + 1), "--reason=typo")
        assert at(kept, "backup", out).status == 0
        assert at(new := tmp_path / f"new-{day}", "restore", out).status == 0
        assert shown(new) == shown(kept)


def test_pictures_that_came_later_are_in_the_next_backup(kept, stick, at, tmp_path):
    with open_store(kept) as db:
        cell = db.frames.cells_as_found(3)[0]
        db.focal_planes.add(
            3, cell, planes := (FocalPlane(1.0, 0.25, db.pictures.crop(cell).jpeg),)
        )
    assert at(kept, "backup", stick).status == at(new := tmp_path / "new", "restore", stick).status
    assert Station(new).review.focal_planes(cell) == planes


def test_a_large_slide_lies_in_several_small_files(kept, at, shown, tmp_path, monkeypatch):
    monkeypatch.setattr(sealed_folders, "PART_MB", 0.001)
    assert at(kept, "backup", backup := tmp_path / "backup").status == 0
    assert len([*backup.glob("*/0/1-*.sealed")]) > 1
    assert (at(new := tmp_path / "new", "restore", backup).status, shown(new)) == (0, shown(kept))


def test_a_store_that_has_gone_back_in_time_begins_a_new_backup(kept, stick, at, tmp_path):
    earlier = shutil.copytree(kept, tmp_path / "earlier")
    at(kept, "void", "deep", "--reason=broken")
    at(kept, "backup", stick)
    before = files_in(stick)
    assert at(earlier, "backup", stick).status == 0
    assert (len([*stick.iterdir()]), before.items() <= files_in(stick).items()) == (2, True)


def test_a_decayed_file_is_noticed_and_its_slide_written_again(kept, stick, at, shown, tmp_path):
    flip(next(stick.glob("*/000001/0/1-0.sealed")), 900)
    result = at(kept, "backup", stick)
    assert (result.status, "disk is failing" in result.err) == (1, True)
    assert (at(new := tmp_path / "new", "restore", stick).status, shown(new)) == (0, shown(kept))


def test_a_slide_that_was_damaged_since_comes_back_as_it_was_with_a_warning(
    kept, stick, at, shown, tmp_path
):
    before = shown(kept)
    with open_store(kept) as db:
        sign_kept(db, 2, Result.HSIL)
    tamper(
        kept, "UPDATE cells SET x = 0 WHERE frame_id IN (SELECT id FROM frames WHERE slide_id = 2)"
    )
    assert at(kept, "backup", stick).status == at(kept, "backup", stick).status == 1
    result = at(new := tmp_path / "new", "restore", stick)
    assert (result.status, "This is an earlier one" in result.out, shown(new)) == (1, True, before)


def test_a_missing_run_is_reported_and_never_built_upon(kept, stick, at, tmp_path):
    (backup,) = stick.iterdir()
    for name in ("one", "two"):
        at(kept, "run", KEPT / "frames/b.jpg", f"--slide={name}", *SCAN)
        at(kept, "backup", stick)
    shutil.rmtree(backup / "000002")
    for command in ("verify", "restore"):
        result = at(tmp_path / "new", command, backup)
        assert (result.status, "000002 is missing" in result.out + result.err) == (1, True)
    assert (at(kept, "backup", stick).status, len([*stick.iterdir()])) == (0, 2)


def test_the_laboratorys_name_and_choices_return_only_to_its_own_rig(kept, stick, at, tmp_path):
    at(kept, "laboratory", "Kisumu")
    Station(kept).settings.put("language", "fr")
    at(kept, "backup", stick)
    for options, expected in (((), ("", None)), (("--same-rig",), ("Kisumu", "fr"))):
        at(new := tmp_path / f"new{options}", "restore", *options, stick)
        assert (
            Station(new).laboratory.name,
            Station(new).settings.get("language", str),
        ) == expected


def test_a_run_whose_contents_have_decayed_is_made_good(kept, stick, at, shown, tmp_path):
    at(kept, "laboratory", "Kisumu")
    at(kept, "backup", stick)
    for name in ("contents.sealed", "0/1.sealed"):
        flip(next(stick.glob(f"*/000001/{name}")), 100)
    assert "disk is failing" in at(kept, "backup", stick).err
    at(new := tmp_path / "new", "restore", stick)
    assert shown(new) == shown(kept)


def test_lost_pictures_of_an_archived_slide_are_not_called_mended(kept, stick, at, tmp_path):
    at(kept, "archive", "--to", tmp_path / "archive")
    flip(next(stick.glob("*/000001/0/1-0.sealed")), 900)
    assert "without its pictures" in at(kept, "backup", stick).err
    assert at(kept, "verify", stick).status == 1


def test_a_restore_says_how_old_its_results_are(kept, stick, at, tmp_path):
    (next(stick.iterdir()) / "000002").mkdir()
    said = at(tmp_path / "new", "restore", stick).out
    assert ("This backup is of 20" in said, "never finished" in said) == (True, True)
