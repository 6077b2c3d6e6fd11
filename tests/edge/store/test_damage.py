import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.flips import CAUGHT, WRONG, flip_bytes
from edge.base.errors import BundleError, DamageError
from edge.bundle.files import load_bundle
from edge.rules.bethesda import Result
from edge.store import chain, checksums
from edge.store.digests import digest_of
from edge.store.location import FILE_NAME
from edge.store.schema import SCHEMA_VERSION
from edge.store.store import Store
from tests.support.stores import KEPT, SCAN, dump, flip, open_store, sign_kept, sql, tamper

ACCOUNTS = {"people", "logins", "attempts", "cookie_key"}
UNLOCK = ("DROP TRIGGER signoffs_are_never_changed", "DROP TRIGGER signoffs_are_never_deleted")


@pytest.mark.parametrize("migrated", [True, False], ids=["today's store", "a released store"])
def test_no_flipped_byte_changes_a_result_in_silence(migrated):
    verdicts = flip_bytes(40, 1, migrated)
    assert (verdicts[WRONG], verdicts[CAUGHT] > 20) == (0, True)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE slides SET outcome = 'routine-review' WHERE id = 1",
        "UPDATE worklist SET result = 'LSIL' WHERE slide_id = 1",
        "UPDATE cells SET abnormality = 0 WHERE id = 1",
        "UPDATE cells SET label = 'NILM ' WHERE id = 1",
        "DELETE FROM cells WHERE id = 1",
        "DELETE FROM frames WHERE id = 3",
        "DELETE FROM slides WHERE id = 1",
        "UPDATE slide_calibrations SET objective = '10x'",
        "UPDATE crops SET um_per_px = 1 WHERE cell_id = 1",
        "DELETE FROM crops WHERE cell_id = 1",
        "DELETE FROM chain WHERE slide_id = 1 AND kind = 'signoff'",
    ],
)
def test_a_changed_slide_is_named_and_withheld_and_the_others_are_not(
    kept, edge_screen, tmp_path, change
):
    tamper(kept, change)
    *problems, store = (verified := edge_screen("verify", "--json")).lines
    assert (verified.status, store["ok"]) == (1, False)
    assert {problem["slide"] for problem in problems} - {None} in ({"amended"}, {"#1"})
    out = tmp_path / "report.html"
    assert (edge_screen("export", "--format=html", "--out", out).status, out.exists()) == (1, False)
    assert edge_screen("export", "--format=html", "--out", out, "unfinished").status == 0


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE signoffs SET record = replace(record, 'HSIL', 'NILM')",
        "DELETE FROM signoffs WHERE id = 2",
    ],
)
def test_a_changed_or_dropped_signoff_gives_no_result(kept, edge_screen, tmp_path, change):
    with closing(sqlite3.connect(kept / FILE_NAME)) as db:
        triggers = db.execute("SELECT sql FROM sqlite_schema WHERE name LIKE 'signoffs_are%'")
        tamper(kept, *UNLOCK, change, *[sql for (sql,) in triggers.fetchall()])
    assert "amended: The hash chain does not match its sign-offs" in edge_screen("verify").out
    assert "amended is damaged" in edge_screen("export", "--format=csv", "--out", tmp_path).err


def test_an_entry_rewritten_to_match_breaks_the_chain(kept, edge_screen):
    with Store(kept)._database.connected() as db:
        db.execute("UPDATE marks SET label = 'NILM' WHERE id = 2")
        digest = chain.digest_present(db, chain.Kind.RELEASED_MARK, 2)
        db.execute("UPDATE chain SET digest = ? WHERE kind = 'mark' AND key = 2", (digest,))
    assert "hash chain is broken" in edge_screen("verify").out


def test_damage_is_never_built_on(kept, edge_screen):
    tamper(
        kept, "UPDATE slides SET cell_count = 9000 WHERE id = 3", "UPDATE marks SET label = NULL"
    )
    before = dump(kept)
    assert edge_screen("run", KEPT / "frames", "--slide=unfinished", "--resume", *SCAN).status == 1
    assert dump(kept) == before
    with open_store(kept) as db, pytest.raises(DamageError, match="Zoë/2"):
        sign_kept(db, 2, Result.NILM, glass_read=True)


def test_the_other_slides_are_still_listed(kept, edge_screen, visit):
    tamper(kept, "UPDATE slides SET score = 0 WHERE id = 3")
    listed = edge_screen("list", "--json")
    assert (listed.status, len(listed.lines), "unfinished" in listed.err) == (1, 3, True)
    visitor = visit()
    assert all(text in visitor.get("/").text for text in ("Zoë/2", "unfinished is damaged"))
    assert [visitor.get(path).status_code for path in ("/slides/3", "/scan")] == [500, 200]


@pytest.mark.parametrize(
    "read", [lambda db, n: db.pictures.field(n).jpeg, lambda db, n: db.pictures.crop(n).jpeg]
)
def test_a_flipped_byte_in_a_picture_is_caught_and_a_backup_mends_it(
    kept, edge_screen, tmp_path, read
):
    edge_screen("backup", tmp_path / "backup")
    with open_store(kept) as db:
        jpeg = read(db, 1)
    flip(kept / FILE_NAME, (kept / FILE_NAME).read_bytes().index(jpeg[-40:]))
    with open_store(kept) as db, pytest.raises(DamageError):
        read(db, 1)
    assert "amended: Damaged or missing: 1 of its" in edge_screen("verify").out
    assert "pictures replaced: 1" in edge_screen("restore", tmp_path / "backup").out
    assert edge_screen("verify").status == 0


