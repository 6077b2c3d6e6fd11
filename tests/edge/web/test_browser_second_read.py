from playwright.sync_api import expect

from edge.rules.signoff import State
from edge.transfer.summary import summary_of
from tests.support.browser import settle, tap
from tests.support.pages import PASSWORD, PIN, REVIEWER
from tests.support.quality import SECOND, SECOND_PIN, reading_in


def give_pin(page, name, pin):
    page.select_option("[name=reviewer]", name)
    for digit in pin:
        page.tap(f"[data-digit='{digit}']")


def test_two_reviewers_share_one_screen_from_signature_to_settlement(store, serve, new_page):
    store.people.add(SECOND, PASSWORD, SECOND_PIN)
    reading_in(store).choose_percent(100)
    (page := new_page()).goto(f"{serve()[1]}/slides/1/sign")
    page.get_by_label("Satisfactory for evaluation").check()
    page.check("[name=result][value=NILM]")
    page.get_by_label("I read the glass").check()
    page.fill("[name=note]", "Only repair")
    give_pin(page, REVIEWER, PIN)
    tap(page, "Sign for S1")
    expect(page.locator(".result.stands")).to_contain_text("NILM")

    for name in ("To the worklist", "Second reads 1"):
        tap(page, name)
    page.get_by_text("S1", exact=True).tap()
    page.get_by_text("Begin the blind read").wait_for()
    page.wait_for_load_state()
    give_pin(page, SECOND, SECOND_PIN)
    tap(page, "Begin the blind read")
    page.locator(".tile").first.tap()
    settle(page)
    with page.expect_navigation():
        page.locator(".labels [value=HSIL]").tap()
    for name in ("\u2039 Cells", "Your reading"):
        tap(page, name)
    expect(page.locator("form.sign")).to_contain_text("1 × HSIL")
    expect(page.locator("form.sign :checked:not(option)")).to_have_count(0)
    expect(page.locator("[name=note]")).to_have_value("")
    page.get_by_label("Satisfactory for evaluation").check()
    page.check("[name=result][value=HSIL]")
    give_pin(page, SECOND, SECOND_PIN)
    tap(page, "Record my reading of S1")
    expect(page.locator(".reading")).to_have_text(["NILM", "HSIL"])

    tap(page, "Settle it")
    expect(page.locator(".reader .tile")).to_have_count(1)
    page.check("[name=result][value=HSIL]")
    page.get_by_label("How the disagreement was settled").fill("Seen together")
    give_pin(page, REVIEWER, PIN)
    tap(page, "Sign for S1")
    expect(page.locator("article .stands")).to_contain_text("HSIL")
    assert summary_of(store, 1).standing.state is State.AMENDED
