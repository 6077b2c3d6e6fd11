"""The real server in a process of its own, on loopback, driven through Chromium."""

import csv
import json
import re
import socket
import tempfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from benchmarks.released import KEY
from edge.base.faults import FrameFault, Oddity
from edge.base.names import MAX_NAME_LENGTH
from edge.rules.bethesda import (
    MAX_NOTE_LENGTH,
    MAX_NOTE_LINES,
    MAX_RECOMMENDATION_LENGTH,
    Finding,
    Result,
)
from edge.rules.corrections import MAX_REASON_LENGTH
from edge.scanning import advice
from edge.station.correcting import Grounds
from edge.station.station import Station
from edge.store.laboratory import MAX_NAME_LENGTH as MAX_LABORATORY_LENGTH
from edge.web.server import answers
from tests.support.browser import (
    PATIENCE_MS,
    PHONE,
    TOUCH_SCREEN,
    add_reviewer,
    download,
    settle,
    sign_as,
    tap,
)
from tests.support.mistakes import add_frames, blurred
from tests.support.pages import AWKWARD, PASSWORD, PIN, REVIEWER, rewrite
from tests.support.stores import open_store, sql


def test_a_slide_is_scanned_reviewed_signed_and_exported(serve, new_page):
    server, address = serve("--simulate")
    page, second = new_page(), new_page(PHONE)
    for each, slide in ((page, AWKWARD[1]), (second, "second")):
        each.goto(f"{address}/scan")
        each.fill("[name=slide]", slide)
    page.keyboard.press("Enter")
    expect(page.locator(".last .found").first).to_be_attached()
    tap(second, "Start")
    expect(second.get_by_role("alert")).to_contain_text("is being scanned")

    seen = int(page.inner_text("#cell-count"))
    page.reload()
    assert int(page.inner_text("#cell-count")) >= seen > 0
    page.close()
    second.close()
    (page := new_page()).goto(f"{address}/scan")
    tap(page, "Pause")
    expect(page.locator("#advice")).to_have_text(advice.PAUSED)
    server.kill()  # As a power cut would.
    expect(page.locator("#advice")).to_contain_text("not answering")

    server, address = serve("--simulate")
    page.goto(f"{address}/scan/1")
    assert int(page.inner_text("#cell-count")) >= seen
    tap(page, "Resume by hand")
    expect(page.locator("#advice")).to_have_text(advice.SOURCE_ENDED)
    expect(page.locator("[data-live]")).to_have_attribute("width", re.compile(r"\d{3}"))
    tap(page, "Finish")
    tap(page, "Yes, finish")

    page.locator(".tile").first.tap()
    expect(page.locator(".scale-bar")).to_contain_text("µm")
    bar, field = (page.locator(part).bounding_box()["width"] for part in (".scale-bar", "svg"))
    um = int(page.inner_text(".scale-bar").split()[0])
    assert field / bar * um == pytest.approx(960 * 0.25, rel=0.01)
    settle(page)
    page.keyboard.press("c")
    expect(page.locator("h1")).to_contain_text("Cell 2 of")
    page.get_by_role("button", name="Not a cell").tap()
    expect(page.locator("h1")).to_contain_text("Cell 3 of")
    page.wait_for_load_state()
    page.keyboard.press("Escape")
    expect(page.locator(".mark")).to_have_text([re.compile("✓"), "✎ Not a cell"])
    tap(page, "Sign")
    add_reviewer(page)
    sign_as(page, "HSIL")
    report = page.inner_text("article")
    assert all(text in report for text in (*AWKWARD, REVIEWER, "SYNTHETIC"))
    table = download(page, address, "Spreadsheet").read_bytes()
    (row,) = csv.DictReader(table.decode("utf-8-sig").splitlines())
    assert (row["slide"], row["result"], row["cells_reviewed"]) == (AWKWARD[1], "HSIL", "2")
    assert (row["complete"], row["reviewer"]) == ("yes", REVIEWER)

    server.terminate()
    assert server.wait() == 0
    _, address = serve()
    assert download(page, address, "Spreadsheet").read_bytes() == table
    page.goto(f"{address}/slides/1/report")
    assert page.inner_text("article") == report


