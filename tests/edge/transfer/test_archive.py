import io
import shutil

import pytest

from edge.base.errors import ArchivedError, DriveError
from edge.rules.bethesda import Result
from edge.station.correcting import Grounds
from edge.station.station import Station
from edge.store.archived import Archived
from edge.store.copies import copy_of
from edge.store.location import FILE_NAME
from edge.transfer import sealed_folders
from edge.transfer.backup import archiving
from tests.support.stores import KEPT, SCAN, flip, open_store, sign_kept, tamper


def whole(folder, slide_id=1):
    with open_store(folder) as db, db.snapshot():
        copy = copy_of(db, slide_id)
        return [*map(copy.frame, range(len(copy.record.frames)))]


def exported(folder, kind, *slides):
    Station(folder).transfer.write(kind, file := io.BytesIO(), slides)
    return file.getvalue()


@pytest.fixture
def outside(tmp_path):
    return tmp_path / "outside"


def test_only_signed_and_void_slides_go_and_their_results_stay(kept, at, shown, outside):
    at(kept, "void", "deep", "--reason=broken")
    before = shown(kept), exported(kept, "html"), exported(kept, "csv")
    result = at(kept, "archive", "--to", outside)
    assert (result.status, "Slides archived: 2" in result.out) == (0, True)
    assert (shown(kept), exported(kept, "html"), exported(kept, "csv")) == before
    review = Station(kept).review
    assert [bool(review.stored(n).archived) for n in (1, 2, 3, 4)] == [True, False, False, True]
    assert review.search("amend").entries[0].result is Result.HSIL
    assert exported(kept, "cells").count(b".png") > 0
    with pytest.raises(ArchivedError):
        review.field_picture(review.field_ids(1)[0])
    assert at(kept, "verify").status == 0
    assert "Slides archived: 0" in at(kept, "archive", "--to", outside).out


def test_naming_an_unsigned_slide_archives_nothing(kept, at, outside):
    result = at(kept, "archive", "--to", outside, "amended", "unfinished")
    assert (result.status, "unfinished" in result.err, outside.exists()) == (2, True, False)


@pytest.mark.parametrize("released", [True, False])
def test_the_room_is_given_back_to_the_disk(data_folder, at, frames, outside, request, released):
    if released:
        request.getfixturevalue("kept")
    at(data_folder, "run", frames, "--slide=S", *SCAN)
    at(data_folder, "void", "S", "--reason=broken")
    with open_store(data_folder) as db:
        pictures = db.space.picture_bytes(db.slides.ids()[-1])
    before = (data_folder / FILE_NAME).stat().st_size
    assert at(data_folder, "archive", "--to", outside, "S").status == 0
    with open_store(data_folder) as db:
        kept = sum(len(each.jpeg) for each in db.archived.kept_pictures(db.slides.ids()[-1]))
    assert before - (data_folder / FILE_NAME).stat().st_size > 0.9 * pictures - 1.2 * kept


@pytest.mark.parametrize("way", ["recall", "restore", "backup"])
def test_a_slide_comes_back_whole_and_goes_again_without_a_second_copy(
    kept, at, outside, tmp_path, way
):
    before = whole(kept)
    at(kept, "backup", backup := tmp_path / "backup")
    at(kept, "archive", "--to", outside)
    at(kept, "backup", backup)
    assert (at(kept, "restore", backup).status, whole(kept) != before) == (0, True)
    recall = ("recall", "amended", "--from", backup if way == "backup" else outside)
    assert at(kept, *(("restore", outside) if way == "restore" else recall)).status == 0
    assert (whole(kept), at(kept, "verify").status) == (before, 0)
    files = sorted(outside.rglob("*"))
    assert "Slides archived: 1" in at(kept, "archive", "--to", outside).out
    assert sorted(outside.rglob("*")) == files


def test_a_new_card_gets_archived_slides_without_their_pictures(kept, at, outside, tmp_path):
    before, report = whole(kept), exported(kept, "html", "amended")
    at(kept, "archive", "--to", outside)
    at(kept, "backup", backup := tmp_path / "backup")
    new = tmp_path / "new"
    assert at(new, "restore", "--same-rig", backup).status == 0
    assert (exported(new, "html", "amended"), at(new, "verify").status) == (report, 0)
    result = at(new, "recall", "amended", "--from", backup)
    assert (result.status, "plug in archive" in result.err) == (1, True)
    assert (at(new, "recall", "amended", "--from", outside).status, whole(new)) == (0, before)


