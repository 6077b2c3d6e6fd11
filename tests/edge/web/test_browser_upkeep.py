"""From an empty store to a signed, backed-up, archived and recalled slide, with only `serve`."""

from playwright.sync_api import expect

from tests.support.browser import sign_as, tap
from tests.support.pages import PASSWORD, PIN, REVIEWER


def agree_to(page, action):
    page.fill("[name=by_password]", PASSWORD)
    with page.expect_navigation():
        page.get_by_role("button", name=action, exact=True).tap()


def set_up(page):
    tap(page, "Set it up")
    tap(page, "Name the laboratory")
    page.fill("[name=name]", "Laboratoire <b>Central</b>")
    tap(page, "Save")
    tap(page, "Add the administrator")
    page.fill("[name=name]", REVIEWER)
    for field, secret in (("password", PASSWORD), ("pin", PIN)):
        page.fill(f"[name={field}]", secret)
        page.fill(f"[name={field}_again]", secret)
    tap(page, "Add")
    tap(page, "Make or enter the key")
    page.get_by_label("Make a new key").check()
    agree_to(page, "Next")
    key = page.locator(".written-key").inner_text()
    page.reload()
    tap(page, "I have written it down")
    page.fill("[name=key]", " ".join(key.lower().split()))
    tap(page, "Confirm")
    expect(page.get_by_text("Your sheet is right")).to_be_visible()


def test_a_clinic_needs_no_terminal(no_key, serve, new_page, media, new_stick):
    backups, archives = new_stick(name="BACKUP"), new_stick(name="ARCHIVE")
    page, (_, address) = new_page(), serve("--simulate", "--drives", str(media))
    page.goto(address)
    set_up(page)
    tap(page, "Calibrate the microscope")
    expect(page.get_by_text("0.25 µm per pixel")).to_be_visible()  # The simulator comes calibrated.
    tap(page, "Back")
    page.fill("[name=slide]", "S1")
    tap(page, "Start")
    expect(page.locator(".last .found").first).to_be_attached()
    tap(page, "Finish")
    tap(page, "Yes, finish")
    tap(page, "Sign")
    sign_as(page, "LSIL")
    expect(page.get_by_text("Laboratoire <b>Central</b>").first).to_be_visible()

    tap(page, "Upkeep")
    expect(page.get_by_text("checks passed")).to_be_visible()
    tap(page, "Back up on BACKUP")
    expect(page.get_by_text("1 slide was added or changed")).to_be_visible()
    tap(page, "Archive on ARCHIVE")
    agree_to(page, "Archive")
    expect(page.get_by_text("1 slide was archived")).to_be_visible()
    for stick in (backups, archives):
        stick.pull_out()

    page.goto(f"{address}/?q=S1")
    page.get_by_role("link", name="S1").tap()
    expect(page.get_by_text("Plug in archive")).to_be_visible()
    archives.plug_in()
    expect(page).to_have_url(f"{address}/slides/1")
    tap(page, "Fields")
    page.wait_for_function(
        "() => document.images.length && [...document.images].every((i) => i.naturalWidth)"
    )
    tap(page, "Upkeep")
    tap(page, "Check for damage")
    expect(page.get_by_text("1 slide was checked. All is intact.")).to_be_visible()
