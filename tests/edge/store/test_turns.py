"""No commit meets another connection's checkpoint, no writer starves, and the log stays short."""

import shutil
import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from edge.base.errors import StoreError
from edge.base.locks import is_held
from edge.rules.bethesda import Result
from edge.store import log_size, turns
from edge.store.location import FILE_NAME
from edge.store.store import Store
from edge.store.turns import Turns
from tests.support.stores import KEPT, ROOT, SCAN, open_store, sign_kept, sql

LOG = f"{FILE_NAME}-wal"


def write(store, name, size=0):
    with store.transaction():
        sql(store, "INSERT INTO laboratory_names (name) VALUES (?)", (name.ljust(size),))


def written(store):
    return [row[0].strip() for row in sql(store, "SELECT name FROM laboratory_names ORDER BY id")]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def noting_turns(folder, take=Turns.take):
    """A `take` that notes the state of the store's files as each turn begins and ends."""

    def note(event):
        # The store itself is not opened, which would drop this process's locks on it.
        store, log = (folder / FILE_NAME).stat(), zlib.crc32((folder / LOG).read_bytes())
        with (folder.parent / "turns").open("a") as notes:
            print(event, store.st_size, store.st_mtime_ns, log, file=notes)

    @contextmanager
    def noting(self):
        with take(self):
            note("begins")
            try:
                yield
            finally:
                note("ends")

    return noting


def checkpoints_all_within_turns(folder):
    """How many turns changed the store's own file. Nothing changed between any two."""
    notes = [line.split() for line in (folder.parent / "turns").read_text().splitlines()]
    begins, ends = notes[::2], notes[1::2]
    assert ({n[0] for n in begins}, {n[0] for n in ends}) == ({"begins"}, {"ends"})
    assert [n[1:] for n in begins[1:]] == [n[1:] for n in ends[:-1]]
    return sum(begin[1:3] != end[1:3] for begin, end in zip(begins, ends, strict=True))


def sweep(folder, name):
    """Two threads, of which one keeps its connection, and one opens and closes it each time."""
    store = Store(folder)

    def thread(connection, size):
        with connection:
            for _ in range(12):
                write(store, name, size)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(thread, (store.connected(), ExitStack()), (1_000_000, 100_000)))


def program(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, text=True, **pipes)


