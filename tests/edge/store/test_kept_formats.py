"""The stores and bundles of every release so far, as `write_fixtures.py` left them."""

import csv
import hashlib
import json
import shutil

import pytest

from edge.rules.signoff import Result, State
from edge.store import gallery, progress, reviews
from edge.store.calibrations import find_calibration
from edge.store.database import open_store
from edge.store.schema import SCHEMA_VERSION
from tests.support.stores import FIXTURES, SLIDES, dump, holds_all_of, sign_kept, tamper


@pytest.fixture(params=range(1, SCHEMA_VERSION + 1))
def old(request, data_folder, monkeypatch):
    folder = FIXTURES / f"schema-{request.param}"
    shutil.copytree(folder / "store", data_folder)
    monkeypatch.chdir(folder)
    return folder


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_gives_the_results_that_it_gave_then(old, edge_screen, tmp_path):
    now = [line for slide in SLIDES for line in edge_screen("show", slide, "--json").lines]
    assert holds_all_of(now, [*map(json.loads, (old / "shown.jsonl").read_text().splitlines())])
    edge_screen("export", "--format=csv", "--out", tmp_path / "now.csv")
    then = [{**row, "notice": None} for row in rows(old / "exported.csv")]
    assert holds_all_of([{**row, "notice": None} for row in rows(tmp_path / "now.csv")], then)
    assert edge_screen("verify").status == 0


def test_its_pictures_marks_calibration_and_accounts_are_whole(old, data_folder):
    with open_store(data_folder) as db:
        fields = [
            gallery.field_jpeg(db, n) for s in (1, 2, 3) for n in gallery.field_numbers(db, s)
        ]
        crops = [
            gallery.crop_of(db, n)[0] for s in (1, 2, 3) for n in gallery.cells_as_found(db, s)
        ]
        digests = [[hashlib.sha256(jpeg).hexdigest() for jpeg in kind] for kind in (fields, crops)]
        assert digests == [*json.loads((old / "pictures.json").read_text()).values()]
        assert [*reviews.marks_of(db, 2).values()] == ["HSIL"]
        assert find_calibration(db, None).objective == "40x"
        sign_kept(db, 1, Result.SCC, amendment_reason="Once more")
        standing = reviews.standing(db, gallery.stored_slide(db, 1))
    assert standing.state is State.AMENDED
    assert [signoff.statement.result for signoff in standing.history] == ["LSIL", "HSIL", "SCC"]


def test_its_bundle_installs_and_its_unfinished_slide_goes_on(old, edge_screen):
    assert edge_screen("bundle", "install", "bundle").status == 0
    before = edge_screen("show", "unfinished", "--json").lines[-1]
    *_, frame, slide = edge_screen(
        "run", "frames/c.jpg", "--slide=unfinished", "--resume", "--json"
    ).lines
    assert (frame["status"], slide["complete"]) == ("screened", True)
    # Half of the frame is old ground, which only the stored footprints can tell.
    assert slide["area_mm2"] == pytest.approx(before["area_mm2"] * 4 / 3, rel=0.05)
    assert edge_screen("verify").status == 0


def test_the_unusual_cells_of_its_unfinished_slide_are_set_against_all_judged(old, data_folder):
    with open_store(data_folder) as db:
        cells = gallery.stored_cells(db, gallery.cells_as_found(db, 3))
        judged = sum(bool(found.cell.fmmn and not found.second_look) for found in cells)
        assert progress.tally_of(db, "unfinished").judged == judged > 0


def test_it_can_be_restored_from_and_is_left_as_it_was(old, data_folder, at, shown, tmp_path):
    before = dump(data_folder)
    assert at(tmp_path / "new", "restore", data_folder).status == 0
    assert dump(data_folder) == before
    assert shown(tmp_path / "new") == shown(data_folder)


def test_a_migration_that_fails_changes_nothing(data_folder, edge_screen):
    shutil.copytree(FIXTURES / "schema-1" / "store", data_folder)
    tamper(data_folder, "CREATE TABLE checksums (in_the_way)")
    before = dump(data_folder)
    assert (edge_screen("list").status, dump(data_folder)) == (1, before)