def test_a_damaged_calibration_footprint_or_manifest_screens_nothing_wrongly(kept, edge_screen):
    tamper(
        kept,
        "UPDATE calibrations SET settings = replace(settings, '0.25', '0.35')",
        "UPDATE footprints SET sightings = x''",
    )
    with open_store(kept) as db, pytest.raises(DamageError, match="calibrate it again"):
        db.calibrations.all()
    assert edge_screen("run", KEPT / "frames", "--slide=unfinished", "--resume", *SCAN).status == 1
    tamper(kept, "UPDATE bundles SET manifest = replace(manifest, 'HSIL', 'LSIL')")
    assert edge_screen("run", KEPT / "frames/a.jpg", "--slide=new", *SCAN).status == 0
    with open_store(kept) as db:
        assert [db.slides.stored(n).abnormal for n in (1, 5)] == [("HSIL", "LSIL")] * 2


@pytest.mark.parametrize(
    "change", ["UPDATE learned_in_use SET bundle = 'x'", "UPDATE learned_in_use SET version = NULL"]
)
def test_a_damaged_choice_of_learned_version_is_refused_until_undone(kept, edge_screen, change):
    bundle = load_bundle(KEPT / "bundle").identity
    tamper(kept, change)
    assert edge_screen("verify").status == 1
    with open_store(kept) as db:
        with pytest.raises(DamageError, match="--undo"):
            db.learned.in_use(bundle)
        assert db.learned.undo(bundle) is db.learned.in_use(bundle) is None


def test_a_flipped_byte_in_any_file_of_a_bundle_is_refused(edge_screen, data_folder):
    edge_screen("bundle", "install", KEPT / "bundle")
    (installed,) = data_folder.glob("bundles/*/")
    for path in installed.iterdir():
        flip(path, middle := path.stat().st_size // 2)
        with pytest.raises(BundleError):
            load_bundle(installed)
        assert edge_screen("verify").status == 1
        flip(path, middle)
    assert edge_screen("verify").status == 0


@pytest.mark.parametrize("loss", ["log flipped", "log gone", "emptied"])
def test_a_store_that_has_lost_its_latest_work_says_so_until_that_is_accepted(
    kept, at, tmp_path, loss
):
    before = (kept / FILE_NAME).read_bytes()
    with open_store(kept) as db:
        sign_kept(db, 2, Result.HSIL)
        cut = shutil.copytree(
            kept, tmp_path / "cut", ignore=shutil.ignore_patterns("*-shm", "*.sqlite")
        )
    (cut / FILE_NAME).write_bytes(before)
    if loss == "log flipped":
        flip(cut / f"{FILE_NAME}-wal", -100)
    else:
        (cut / f"{FILE_NAME}-wal").unlink()
    if loss == "emptied":
        (cut / FILE_NAME).write_bytes(b"")
    assert at(cut, "run", KEPT / "frames/a.jpg", "--slide=new", *SCAN).status == 0
    for command in (["list"], ["show", "new"], ["verify"], ["backup", tmp_path]):
        result = at(cut, *command)
        assert (result.status, "lost its latest work" in result.out + result.err) == (1, True)
    assert at(cut, "verify", "--accept-loss").status == at(cut, "list").status == 0


def test_a_later_store_is_refused_by_every_command_and_left_alone(kept, at, tmp_path):
    tamper(kept, f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    before = (kept / FILE_NAME).read_bytes()
    for folder, *command in (
        (kept, "verify"),
        (kept, "backup", tmp_path),
        (kept, "run", KEPT / "frames", "--slide=new", *SCAN),
        (tmp_path / "new", "restore", kept),
    ):
        result = at(folder, *command)
        assert (result.status, "later edge-screen" in result.err) == (1, True)
    assert (kept / FILE_NAME).read_bytes() == before


def test_every_table_is_vouched_for_or_holds_no_result(kept):
    queries = " ".join(query for queries in chain._ROWS.values() for query in queries)
    with open_store(kept) as db:
        tables = {row[0] for row in sql(db, "SELECT name FROM sqlite_schema WHERE type = 'table'")}
    bare = {name for name in tables if f"SELECT * FROM {name} " not in queries}
    assert "slide_id, record FROM archived_slides" in queries  # All but a note of work in hand.
    apart = {*ACCOUNTS, "chain", "checksums", "settings", "archived_slides", "changed_slides"}
    apart |= {"blind_marks", "second_reads_due"}
    assert bare - checksums.KEY_COLUMNS.keys() == apart


values = st.integers() | st.floats(allow_nan=False) | st.text(max_size=3) | st.binary(max_size=3)


@given(st.lists(values, max_size=3), st.lists(values, max_size=3))
def test_rows_share_a_digest_only_if_they_are_the_same(one, other):
    assert (digest_of(one) == digest_of(other)) == (repr(one) == repr(other))
    assert digest_of([*one, b"a"]) != digest_of([*one, "a"])
