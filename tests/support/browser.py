"""Steps that a person takes in a browser."""

from contextlib import nullcontext

from playwright.sync_api import expect

from tests.support.pages import AWKWARD, PASSWORD, PIN, REVIEWER

PATIENCE_MS = 120_000
TOUCH_SCREEN, PHONE = {"width": 800, "height": 480}, {"width": 360, "height": 700}


def tap(page, name):
    named = {"name": name, "exact": True}
    control = page.get_by_role("button", **named).or_(page.get_by_role("link", **named)).first
    # A tap returns before the page that it opens is even asked for, let alone has run its scripts.
    leaves = control.evaluate("control => control.matches('a[href]:not([download])')")
    with page.expect_navigation() if leaves else nullcontext():
        control.tap()
    page.wait_for_load_state()


def settle(page):
    """Until a cell or field has been in view for long enough to be marked."""
    expect(page.locator(".viewer.settled")).to_be_visible()


def download(page, address, title):
    page.goto(f"{address}/transfer")
    page.get_by_label(title).check()
    with page.expect_download() as started:
        tap(page, "Download")
    return started.value.path()


def add_reviewer(page):
    tap(page, "Add a reviewer")
    page.fill("[name=name]", REVIEWER)
    for field, secret in (("password", PASSWORD), ("pin", PIN)):
        page.fill(f"[name={field}]", secret)
        page.fill(f"[name={field}_again]", secret)
    tap(page, "Add")


def sign_as(page, result):
    page.get_by_label("Satisfactory for evaluation").check()
    page.wait_for_load_state()
    page.check(f"[name=result][value={result}]")
    page.fill("[name=note]", " ".join(AWKWARD))
    for digit in PIN:
        page.tap(f"[data-digit='{digit}']")
    page.get_by_role("button", name="Sign for").tap()
    expect(page.locator(".result.stands")).to_contain_text(result)