def test_threads_and_programs_commit_and_checkpoint_only_in_turn(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    script = (
        "import pathlib, runpy, sys; tests = runpy.run_path(sys.argv[1])\n"
        "folder = pathlib.Path(sys.argv[2]); tests['Turns'].take = tests['noting_turns'](folder)\n"
        "print(flush=True); tests['sweep'](folder, 'there')"
    )
    with open_store(folder) as store:
        monkeypatch.setattr(Turns, "take", noting_turns(folder))
        with program(script, __file__, folder) as other:
            other.stdout.readline()
            sweep(folder, "here")
        assert (other.returncode, sorted(written(store))) == (0, ["here"] * 24 + ["there"] * 24)
        assert sql(store, "PRAGMA integrity_check")[0][0] == "ok"
    assert checkpoints_all_within_turns(folder) >= 2


def test_migrating_scanning_signing_and_restoring_all_write_in_turn(tmp_path, at, monkeypatch):
    assert at(tmp_path / "other", "run", KEPT / "frames", "--slide=far", *SCAN).status == 0
    assert at(tmp_path / "other", "backup", tmp_path / "backup").status == 0
    folder = shutil.copytree(KEPT / "store", tmp_path / "data")
    monkeypatch.setattr(log_size, "USUAL_BYTES", 50_000)
    # While this connection is open, no other is the last to close.
    with Store(folder, read_only=True).connected():
        with noting_turns(folder, lambda _: ExitStack())(None):
            pass
        monkeypatch.setattr(Turns, "take", noting_turns(folder))
        assert at(folder, "run", KEPT / "frames", "--slide=new", *SCAN).status == 0
        assert at(folder, "backup", tmp_path / "second").status == 0
        assert at(folder, "restore", tmp_path / "backup").status == 0
        assert at(folder, "verify").status == 0
        with open_store(folder) as store:
            sign_kept(store, 2, Result.HSIL)
    assert checkpoints_all_within_turns(folder) >= 1


def test_threads_write_in_the_order_in_which_they_came(tmp_path):
    store = Store(tmp_path)
    with ThreadPoolExecutor(5) as pool, store.connected():
        with store.transaction():
            for number in range(5):
                pool.submit(write, store, str(number))
                until(lambda number=number: len(store._database._turns._queue) == number + 2)
        write(store, "again")
    assert written(store) == [*"01234", "again"]


def test_a_busy_program_lets_a_waiting_one_in(tmp_path):
    busy, waiting = Store(tmp_path), Store(tmp_path)
    with ThreadPoolExecutor(1) as pool, busy.connected():
        for _ in range(5):
            with busy.transaction():
                done = pool.submit(write, waiting, "waiting")
                # Twice, since looking at a lock takes it for an instant.
                for _look in range(2):
                    until(lambda: is_held(tmp_path / "locks/store-next"))
            write(busy, "busy")
            done.result()
    assert written(busy) == ["waiting", "busy"] * 5


def test_a_program_that_holds_the_store_is_named_and_its_death_frees_it(tmp_path, monkeypatch):
    script = (
        "import pathlib, sys; from edge.store.store import Store\n"
        "with Store(pathlib.Path(sys.argv[1])).transaction(): print(flush=True); input()"
    )
    store = Store(tmp_path)
    monkeypatch.setattr(turns, "BUSY_TIMEOUT_S", 0.05)
    with program(script, tmp_path) as other:
        other.stdout.readline()
        with pytest.raises(StoreError, match="Another program is holding"):
            write(store, "refused")
        assert store.slides.ids() == []
        other.kill()
    write(store, "kept")
    assert written(store) == ["kept"]


def test_a_thread_that_gives_up_or_fails_holds_nobody_up(tmp_path, monkeypatch):
    store = Store(tmp_path)
    monkeypatch.setattr(turns, "BUSY_TIMEOUT_S", 0.05)
    with ThreadPoolExecutor(1) as pool:
        with store.transaction():
            assert isinstance(pool.submit(write, store, "late").exception(), StoreError)
        assert pool.submit(write, store, None).exception()
    write(store, "kept")
    assert written(store) == ["kept"]


def test_a_read_only_store_gets_no_lock_files(tmp_path):
    folder = shutil.copytree(KEPT / "backup", tmp_path / "backup")
    with pytest.raises(StoreError, match="only be read"):
        write(Store(folder, read_only=True), "refused")
    assert not (folder / "locks").exists()


@contextmanager
def overlapping_readers(folder):
    """Short snapshots, of which each begins before the one before it ends."""
    reading, done = threading.Event(), threading.Event()

    def read():
        stores, older = [Store(folder), Store(folder)], ExitStack()
        with stores[0].connected(), stores[1].connected():
            while not done.wait(0.005):
                stores.reverse()
                (newer := ExitStack()).enter_context(stores[0].snapshot())
                stores[0].slides.ids()
                older.close()
                older = newer
                reading.set()
            older.close()

    with ThreadPoolExecutor(1) as pool:
        readers = pool.submit(read)
        try:
            assert reading.wait(60)
            yield
        finally:
            done.set()
        readers.result()


def test_readers_that_never_pause_do_not_make_the_log_grow(tmp_path, monkeypatch):
    monkeypatch.setattr(log_size, "USUAL_BYTES", 500_000)
    monkeypatch.setattr(log_size, "FIRST_WAIT_S", log_size.LONGEST_WAIT_S)
    sizes = []
    with open_store(tmp_path) as store, overlapping_readers(tmp_path):
        for _ in range(40):
            write(store, "frame", 200_000)
            sizes.append((tmp_path / LOG).stat().st_size)
    assert max(sizes) <= 2 * log_size.USUAL_BYTES


def test_a_long_snapshot_stops_no_writer_and_its_log_is_given_back(tmp_path, monkeypatch):
    monkeypatch.setattr(log_size, "USUAL_BYTES", 2_000_000)
    monkeypatch.setattr(log_size, "FIRST_WAIT_S", 0.01)
    with open_store(tmp_path) as store, open_store(tmp_path) as backup:
        write(store, "before")
        with backup.snapshot():
            assert written(backup) == ["before"]
            for _ in range(10):
                write(store, "frame", 1_000_000)
            assert written(backup) == ["before"]
            assert (tmp_path / LOG).stat().st_size > 10_000_000
        for name in ("folds the log", "starts it afresh"):
            write(store, name)
        assert (tmp_path / LOG).stat().st_size <= log_size.USUAL_BYTES
        assert len(written(backup)) == 13
        assert sql(store, "PRAGMA busy_timeout")[0][0] == 1000 * turns.BUSY_TIMEOUT_S
