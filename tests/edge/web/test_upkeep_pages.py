import re
import threading

import pytest

from benchmarks.released import KEY
from edge.rules.programme_key import ProgrammeKey
from edge.station import recovery_sheets
from edge.station.background_chores import Chore
from edge.station.station import Station
from edge.transfer import formats
from tests.edge.transfer.test_sticks import said
from tests.support.pages import PASSWORD, PIN, REVIEWER
from tests.support.quality import add_draw
from tests.support.stores import KEPT, copy_kept

AGREED = {"by": REVIEWER, "by_password": PASSWORD}


@pytest.fixture
def rig(store, visit, media):
    return visit(drive_roots=(media,))


def station_of(visitor):
    return visitor.client.application.extensions["station"]


def done(rig, path, **fields):
    rig.post(path, **fields)
    station_of(rig).chores.wait(60)
    return said(rig.get("/upkeep"))


def test_a_new_key_is_used_only_once_it_is_typed_back(no_key, rig, visit):
    keys = station_of(rig).keys
    assert rig.post("/upkeep/key", wanted="new", by=REVIEWER, by_password="no").status_code == 400
    sheet = said(rig.post("/upkeep/key", follow=True, wanted="new", **AGREED))
    key = re.search(r"(\w{4} ){8}", sheet.partition("edge-screen ·")[2])[0]
    assert key in said(rig.get("/upkeep/key/sheet"))
    assert key not in said(rig.get("/upkeep/key/confirm"))
    stranger = rig.client.application.test_client()
    assert key not in said(stranger.get("/upkeep/key/sheet", follow_redirects=True))
    for wrong in (key[:-3], ProgrammeKey().text):
        assert (rig.post("/upkeep/key/confirm", key=wrong).status_code, keys.ring().all) == (
            400,
            (),
        )
    assert "is in use" in said(rig.post("/upkeep/key/confirm", follow=True, key=key.lower()))
    assert keys.ring().current.text == key.strip().replace(" ", "-")
    assert key not in said(rig.get("/upkeep/key/sheet", follow_redirects=True))


def test_a_sheet_that_is_left_on_the_screen_runs_out(rig, monkeypatch):
    assert KEY.text[:4] in rig.post("/upkeep/key", follow=True, wanted="sheet", **AGREED).text
    monkeypatch.setattr(recovery_sheets, "SHOWN_FOR_S", 0)
    assert "no longer shown" in said(rig.get("/upkeep/key/sheet", follow_redirects=True))


@pytest.mark.parametrize("wanted", ["new", "use", "former", "sheet"])
def test_only_an_administrator_touches_the_key(rig, store, wanted):
    store.people.add("Technician", PASSWORD)
    form = {
        "wanted": wanted,
        "key": ProgrammeKey().text,
        "by": "Technician",
        "by_password": PASSWORD,
    }
    assert "Only an administrator" in said(rig.post("/upkeep/key", follow=True, **form))
    assert store.keys.ring().all == (KEY,)


def test_with_no_key_a_backup_leads_to_the_key(no_key, rig, new_stick):
    assert "Set it up" in said(rig.get("/"))
    response = rig.post("/upkeep/backup", drive=new_stick().path)
    assert response.location == "/upkeep/key"
    assert "there is none here" in said(rig.post("/transfer", format="slides", shelf="all"))


def test_a_slide_is_backed_up_archived_and_brought_back(rig, store, sign, new_stick):
    stick = new_stick()
    sign(store, 1)
    assert "6 slides were added or changed" in done(rig, "/upkeep/backup", drive=stick.path)
    assert "Last backup" in said(rig.get("/upkeep"))
    refused = rig.post("/upkeep/archive", drive=stick.path, by=REVIEWER, by_password="wrong")
    assert (refused.status_code, store.archived.ids()) == (400, set())
    assert "1 slide was archived" in done(rig, "/upkeep/archive", drive=stick.path, **AGREED)
    cell, field = store.frames.ranking(1)[0], store.frames.field_ids(1)[0]
    for path in ("/slides/1", "/slides/1/map", f"/cells/{cell}", f"/fields/{field}"):
        assert rig.get(path).location == "/slides/1/archived"
    assert rig.get("/slides/1/report").status_code == rig.get("/slides/1/sign").status_code == 200
    stick.pull_out()
    assert rig.get("/slides/1/archived/disk").json == {"ready": False}
    done(rig, "/slides/1/archived")
    assert "plug in archive" in said(rig.get("/slides/1/archived"))
    stick.plug_in()
    assert rig.get("/slides/1/archived/disk").json == {"ready": True}
    done(rig, "/slides/1/archived")
    assert rig.get(f"/fields/{field}.jpg").status_code == 200


