import io

import numpy as np
import pytest
from PIL import Image

from edge.base.errors import StoreError
from edge.capture.setup import Setup
from edge.imaging import field_pictures
from edge.imaging.field_pictures import FieldCompressor
from edge.imaging.synthetic import UM_PER_PX
from edge.imaging.views import Views
from edge.store import opening
from edge.store.location import FILE_NAME
from edge.store.schema import SCHEMA_VERSION
from tests.support.stores import open_store, scan_of, sql


def test_the_store_is_durable_versioned_and_private(data_folder):
    with open_store(data_folder) as db:
        pragmas = ("journal_mode", "synchronous", "user_version")
        settings = [sql(db, f"PRAGMA {name}")[0][0] for name in pragmas]
        assert settings == ["wal", 2, SCHEMA_VERSION]
        assert all(path.stat().st_mode & 0o077 == 0 for path in data_folder.iterdir())


def test_each_cell_has_a_crop_and_the_bundle_is_on_record(data_folder, screener, smears):
    with open_store(data_folder) as db, scan_of(db, screener, "S1", Setup(UM_PER_PX)) as scan:
        frame = scan.add("a", smears[0].pixels, screener)
        crops = sql(db, "SELECT jpeg FROM crops")
        (manifest,) = sql(db, "SELECT manifest FROM slides JOIN bundles ON identity = bundle")
    assert [Image.open(io.BytesIO(row[0])).format for row in crops] == ["JPEG"] * len(frame.cells)
    assert manifest[0].encode() == screener.bundle.manifest_text


def test_a_frame_that_does_not_fit_on_the_disk_leaves_no_trace(data_folder, screener, smears):
    with open_store(data_folder) as db, scan_of(db, screener, "S1", Setup(UM_PER_PX)) as scan:
        first = scan.add("a", smears[0].pixels, screener)
        sql(db, f"PRAGMA max_page_count = {sql(db, 'PRAGMA page_count')[0][0] + 2}")
        with pytest.raises(StoreError, match="full"):
            scan.add("b", smears[1].pixels, screener)
        assert list(db.frames.of_slide(db.slides.id_of("S1"))) == [first]
        assert db.slides.get(db.slides.id_of("S1")) == scan.slide


def test_a_store_from_a_later_release_is_left_alone(data_folder):
    with open_store(data_folder) as db:
        sql(db, f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    with pytest.raises(StoreError, match="later"), open_store(data_folder):
        pass


def test_a_damaged_store_is_reported_and_not_replaced(edge_screen, data_folder):
    data_folder.mkdir()
    (data_folder / FILE_NAME).write_text("not a database" * 100)
    result = edge_screen("list")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert (data_folder / FILE_NAME).read_text() == "not a database" * 100


def test_every_screened_field_is_kept_with_its_scale(data_folder, screener, smears):
    with open_store(data_folder) as db, scan_of(db, screener, "S1", Setup(UM_PER_PX)) as scan:
        for pixels in (smears[0].pixels, np.full_like(smears[0].pixels, 250)):
            scan.add("a", pixels, screener)
        scan.finish()
        (field,) = sql(db, "SELECT * FROM fields")
        assert not sql(db, "SELECT * FROM footprints")
    kept = np.asarray(Image.open(io.BytesIO(field["jpeg"])), float)
    assert (field["width"], field["height"], field["um_per_px"]) == (800, 640, UM_PER_PX)
    assert abs(kept - smears[0].pixels).mean() < 2


def test_fields_grow_coarser_to_stay_within_the_budget(smears, monkeypatch):
    monkeypatch.setattr(field_pictures, "PACING_FIELDS", 5)
    album, views = FieldCompressor(budget_mb=0.15), Views(smears[0].pixels, UM_PER_PX)
    kept = [album.compress(views) for _ in range(40)]
    assert sum(len(field.jpeg) for field in kept) <= 150_000
    assert kept[0].width == 400 > kept[-1].width
    assert [field.width * field.um_per_px for field in kept] == pytest.approx([200] * 40)


def test_commits_are_durable_also_on_macos_and_where_sqlite_can_keep_no_log(tmp_path, monkeypatch):
    connect = opening._connect
    # This file layer has no shared memory, which the log needs.
    monkeypatch.setattr(opening, "_connect", lambda path: connect(path, "vfs=unix-dotfile"))
    with open_store(tmp_path) as db:
        pragmas = ("journal_mode", "synchronous", "fullfsync")
        assert [sql(db, f"PRAGMA {name}")[0][0] for name in pragmas] == ["delete", 3, 1]
