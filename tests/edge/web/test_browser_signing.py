"""The form for signing under a tired person's hands, and the report as it is printed."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from edge.rules.bethesda import Result
from edge.transfer.summary import summary_of
from tests.support.browser import PHONE, TOUCH_SCREEN, settle, tap
from tests.support.pages import PASSWORD, PIN, REVIEWER, as_whole_smear
from tests.support.stores import sql

on_both_screens = pytest.mark.parametrize("viewport", [TOUCH_SCREEN, PHONE], ids=["rig", "phone"])


def fill_in(page, result):
    page.get_by_label("Satisfactory for evaluation").check()
    page.check(f"[name=result][value={result}]")
    page.get_by_text("Organisms, reactive").tap()
    page.get_by_label("Trichomonas").check()
    page.fill("[name=note]", "Recommend colposcopy")


def expect_as_filled_in(page, result):
    for chosen in (f"[name=result][value={result}]", "[value=trichomonas]", "[value=satisfactory]"):
        expect(page.locator(chosen)).to_be_checked()
    expect(page.locator("[name=note]")).to_have_value("Recommend colposcopy")
    expect(page.locator("[name=pin]")).to_have_value("")


def submit(page):
    page.wait_for_selector("[name=pin]")
    page.wait_for_load_state()
    page.fill("[name=pin]", PIN)
    page.keyboard.press("Enter")


def said(store):
    final = summary_of(store, 1).standing.final
    return final and (final.statement.result, final.statement.note, *final.statement.findings)


@on_both_screens
def test_the_form_survives_a_refusal_and_a_trip_to_the_cell_and_an_amendment_starts_from_it(
    store, serve, new_page, viewport
):
    store.reviews.mark(store.frames.ranking(1)[0], "HSIL", None)
    (page := new_page(viewport)).goto(f"{serve()[1]}/slides/1/sign")
    fill_in(page, "LSIL")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("Nothing was signed")
    expect_as_filled_in(page, "LSIL")
    page.locator(".graver .tile").tap()
    settle(page)
    page.go_back()
    expect_as_filled_in(page, "LSIL")
    page.go_forward()
    settle(page)
    page.locator(".labels [value=LSIL]").tap()
    expect(page.locator("#draft")).to_contain_text("has not been signed")
    expect_as_filled_in(page, "LSIL")
    submit(page)
    expect(page.locator(".result.stands")).to_contain_text("Trichomonas")

    tap(page, "Amend")
    expect_as_filled_in(page, "LSIL")
    expect(page.locator("#draft")).to_be_hidden()
    page.check("[name=result][value=HSIL]")
    expect(page.get_by_text("were written for LSIL")).to_be_visible()
    page.fill("[name=amendment_reason]", "Read again")
    submit(page)
    expect(page.locator("article h2")).to_contain_text("AMENDED")
    assert said(store) == ("HSIL", "Recommend colposcopy", "trichomonas")


def test_a_form_does_not_carry_one_reviewers_word_into_anothers_signature(
    store, serve, new_page, sign
):
    store.people.add("Second", PASSWORD, PIN)
    (page := new_page()).goto(f"{serve()[1]}/slides/1/sign")
    fill_in(page, "NILM")
    (glass := page.get_by_label("I read the glass")).check()
    page.select_option("[name=reviewer]", "Second")
    expect(glass).to_be_checked()
    sign(store, 1, Result.HSIL, glass_read=True, recommendation="Colposcopy")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("changed while")
    page.reload()
    expect(page.locator("[name=result][value=HSIL]")).to_be_checked()
    expect(page.locator("[name=recommendation]")).to_have_value("Colposcopy")
    expect(glass).to_be_checked()
    page.select_option("[name=reviewer]", "Second")
    expect(glass).not_to_be_checked()


@on_both_screens
def test_the_form_survives_a_stopped_server_and_an_expired_login(store, serve, new_page, viewport):
    server, address = serve()
    page = new_page(viewport)
    page.context.set_extra_http_headers({"X-Forwarded-For": "10.0.0.2"})  # So it must log in.

    def log_in():
        page.fill("[name=name]", REVIEWER)
        page.fill("[name=password]", PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{address}/slides/1/sign")

    page.goto(f"{address}/slides/1/sign")
    log_in()
    fill_in(page, "HSIL")
    server.kill()
    server.wait()
    submit(page)
    expect(page.locator("#not-sent")).to_contain_text(
        "Nothing was signed. The rig is not answering"
    )
    expect_as_filled_in(page, "HSIL")
    sql(store, "DELETE FROM logins")
    serve(f"--port={address.rpartition(':')[2]}")
    submit(page)
    expect(page.locator("#not-sent")).to_contain_text("Nothing was signed. Log in again")
    tap(page, "Log in")
    log_in()
    expect_as_filled_in(page, "HSIL")
    assert said(store) is None
    submit(page)
    expect(page.locator(".result.stands")).to_be_visible()
    assert said(store) == ("HSIL", "Recommend colposcopy", "trichomonas")


@on_both_screens
def test_opening_the_gallery_is_not_enough_for_nilm_but_going_through_it_is(
    store, serve, new_page, viewport
):
    as_whole_smear(store, 1)
    (page := new_page(viewport)).goto(f"{serve()[1]}/slides/1")
    tap(page, "Sign")
    fill_in(page, "NILM")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("the top cells")
    tap(page, "See the top cells")
    page.wait_for_url("**/slides/1")
    with page.expect_response("**/shown"):
        for row in page.locator(".tile").all():
            row.evaluate("""async tile => {
                tile.scrollIntoView({block: "center"});
                await tile.querySelector("img").decode();
                for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
            }""")
    tap(page, "On to signing")
    submit(page)
    expect(page.locator(".result.stands")).to_contain_text("The glass slide was not read")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext, of poppler-utils")
def test_the_printed_report_is_the_clinicians_and_leads_with_the_gravest_cell(
    store, serve, new_page, sign
):
    store.laboratory.rename("District laboratory")
    ranking = store.frames.ranking(1)
    for cell in ranking[:14]:
        store.reviews.mark(cell, "LSIL", None)
    sign(store, 1, Result.LSIL)
    store.reviews.mark(ranking[-1], "HSIL", None)
    sign(store, 1, Result.HSIL, amendment_reason="One more cell", recommendation="Colposcopy")
    (page := new_page()).goto(f"{serve()[1]}/slides/1/report")
    read = ["pdftotext", "-layout", "-", "-"]
    text = subprocess.run(read, input=page.pdf(), capture_output=True, check=True).stdout.decode()
    assert text.count("\f") == 1
    in_order = (
        r"^\s*District laboratory AMENDED cervical cytology report: S1 .* supersedes LSIL \(.*"
        r" HSIL High-grade .* Adequacy Satisfactory .* Recommendation Colposcopy .*"
        r" HSIL( LSIL){11} .* Not shown: 3 × LSIL\. .* mm² examined"
    )
    assert re.search(in_order, " ".join(text.split())), text
    assert not re.search("Worklist|Too few cells|Priority|Print", text)
