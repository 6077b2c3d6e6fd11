"""Software, clock and power on the pages, through the kit's own root side."""

import html
import re
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfoNotFoundError

import pytest
from flask import render_template
from playwright.sync_api import expect
from werkzeug.serving import make_server

from edge.base import clock, kit_layout, locks
from edge.station.background_chores import Chore, ChoreRun
from edge.store import installed_bundles
from tests.support.pages import PASSWORD, REVIEWER
from tests.support.root_side import CURRENT, PREVIOUS, build_kit, rig_root

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a rig runs Linux")
ADMINISTRATOR = {"by": REVIEWER, "by_password": PASSWORD}


@pytest.fixture
def rig(monkeypatch):
    with rig_root() as rig:
        monkeypatch.setattr("os.path.ismount", lambda path: str(path) in ("/", str(rig.stick)))
        for name in ("SYNCHRONISED", "SET_AT_BOOT", "SET_BY_HAND"):
            monkeypatch.setattr(clock, name, rig.path / getattr(clock, name).relative_to("/"))
        yield rig


@pytest.fixture
def at_rig(rig, visit):
    def at_rig(**how):
        visitor = visit(drive_roots=(rig.stick.parent,), **how)
        visitor.station = visitor.client.application.extensions["station"]
        visitor.station.system.root_side.root = rig.path
        return visitor

    return at_rig


def cards(visitor):
    with visitor.client.application.test_request_context():
        return render_template("system_parts.html")


def shown_kit(visitor):
    (link,) = re.findall(
        r'href="(/upkeep/software/install.*?)"', visitor.get("/upkeep/software").text
    )
    page = visitor.get(link := html.unescape(link)).text
    return link, page, re.search(r'name="identity" value="(\w+)"', page)[1]


def wall_clock(days=0, zone="Europe/London"):
    then = datetime.now(UTC) + timedelta(days=days, hours=4)
    return {"date": f"{then:%Y-%m-%d}", "time": f"{then:%H:%M}", "zone": zone}


def test_a_laptop_is_told_so_and_offered_no_buttons(visitor, tmp_path):
    visitor.client.application.extensions["station"].system.root_side.root = tmp_path
    assert cards(visitor).count("is not a rig") == 3
    assert re.findall('href="(.*?)"', cards(visitor)) == ["/upkeep/models"]
    for path in ("/upkeep/clock", "/upkeep/software", "/upkeep/power/shutdown"):
        assert "is not a rig" in (page := visitor.get(path).text)
        assert "<button" not in page
    assert "is not a rig" in visitor.post("/upkeep/clock", **wall_clock(), **ADMINISTRATOR).text


def test_the_cards_outlast_damaged_notes(store, rig, at_rig):
    (store.folder / "bundles").mkdir()
    for path in (store.folder / "bundles/choice.json", rig.path / kit_layout.LAST_CHANGE):
        path.write_bytes(b"\xff a b c")
    (rig.path / "etc/localtime").unlink()
    assert "choose them again" in (text := cards(at_rig(bundle=None)))
    assert CURRENT in text


def test_an_administrator_is_shown_the_kits_identity_and_later_its_outcome(store, rig, at_rig):
    store.people.add("Technician", PASSWORD)
    kit, visitor = rig.write_kit(), at_rig()
    link, page, identity = shown_kit(visitor)
    assert build_kit.identity_of(kit) in page
    refused = visitor.post(link, identity=identity, by="Technician", by_password=PASSWORD)
    assert ("Only an administrator" in refused.text, rig.calls()) == (True, [])
    (rig.path / "hold").touch()
    for _ in range(2):
        started = visitor.post(link, follow=True, identity=identity, **ADMINISTRATOR)
        assert "Leave the power on" in started.text
    assert visitor.get("/upkeep/software/state").json == {"waiting": True}
    assert "is being changed" in visitor.post("/upkeep/power/shutdown").text
    (rig.path / "hold").unlink()
    assert len(rig.calls()) == 1
    assert "The software was updated" in at_rig().get("/upkeep/software").text
    # Slide 6 is unfinished, and the new release may ship other models.
    (kept,) = installed_bundles.installed(store.folder)
    assert store.slides.get(6).bundle.startswith(kept.name)


