"""Each mistake is put right on the rig's touch screen, and is still right after a power cut."""

import csv
import re

import pytest
from playwright.sync_api import expect

from edge.rules import wording
from tests.support.browser import download, sign_as, tap
from tests.support.mistakes import add_frames, blurred
from tests.support.pages import PIN, REVIEWER


@pytest.fixture
def rig(store, serve, new_page):
    class Rig:
        def __init__(self):
            self.server, self.address = serve()
            self.page = new_page()

        def open(self, path):
            self.page.goto(self.address + path)
            return self.page

        def rows_after_a_restart(self):
            """The spreadsheet's, by ID."""
            self.server.kill()
            self.server, self.address = serve()
            table = download(self.page, self.address, "Spreadsheet").read_text("utf-8-sig")
            return {row["slide"]: row for row in csv.DictReader(table.splitlines())}

    return Rig()


def choose(page, title):
    """From the slide's Correct tab."""
    tap(page, "Correct")
    page.get_by_role("link", name=title).tap()
    page.wait_for_url("**/correct/*")


def give_pin(page):
    for digit in PIN:
        page.tap(f"[data-digit='{digit}']")


def told(page, role, words):
    message = page.get_by_role(role)
    expect(message).to_contain_text(words)
    expect(message).to_be_in_viewport()
    page.wait_for_load_state()


def test_a_wrong_id_and_specimen_type_are_corrected_after_signing(rig, new_page):
    sign_as(page := rig.open("/slides/1/sign"), "HSIL")
    (stale := new_page()).goto(f"{rig.address}/slides/1/correct/void")
    choose(page, "Change the ID")
    page.keyboard.type("OPEN")  # As a barcode reader does, wherever the focus is.
    page.get_by_label("Reason").fill("The label was misread")
    give_pin(page)
    tap(page, "Change the ID")
    told(page, "alert", "open is already stored")
    page.get_by_label("The right ID").fill("S2")
    give_pin(page)
    page.get_by_role("button", name="Change the ID").dblclick()
    told(page, "status", "ID changed from S1 to S2")
    page.reload()
    expect(page.locator(".history li")).to_have_count(1)

    stale.get_by_label("Reason").fill("It has the wrong ID")
    give_pin(stale)
    tap(stale, "Void the slide")
    told(stale, "alert", "just been corrected: ID changed from S1 to S2")

    choose(page, "Change the specimen type")
    page.get_by_label("Reason").fill("It came in a vial")
    give_pin(page)
    tap(page, "Change the specimen type")
    expect(page.locator(".chips")).to_contain_text("Changed since signing")
    tap(page, "Amend")
    page.get_by_label("Reason for the amendment").fill("Specimen type corrected")
    page.get_by_label("Satisfactory for evaluation").check()
    page.check("[name=result][value=HSIL]")
    give_pin(page)
    tap(page, "Sign for S2")
    told(page, "status", "Signed.")

    rows = rig.rows_after_a_restart()
    assert "S1" not in rows
    assert [rows["S2"][key] for key in ("specimen", "state", "result")] == [
        "liquid-based", "amended", "HSIL"
    ]  # fmt: skip
    expect(rig.open("/slides/1/report").locator(".corrections p")).to_have_text(
        [
            re.compile(f"S1 to S2 .{REVIEWER}.*: The label was misread"),
            re.compile("Conventional smear to Liquid-based.*: It came in a vial"),
        ]
    )


def test_the_wrong_one_of_two_slides_is_voided_and_brought_back_under_a_new_id(rig, store):
    cells = store.slides.get(6).cell_count
    page = rig.open("/slides/6")
    expect(page.locator(".linked")).to_contain_text("very same pictures")
    choose(page, "Void the slide")
    page.get_by_label("Reason").fill("Scanned twice")
    tap(page, "Void the slide")
    expect(page.locator(".slide-heading")).to_contain_text(wording.VOID)
    choose(rig.open("/slides/2"), "Change the ID")
    page.get_by_label("The right ID").fill("open")
    page.get_by_label("Reason").fill("Its label")
    tap(page, "Change the ID")
    told(page, "status", "to open")
    assert len(rig.rows_after_a_restart()) == 5

    rig.open("/").get_by_role("link", name="Void 1").tap()
    page.get_by_role("link", name="open (void").tap()
    choose(page, "Bring it back")
    expect(page.get_by_text("Another slide now has the ID open")).to_be_visible()
    page.get_by_label("Its ID from now on").fill("second smear")
    page.get_by_label("Reason").fill("It was needed")
    tap(page, "Bring it back")
    told(page, "status", "Brought back as second smear")
    row = rig.rows_after_a_restart()["second smear"]
    assert (row["state"], int(row["cell_count"])) == ("unsigned", cells)


def test_a_gap_is_looked_at_and_another_patients_fields_are_withdrawn(rig, store, screener, smears):
    add_frames(store, screener, "open", {"ours": blurred(smears[1])})
    ours = store.slides.get(6)
    theirs = {f"theirs {n}": smears[2].pixels for n in range(30)}
    add_frames(store, screener, "open", theirs, finish=True)
    assert store.slides.get(6).cell_count > ours.cell_count

    rig.open("/").get_by_role("link", name="1 gap, not screened as it should be: 1 blurred").tap()
    page = rig.page
    page.get_by_role("link", name="Gap 1").tap()
    expect(page.get_by_text("Not screened: blurred")).to_be_in_viewport()
    expect(page.locator(".scale-bar")).to_contain_text("µm")
    page.keyboard.press("Escape")

    choose(page, "Withdraw or reinstate frames")
    page.locator(".tile", has_text="ours").tap()  # One too early.
    tap(page, "Go on ↓")
    page.get_by_label("And all after it").check()
    page.get_by_label("Reason").fill("The slides were swapped")
    tap(page, "Withdraw")
    told(page, "status", "31 frames withdrawn")
    tap(page, "Last")
    expect(page.locator(".tile.withdrawn")).to_have_count(8)
    page.get_by_label("Go to the frame").fill("2")
    page.keyboard.press("Enter")
    page.locator(".tile", has_text="ours").tap()
    page.get_by_label("Reason").fill("This one is hers")
    tap(page, "Reinstate")
    told(page, "status", "1 frame reinstated")

    row = rig.rows_after_a_restart()["open"]
    counts = ("cell_count", "flagged_count", "area_mm2", "gap_count", "withdrawn_count")
    assert [row[key] for key in counts] == [*(str(getattr(ours, k)) for k in counts[:-1]), "30"]
    expect(rig.open("/slides/6/fields").locator(".rank")).to_have_text(["Gap 1", "1"])