def test_a_backup_is_checked_and_restored_from_the_page(rig, kept_elsewhere, new_stick):
    stick = new_stick()
    folder = kept_elsewhere.safekeeping.back_up(stick.path).folder
    place = {"drive": stick.path, "backup": folder}
    assert "4 slides were checked. All is intact" in done(rig, "/upkeep/verify", **place)
    assert "no longer on CLINIC" in done(
        rig, "/upkeep/verify", drive=stick.path, backup=KEPT / "backup"
    )
    done(rig, "/upkeep/restore", whose="other", by=REVIEWER, by_password="wrong", **place)
    assert not station_of(rig).review.has("amended")
    assert "amended: Added" in done(rig, "/upkeep/restore", whose="other", **AGREED, **place)
    assert "10 slides were checked" in done(rig, "/upkeep/verify")


@pytest.fixture
def kept_elsewhere(tmp_path):
    return Station(copy_kept(tmp_path / "elsewhere"))


def test_one_chore_runs_at_a_time_and_can_be_stopped(rig, new_stick):
    chores, begun, count = station_of(rig).chores, threading.Event(), []

    def endless(progress):
        count.append(begun.set())
        while not threading.Event().wait(0.01):
            progress(0.5)
        yield

    for _double_tap in range(2):
        chores.start(Chore.VERIFY, endless)
    assert begun.wait(30)
    assert "Other work is under way" in said(
        rig.post("/upkeep/backup", True, drive=new_stick().path)
    )
    assert ("It was stopped" in done(rig, "/upkeep/stop"), len(count)) == (True, 1)


def test_an_unsealed_parcel_needs_a_second_press(visit, media, new_stick):
    laptop, content = visit(drive_roots=(media,)), (KEPT / "slides.parcel").read_bytes()
    (parcel := new_stick().path / "old.parcel").write_bytes(content)
    assert laptop.send("/transfer/upload", content).json == {"unsealed": True}
    assert "Take it in without a seal" in said(laptop.post("/transfer/from-drive", parcel=parcel))
    assert station_of(laptop).review.slides() == []
    assert "Added." in said(laptop.post("/transfer/from-drive", parcel=parcel, unsealed="yes"))
    assert "Nothing new" in laptop.send("/transfer/upload?unsealed", content).text


def test_a_download_that_is_too_large_comes_in_parts(visitor, store, sign, monkeypatch):
    monkeypatch.setattr(formats, "PLANNED_SHARE", 0.0013)
    form = {"format": "html", "shelf": "all"}
    page = visitor.post("/transfer", **form)
    plan, count = re.search(r'"plan" value="(\w+)"', page.text)[1], page.text.count('name="part"')
    parts = [visitor.post("/transfer", plan=plan, part=n, **form) for n in range(count)]
    assert (count, sum(part.text.count("<article") for part in parts)) == (3, 6)
    assert "changed meanwhile" in said(visitor.post("/transfer", plan="old", part=0, **form))
    assert "no such slides" in said(visitor.post("/transfer", until="2001-01-01", **form))


def test_a_slide_for_a_second_read_is_not_archived_and_comes_back_blind(
    rig, store, sign, new_stick
):
    stick, station = new_stick(), station_of(rig)
    for slide_id in (1, 2):
        sign(store, slide_id)
    station.second_reading.send(2, REVIEWER, PIN)
    assert [moved.barcode for moved in station.safekeeping.archive(stick.path)] == ["S1"]
    add_draw(store, 1)  # As a parcel from a laptop can bring it.
    words = said(rig.get("/slides/1", follow_redirects=True))
    assert ("Plug in archive" in words, "LSIL" in words, "Zoë" in words) == (True, False, False)
    done(rig, "/slides/1/archived")
    page = rig.get("/slides/1/archived", follow_redirects=True)
    assert page.request.path == "/slides/1/second-read/start"


def test_a_sheet_cannot_be_gone_back_to(rig):
    rig.post("/upkeep/key", wanted="sheet", **AGREED)
    rig.get("/", headers={"Accept": "text/html"})
    assert "no longer shown" in said(rig.get("/upkeep/key/sheet", follow_redirects=True))
