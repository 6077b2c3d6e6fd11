"""Stores with slides in them, and a visitor who uses the pages through their forms."""

import re
import shutil
from contextlib import ExitStack

import pytest
from jinja2 import FileSystemBytecodeCache

from edge.bundle.files import DEFAULT_BUNDLE
from edge.capture.practice import PracticeRig
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.outcome import SMEAR_MM2
from edge.station.review import Review
from edge.station.station import Station
from edge.store import chain, people
from edge.web.app import create_app
from edge.web.settings import Settings
from tests.support.stores import open_store, scan_of

AWKWARD = ("=1+1", "<script>alert(1)</script>", "../x", "Zoë 李")
REVIEWER, PASSWORD, PIN = "<i>Zoë</i> 李", "correct horse", "314159"
# Hashing is slow by design. Tests with no stocked store use the real cost.
QUICK_HASH = "scrypt:256:8:1"


@pytest.fixture(scope="session")
def stocked_store(tmp_path_factory, screener, smears):
    """Slide 1, S1, has more than a gallery of cells. 2 to 5 have awkward IDs. 6 is unfinished."""
    folder = tmp_path_factory.mktemp("stocked")
    fields = {"S1": [draw_smear(1600, 1280, seed, abnormal_share=0.3) for seed in (7, 8)]}
    fields |= dict.fromkeys((*AWKWARD, "open"), smears[:1])
    with open_store(folder) as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(people, "HASH_METHOD", QUICK_HASH)
        db.people.add(REVIEWER, PASSWORD, PIN)
        for slide, drawn in fields.items():
            with scan_of(db, screener, slide, Setup(UM_PER_PX)) as scan:
                for number, smear in enumerate(drawn):
                    scan.add(f"<b>{number}.png", smear.pixels, screener)
                if slide != "open":
                    scan.finish()
    return folder


@pytest.fixture
def store(stocked_store, data_folder, monkeypatch):
    monkeypatch.setattr(people, "HASH_METHOD", QUICK_HASH)
    shutil.copytree(stocked_store, data_folder)
    with open_store(data_folder) as db:
        yield db


@pytest.fixture
def sign():
    def sign(db, slide_id, result=Result.LSIL, adequacy=Adequacy.SATISFACTORY, **more):
        version = Review(db).version(slide_id)
        statement = Statement(adequacy, result, **more)
        return Review(db).sign(slide_id, statement, REVIEWER, PIN, version, despite_marks=True)

    return sign


def rewrite(store, statement, values=()):
    """Set a store up by SQL, as if it had been written so. Plain SQL would read as damage."""
    with store._database.writing() as db:
        db.execute(statement, values)
        for slide_id in store.slides.ids():
            for kind in chain.SLIDE_KINDS:
                for key in chain.keys_present(db, slide_id, kind):
                    chain.enter(db, slide_id, kind, key)


def as_whole_smear(store, slide_id, percent=100):
    """As if so much of it had been scanned, with no flaw."""
    flawless = "complete = 1, unfamiliar = 0, adequate = 1, area_mm2 = ?"
    area_mm2 = SMEAR_MM2[store.slides.get(slide_id).specimen] * percent / 100
    rewrite(store, f"UPDATE slides SET {flawless} WHERE id = ?", (area_mm2, slide_id))


class Visitor:
    """A browser without scripts. Its requests are calls, and never touch a network."""

    def __init__(self, app, address):
        self.client = app.test_client()
        self.client.environ_base["REMOTE_ADDR"] = address
        self.get = self.client.get

    def token(self):
        with self.client.session_transaction() as session:
            return session.setdefault("csrf", "issued-earlier")

    def post(self, path, follow=False, **fields):
        data = {"csrf": self.token(), **fields}
        return self.client.post(path, data=data, follow_redirects=follow)

    def send(self, path, content):
        headers = {"X-CSRF-Token": self.token(), "Accept": "application/json"}
        return self.client.post(path, data=content, headers=headers)

    def log_in(self, name=REVIEWER, password=PASSWORD, path="/login"):
        return self.post(path, name=name, password=password)

    def version(self, slide_id):
        return re.search(
            r'name="version" value="(\w+)"', self.get(f"/slides/{slide_id}/sign").text
        )[1]

    def sign(self, slide_id, **fields):
        usual = {"adequacy": "satisfactory", "result": "LSIL", "reviewer": REVIEWER, "pin": PIN}
        form = {**usual, "version": self.version(slide_id), **fields}
        return self.post(f"/slides/{slide_id}/sign", **form)


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def visit(data_folder, compiled_templates):
    """Each call starts the application afresh, as a restart does."""
    with ExitStack() as stations:

        def visit(address="127.0.0.1", rig=None, bundle=DEFAULT_BUNDLE, **settings):
            station = Station(data_folder, bundle, rig=rig or PracticeRig(0))
            stations.callback(station.close)
            app = create_app(Settings(data_folder, **settings), station)
            app.testing, app.jinja_env.bytecode_cache = True, compiled_templates
            return Visitor(app, address)

        yield visit


@pytest.fixture
def visitor(store, visit):
    return visit()