def test_a_kit_that_was_swapped_or_pulled_after_it_was_shown_is_not_installed(store, rig, at_rig):
    rig.write_kit("0.5")
    link, page, identity = shown_kit(visitor := at_rig())
    assert "is older than" in page
    kit = rig.write_kit("3.0")
    assert "no longer the kit" in visitor.post(link, identity=identity, **ADMINISTRATOR).text
    (kit / "VERSION").write_text("9.0\n")
    assert "The kit is damaged" in visitor.get(link).text
    kit.rename(rig.path / "pulled")
    assert "plug its stick in" in visitor.post(link, identity=identity, **ADMINISTRATOR).text
    assert rig.calls() == []


def test_an_update_that_fails_or_loses_power_is_not_shown_as_done(store, rig, at_rig):
    rig.write_kit()
    (rig.path / "broken-kit").touch()
    link, _, identity = shown_kit(visitor := at_rig())
    visitor.post(link, identity=identity, **ADMINISTRATOR)
    rig.calls()
    assert "did not succeed" in (page := visitor.get("/upkeep/software").text)
    assert "&lt;b&gt;no wheels" in page
    (rig.path / kit_layout.LAST_CHANGE).write_text(f"running update {identity} 2027-01-01T10:00Z")
    assert "It was cut off" in visitor.get("/upkeep/software").text


def test_going_back_needs_an_administrator(store, rig, at_rig):
    visitor, link = at_rig(), f"/upkeep/software/back?to={PREVIOUS}"
    assert link in visitor.get("/upkeep/software").text
    assert visitor.post(link, by=REVIEWER, by_password="a wrong one").status_code == 400
    visitor.post(link, **ADMINISTRATOR)
    assert rig.calls() == ["edge-screen-admin rollback"]
    assert "went back" in visitor.get("/upkeep/software").text


def test_a_read_only_system_is_opened_and_asks_to_be_protected_again(store, rig, at_rig):
    rig.make_read_only()
    assert "/upkeep/power/unprotect" in (visitor := at_rig()).get("/upkeep/software").text
    assert visitor.post("/upkeep/power/unprotect").status_code == 400
    assert "restarting" in visitor.post("/upkeep/power/unprotect", True, **ADMINISTRATOR).text
    assert rig.calls() == ["edge-screen-admin read-only off", "systemctl reboot"]
    rig.make_read_only(False)
    restarted = at_rig()
    assert "Protect it again" in cards(restarted)
    restarted.post("/upkeep/power/protect", **ADMINISTRATOR)
    assert rig.calls()[2:] == ["edge-screen-admin read-only on", "systemctl reboot"]


@pytest.mark.parametrize("work", ["sweep", "files", "backup"])
def test_nothing_stops_the_service_while_it_is_at_work(store, rig, at_rig, work, request):
    rig.write_kit()
    link, _, identity = shown_kit(visitor := at_rig())
    if work == "sweep":
        visitor.station.scanning.start_sweep("S9", um_per_px=0.25)
    elif work == "files":
        (lock := locks.slide_lock(store.folder, 6, "open")).__enter__()
        request.addfinalizer(lambda: lock.__exit__(None, None, None))
    else:
        visitor.station.chores.latest = ChoreRun(Chore.BACKUP, None, clock.timestamp())
    why = "Backing up" if work == "backup" else "is being scanned"
    for path in (link, f"/upkeep/software/back?to={PREVIOUS}", "/upkeep/power/shutdown"):
        assert why in visitor.get(path).text
        assert why in visitor.post(path, identity=identity, **ADMINISTRATOR).text
    assert rig.calls() == []


def test_a_shutdown_is_confirmed_once_and_its_page_does_not_outlive_it(store, rig, at_rig):
    assert "Shut the rig down?" in (visitor := at_rig()).get("/upkeep/power/shutdown").text
    assert rig.calls() == []
    for _ in range(2):
        assert "is shutting down" in visitor.post("/upkeep/power/shutdown", True).text
    assert rig.calls() == ["systemctl poweroff"]
    assert at_rig().get("/upkeep/power").location == "/upkeep"