def test_uploaded_images_travel_to_a_laptop_and_back_signed(
    no_key, serve, new_page, frames, data_folder, tmp_path
):
    for folder in (data_folder, tmp_path / "laptop"):
        Station(folder).keys.use(KEY)
    (_, rig), (_, laptop) = serve(), serve(EDGE_SCREEN_DATA=str(tmp_path / "laptop"))
    (page := new_page()).goto(f"{rig}/scan")
    page.fill("[name=slide]", AWKWARD[3])
    page.fill("[name=um_per_px]", "0.25")
    tap(page, "Start")
    expect(page.get_by_text("Add images")).to_be_visible()
    page.wait_for_load_state()
    page.set_input_files("[type=file]", sorted(frames.iterdir()))
    expect(page.locator("#uploads span")).to_have_text(["✓ Screened."] * 3)
    tap(page, "Finish")
    tap(page, "Yes, finish")
    expect(page.locator(".tile").first).to_be_visible()

    slides = download(page, rig, "Slides for review")
    page.goto(f"{laptop}/transfer")
    page.set_input_files("[type=file]", slides)
    tap(page, AWKWARD[3])
    tap(page, "Sign")
    add_reviewer(page)
    sign_as(page, "LSIL")
    signatures = download(page, laptop, "Signatures")
    page.goto(f"{rig}/transfer")
    page.set_input_files("[type=file]", signatures)
    tap(page, AWKWARD[3])
    expect(page.locator(".chip.signed")).to_contain_text("LSIL")


def sheets(page):
    printed = (page.pdf(format=paper) for paper in ("A4", "Letter"))
    return [len(re.findall(rb"/Type\s*/Page\b", pdf)) for pdf in printed]


def test_pages_fit_a_finger_and_the_longest_report_fits_one_sheet(
    store, serve, new_page, sign, screener, smears
):
    rewrite(store, "UPDATE slides SET slide = ? WHERE id = 1", ("W" * 100,))
    add_frames(store, screener, "open", {"W" * 200: blurred(smears[1])})
    note = "\n" * (MAX_NOTE_LINES - 2)
    note = f"W{note}\n".ljust(MAX_NOTE_LENGTH, "W")
    store.laboratory.rename("W" * MAX_LABORATORY_LENGTH)
    for cell in store.frames.ranking(1)[:20]:
        store.reviews.mark(cell, "ASC-US", None)
    most = {"second_result": Result.AGC, "recommendation": "W" * MAX_RECOMMENDATION_LENGTH}
    most["findings"] = {*Finding} - {Finding.SUSPICIOUS_FOR_INVASION}
    for _ in range(4):
        sign(store, 1, Result.ASC_US, note=note, **most, amendment_reason="W" * MAX_REASON_LENGTH)
    _, address = serve("--simulate")
    paths = ["", "slides/1", "cells/1", "fields/1", "slides/1/sign", "scan", "scan/6", "transfer"]
    paths += ["slides/6", "slides/6/fields", "fields/8", "slides/6/correct", "reject"]
    paths += [f"slides/{n}/correct/{what}" for n in (1, 6) for what in ("rename", "frames")]
    for viewport in (TOUCH_SCREEN, PHONE):
        page = new_page(viewport)
        for path in [*paths, "slides/1/report"]:
            page.goto(f"{address}/{path}")
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], path
            too_small = page.locator("a[href]:not(svg a), button, input, select").evaluate_all(
                """all => all.map(one => one.closest("label") ?? one).filter(one => {
                    const {width, height} = one.getBoundingClientRect();
                    return width && Math.min(width, height) < 44;
                }).map(one => one.outerHTML)"""
            )
            assert not too_small, path
    assert sheets(page) == [1, 1]
    # With every cause that there can be, and more and more corrections.
    tally = {"gaps": dict.fromkeys(FrameFault, 1000), "unreadable": ["a"], "withdrawn": 1000}
    rewrite(
        store,
        "UPDATE slides SET tally = json_patch(tally, ?), unfamiliar_reason = ? WHERE id = 1",
        (json.dumps(tally), Oddity.UNUSUAL_CELLS),
    )
    reviewer = store.people.add("W" * MAX_NAME_LENGTH, PASSWORD, PIN).name
    with closing(Station()) as station:
        for number in range(4):
            grounds = Grounds("W" * MAX_REASON_LENGTH, reviewer, PIN)
            station.correcting.rename(1, str(number).ljust(100, "W"), grounds)
            page.reload()
            assert sheets(page) == [1, 1], number
    expect(page.locator("article")).to_contain_text("1 earlier one is in the exported report")


def test_the_server_tells_systemd_that_it_answers_and_refuses_a_taken_port(
    serve, edge_screen, data_folder
):
    # A socket's path must be short, which pytest's folders are not.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(PATIENCE_MS / 1000)
        _, address = serve(NOTIFY_SOCKET=f"{folder}/notify")
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    port = int(address.rpartition(":")[2])
    taken = edge_screen("serve", "--port", port)
    assert (taken.status, "another --port" in taken.err) == (2, True)
    assert answers("127.0.0.1", port)
    with open_store(data_folder) as db:
        sql(db, "PRAGMA user_version = 99")
    assert not answers("127.0.0.1", port)
