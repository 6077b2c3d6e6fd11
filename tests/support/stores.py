"""Stores to test with, and copies of the released one, whose tiny bundle is quick to work with."""

import io
import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from benchmarks.crashes.disk import NoDisk, loop_disk
from edge.imaging.decoding import read_image
from edge.rules.bethesda import Adequacy, Statement
from edge.scanning.scan import Scan, begin_scan
from edge.station.review import Review
from edge.store.location import FILE_NAME
from edge.store.store import Store
from edge.transfer.formats import FORMATS

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).parent / "released"
KEPT = RELEASED / "0.2.0"
SLIDES = ("amended", "Zoë/2", "unfinished", "deep")
SCAN = ("--um-per-px=0.25", "--threads=1", "--bundle", KEPT / "bundle", "--json")


@contextmanager
def open_store(folder):
    with (store := Store(folder)).connected():
        yield store


def sql(store, statement, values=()):
    """On the store's own connection, behind its back."""
    with store._database.connected() as db:
        return db.execute(statement, values).fetchall()


def scan_of(store, screener, barcode, setup, resume=False):
    if resume:
        return Scan(store, store.slides.id_of(barcode))
    return begin_scan(store, barcode, setup, screener.bundle)


def add_file(scan, screener, path, source=None):
    return scan.add(source or str(path), read_image(path), screener)


def copy_kept(folder):
    """Slide 1 is signed and amended, 2 has an abnormal mark, and 3 has two frames of three.

    4 is unfinished too, and unfamiliar. The copy is brought up to today's schema.
    """
    with open_store(shutil.copytree(KEPT / "store", folder)):
        return folder


@pytest.fixture
def kept(data_folder):
    return copy_kept(data_folder)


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
    version = Review(db).version(slide_id)
    statement = Statement(Adequacy.SATISFACTORY, result, **more)
    return Review(db).sign(slide_id, statement, "Zoë 李", "314159", version, despite_marks=True)


def packed(db, kind, *slide_ids):
    FORMATS[kind].write(db, slide_ids, file := io.BytesIO())
    return file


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