def test_before_any_account_the_clock_is_set_in_the_chosen_zone_and_then_trusted(rig, at_rig):
    visitor, typed = at_rig(), {"date": "2030-01-01", "time": "03:00", "zone": "Africa/Nairobi"}
    assert (clock.clock_is_trusted(), "may be wrong" in cards(visitor)) == (False, True)
    assert visitor.post("/upkeep/clock?next=/scan", **typed).location == "/scan"
    (seconds,) = re.findall(r"set-time @(\d+)", "".join(rig.calls()))
    assert 0 <= int(seconds) - datetime(2030, 1, 1, tzinfo=UTC).timestamp() < 10
    assert (clock.clock_is_trusted(), "Africa/Nairobi" in cards(visitor)) == (True, True)
    assert visitor.post("/upkeep/clock?next=//example.org", **typed).location == "/upkeep"


def test_the_clock_is_set_on_a_system_with_no_time_zones(rig, at_rig, monkeypatch):
    def missing(name):
        raise ZoneInfoNotFoundError(name)

    monkeypatch.setattr("edge.station.clock_setting.ZoneInfo", missing)
    at_rig().post("/upkeep/clock", date="2030-01-01", time="00:00", zone="UTC")
    assert "set-time @18934560" in "".join(rig.calls())


def test_a_time_that_is_wrong_or_lacks_an_administrator_sets_nothing(store, rig, at_rig):
    store.people.add("Technician", PASSWORD)
    visitor = at_rig()
    for change, why in [
        ({"by": "Technician"}, "Only an administrator"),
        ({"date": "2030-02-30"}, "Give the date"),
        ({"time": ""}, "Give the date"),
        ({"date": "0030-01-01", "even_so": "yes"}, "That year"),
        ({"zone": "../../etc/passwd"}, "Choose a time zone"),
        (wall_clock(days=-2), "before the latest slide"),
        (wall_clock(days=365), "long after the latest slide"),
    ]:
        assert why in visitor.post("/upkeep/clock", **wall_clock() | ADMINISTRATOR | change).text
    assert (rig.calls(), clock.clock_is_trusted()) == ([], False)


@pytest.mark.parametrize("days", [-2, 400])
def test_whoever_sets_the_clock_stays_logged_in(store, rig, at_rig, monkeypatch, days):
    (visitor := at_rig(host="0.0.0.0")).log_in()
    real, marker = time.time, clock.SET_BY_HAND
    monkeypatch.setattr(time, "time", lambda: real() + days * 86400 * marker.exists())
    visitor.post("/upkeep/clock", **wall_clock(days), even_so="yes", **ADMINISTRATOR)
    assert "The clock is set" in visitor.get("/").text
    assert visitor.get("/").status_code == 200


def test_a_browser_offers_its_own_time_and_follows_an_update(store, rig, at_rig, new_page, request):
    server = make_server("127.0.0.1", 0, at_rig().client.application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    request.addfinalizer(server.shutdown)
    page, address = new_page(), f"http://127.0.0.1:{server.port}"
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})

    def agree():
        page.fill("[name=by_password]", PASSWORD)
        page.tap("button.primary")

    page.goto(f"{address}/login")
    page.fill("[name=name]", REVIEWER)
    page.fill("[name=password]", PASSWORD)
    with page.expect_navigation():
        page.tap("button.primary")
    page.goto(f"{address}/upkeep/clock?next=/upkeep/software")
    page.check("[name=own]")
    page.select_option("[name=zone]", "Africa/Nairobi")
    rig.write_kit()
    began = time.time()
    agree()
    page.get_by_text("a kit").tap()
    (seconds,) = re.findall(r"set-time @(\d+)", "".join(rig.calls()))
    assert began - 1 <= int(seconds) <= time.time() + 1
    (rig.path / "hold").touch()
    agree()
    expect(page.get_by_text("Leave the power on")).to_be_visible()
    (rig.path / "hold").unlink()
    expect(page.get_by_text("The software was updated")).to_be_visible()