def test_an_archive_alone_restores_its_slides(kept, at, shown, outside, tmp_path):
    before = whole(kept)
    at(kept, "archive", "--to", outside)
    assert at(new := tmp_path / "new", "restore", outside).status == 0
    assert (shown(new), whole(new)) == ({"amended": shown(kept)["amended"]}, before)


def test_a_copy_that_reads_back_wrong_frees_nothing(kept, at, outside, monkeypatch):
    before = whole(kept)
    with monkeypatch.context() as patch:
        patch.setattr(sealed_folders, "flush_and_forget", lambda path: flip(path, -1))
        result = at(kept, "archive", "--to", outside)
    assert (result.status, "another disk" in result.err, whole(kept)) == (1, True, before)
    assert at(kept, "archive", "--to", outside).status == 0
    assert (at(kept, "recall", "amended", "--from", outside).status, whole(kept)) == (0, before)


def test_a_damaged_archive_leaves_the_slide_archived(kept, at, outside):
    at(kept, "archive", "--to", outside)
    flip(next(outside.rglob("slide-0.sealed")), 2000)
    with pytest.raises(DriveError, match="damaged"):
        Station(kept).safekeeping.recall("amended", [outside])
    assert Station(kept).review.stored(1).archived
    assert at(kept, "verify").status == 0


def test_a_slide_that_loses_its_result_meanwhile_stays(kept, outside, monkeypatch):
    station, before, write = Station(kept), whole(kept), archiving._write

    def with_a_second_user(*arguments):
        Station(kept).correcting.withdraw(1, [0], Grounds("wrong slide", "Zoë 李", "314159"))
        return write(*arguments)

    monkeypatch.setattr(archiving, "_write", with_a_second_user)
    (moved,) = station.safekeeping.archive(outside)
    assert (moved.archive, whole(kept)) == (None, before)


def test_freeing_that_was_cut_off_is_finished_next_time(kept, at, outside, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Archived, "free", lambda *_: None)
        at(kept, "archive", "--to", outside)
    assert at(kept, "verify").status == 0
    at(kept, "archive", "--to", outside)
    with open_store(kept) as db:
        assert db.space.picture_bytes(1) == 0


def test_a_slide_with_a_damaged_picture_stays_and_the_others_go(kept, at, outside):
    with open_store(kept) as db:
        sign_kept(db, 2, Result.HSIL)
    tamper(kept, "UPDATE fields SET jpeg = x'00' WHERE frame_id = 1")
    result = at(kept, "archive", "--to", outside)
    assert (result.status, "amended" in result.err, "Archived Zoë/2" in result.out) == (
        1,
        True,
        True,
    )


def test_an_archived_slide_takes_no_frame_until_it_is_back(kept, at, outside):
    resume = ("run", KEPT / "frames/c.jpg", "--slide=unfinished", "--resume", *SCAN)
    at(kept, "void", "unfinished", "--reason=mistake")
    at(kept, "archive", "--to", outside)
    at(kept, "unvoid", "unfinished", "--reason=no mistake")
    result = at(kept, *resume)
    assert (result.status, "archived" in result.err) == (2, True)
    at(kept, "recall", "unfinished", "--from", outside)
    assert at(kept, *resume).status == at(kept, "verify").status == 0


def test_a_parcel_never_lacks_pictures_in_silence(kept, at, shown, outside, tmp_path):
    at(kept, "archive", "--to", outside)
    export = ("export", "--format=slides", "--out", parcel := tmp_path / "a.parcel")
    assert (at(kept, *export, "amended").status, parcel.exists()) == (2, False)
    assert "left out: 1" in at(kept, *export).err
    assert at(laptop := tmp_path / "laptop", "import", parcel).status == 0
    assert "amended" not in shown(laptop)


def test_a_cell_that_is_marked_elsewhere_afterwards_does_not_break_the_report(
    kept, at, outside, tmp_path
):
    with open_store(kept) as db:
        spot = Station(kept).review.cell_at(db.frames.field_ids(1)[0], 1, 1)
    twin = shutil.copytree(kept, tmp_path / "twin")
    at(kept, "archive", "--to", outside)
    with open_store(twin) as db:
        db.reviews.mark(spot, "HSIL", None)
        sign_kept(db, 1, Result.HSIL, amendment_reason="One more")
    Station(kept).transfer.take_in(io.BytesIO(exported(twin, "signatures")))
    assert b"Its picture is archived" in exported(kept, "html", "amended")
    with pytest.raises(ArchivedError):
        exported(kept, "cells")
