"""Changing the models on the pages, or from a terminal while they are served."""

import html
import re
import shutil
from dataclasses import replace

import pytest

from edge.base.identities import to_read_out
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle, save_bundle, seal
from edge.station.station import Station
from tests.support.pages import PASSWORD, REVIEWER
from tests.support.stores import KEPT, flip

ADMINISTRATOR = {"by": REVIEWER, "by_password": PASSWORD}
OTHER = load_bundle(KEPT / "bundle")


@pytest.fixture
def stick(tmp_path, monkeypatch):
    stick = tmp_path / "media/usb-sda1"
    shutil.copytree(KEPT / "bundle", stick / "unpacked/<b>new & better")
    monkeypatch.setattr("os.path.ismount", lambda path: str(path) in ("/", str(stick)))
    return stick


@pytest.fixture
def lead(store, stick, visit):
    visitor = visit(bundle=None, drive_roots=(stick.parent,))
    visitor.models = visitor.client.application.extensions["station"].models
    return visitor


def link_to(visitor, page):
    found = re.search(rf'href="(/upkeep/models/{page}.*?)"', visitor.get("/upkeep/models").text)
    return html.unescape(found[1])


def variant(folder, **changes):
    shutil.rmtree(folder, ignore_errors=True)
    save_bundle(made := seal(replace(OTHER.manifest, **changes), OTHER.files), folder)
    return made


def test_an_administrator_installs_what_was_shown_and_no_restart_is_needed(store, lead, bundle):
    store.people.add("Technician", PASSWORD)
    page = lead.get(link := link_to(lead, "install")).text
    for fact in (to_read_out(OTHER.identity), *OTHER.manifest.classes, bundle.identity[:12]):
        assert fact in page
    assert "&lt;b&gt;new &amp; better" in page
    refused = lead.post(link, identity=OTHER.identity, by="Technician", by_password=PASSWORD)
    assert "Only an administrator" in refused.text
    assert lead.models.screener.bundle.identity == bundle.identity
    assert "passed" in lead.post(link, True, identity=OTHER.identity, **ADMINISTRATOR).text
    lead.post("/scan", slide="new", source="files", specimen="conventional", um_per_px=0.25)
    assert store.slides.get(store.slides.id_of("new")).bundle == OTHER.identity


def test_a_stick_that_changes_after_it_was_shown_installs_nothing(lead, stick):
    link, (folder,) = link_to(lead, "install"), stick.glob("*/*")
    swapped = variant(folder, provenance={"models": 7, "groups": [], "from": {}})
    page = lead.post(link, identity=OTHER.identity, **ADMINISTRATOR).text
    assert ("no longer the models" in page, to_read_out(swapped.identity) in page) == (True, True)
    flip(folder / "fmmn.tflite", 100)
    assert "damaged" in lead.post(link, identity=swapped.identity, **ADMINISTRATOR).text
    shutil.rmtree(folder)
    assert "plug its stick in" in lead.post(link, identity=swapped.identity, **ADMINISTRATOR).text
    assert "plug its stick in" in lead.get(f"/upkeep/models/install?folder={KEPT / 'bundle'}").text
    assert lead.models.choice().current == "shipped"


def test_going_back_twice_by_a_double_tap_goes_back_once(lead, tmp_path):
    lead.models.install(KEPT / "bundle")
    variant(tmp_path / "third", provenance={})
    lead.models.install(tmp_path / "third")
    link = link_to(lead, "back")
    assert lead.post(link, by=REVIEWER, by_password="a wrong one").status_code == 400
    for _ in range(2):
        assert lead.post(link, **ADMINISTRATOR).status_code == 303
        assert lead.models.bundle.identity == OTHER.identity
    assert lead.get("/upkeep/models/back?to=../..").status_code == 400


def test_a_damaged_choice_is_mended_on_the_page(store, lead, bundle):
    lead.models.install(KEPT / "bundle")
    (store.folder / "bundles/choice.json").write_text("{")
    assert "choose them again" in lead.get("/upkeep/models").text
    lead.post(link_to(lead, "back"), **ADMINISTRATOR)
    assert lead.models.bundle.identity == bundle.identity


def test_a_running_station_follows_the_terminal_but_a_begun_slide_keeps_its_bundle(
    lead, edge_screen, bundle
):
    assert lead.models.screener.bundle.identity == bundle.identity
    assert to_read_out(OTHER.identity) in edge_screen("bundle", "check", KEPT / "bundle").out
    edge_screen("bundle", "install", KEPT / "bundle")
    for models in (lead.models, Station().models):
        assert models.screener.bundle.identity == models.bundle_for(None).identity == OTHER.identity
        assert models.bundle_for(6).identity == bundle.identity
    edge_screen("bundle", "rollback")
    assert lead.models.screener.bundle.identity == bundle.identity


def test_a_server_that_was_given_a_bundle_keeps_to_it_and_says_so(store, stick, visit, bundle):
    visitor = visit(bundle=DEFAULT_BUNDLE, drive_roots=(stick.parent,))
    page = visitor.post(link_to(visitor, "install"), True, identity=OTHER.identity, **ADMINISTRATOR)
    for said in ("chosen but not in use", "It keeps to them", to_read_out(bundle.identity)):
        assert said in page.text
