"""Copies of the kept stores, whose tiny bundle makes them quick to work with."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.crashes.disk import NoDisk, loop_disk
from edge.rules.signoff import Adequacy, Statement
from edge.station import signing
from edge.store import gallery
from edge.store.database import FILE_NAME, folder_of

FIXTURES = Path(__file__).parent / "released"
KEPT = FIXTURES / "0.2.0"
SLIDES = ("amended", "Zoë/2", "unfinished")
SCAN = ("--um-per-px=0.25", "--threads=1", "--bundle", KEPT / "bundle", "--json")


@pytest.fixture
def kept(data_folder):
    """Slide 1 is signed and amended, 2 has an abnormal mark, and 3 has two frames of three."""
    return shutil.copytree(KEPT / "store", data_folder)


@pytest.fixture
def at(edge_screen, monkeypatch):
    """Run a command on another data folder."""

    def at(folder, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("EDGE_SCREEN_DATA", str(folder))
            return edge_screen(*arguments)

    return at


@pytest.fixture
def shown(at):
    def shown(folder):
        slides = [line["slide"] for line in at(folder, "list", "--json").lines]
        return {slide: at(folder, "show", slide, "--json").lines for slide in slides}

    return shown


@pytest.fixture
def disk(tmp_path):
    try:
        with loop_disk(tmp_path, size_mb=40) as mounted:
            yield mounted
    except NoDisk as error:
        pytest.skip(f"needs root and a loop device ({error})")


def sign_kept(db, slide_id, result, **more):
    version = signing.version_of(db, gallery.stored_slide(db, slide_id))
    statement = Statement(Adequacy.SATISFACTORY, result, **more)
    return signing.sign(db, folder_of(db), slide_id, statement, "Zoë 李", "314159", version)


def tamper(folder, *statements):
    with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement)


def dump(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        return list(db.iterdump())


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def holds_all_of(now, then):
    """Whether `now` is `then`, but for fields that a later release has added."""
    if isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return json.dumps(now) == json.dumps(then)
