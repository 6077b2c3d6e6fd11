"""Accounts in a real browser, by touch and by keyboard, on the rig's screen and on a phone."""

import pytest
from playwright.sync_api import expect

from edge.store.people import Change, Person
from tests.support.browser import PHONE, TOUCH_SCREEN, tap
from tests.support.pages import PASSWORD, PIN, REVIEWER

NAME, NEW_PASSWORD, NEW_PIN = "Technician", "another secret", "271828"
on_both = pytest.mark.parametrize("screen", [TOUCH_SCREEN, PHONE], ids=["rig", "phone"])


@pytest.fixture(autouse=True)
def technician(store):
    store.people.add(NAME, PASSWORD)


def open_person(page, address, name=NAME):
    page.goto(f"{address}/people")
    page.locator(".rows a", has=page.locator(".name", has_text=name)).tap()
    expect(page.locator("h1")).to_have_text(name)


def type_twice(page, **secrets):
    for field, secret in secrets.items():
        page.fill(f"[name={field}]", secret)
        page.fill(f"[name={field}_again]", secret)


def agree(page, button, password=PASSWORD):
    page.fill("[name=by]", REVIEWER)
    page.fill("[name=by_password]", password)
    tap(page, button)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@on_both
def test_enable_keeps_new_secrets_even_after_a_slip(store, serve, new_page, screen):
    store.people.set_active(NAME, False)
    page = new_page(screen)
    open_person(page, serve()[1])
    expect(page.locator("[name=by]")).to_have_value(REVIEWER)
    type_twice(page, password=NEW_PASSWORD, pin=NEW_PIN)
    agree(page, "Enable", "a typing slip")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert fits(page)
    agree(page, "Enable")
    expect(page.locator("[name=password]")).to_be_focused()
    assert not store.people.find(NAME).active
    type_twice(page, password=NEW_PASSWORD, pin=NEW_PIN)
    agree(page, "Enable")
    expect(page.get_by_role("status")).to_contain_text("is enabled")
    assert store.people.check_password(NAME, NEW_PASSWORD) == store.people.check_pin(NAME, NEW_PIN)


def test_the_enter_key_does_not_enable_anyone(store, serve, new_page):
    store.people.change(NAME, Change(administrator=True, active=False))
    page = new_page()
    open_person(page, serve()[1])
    page.tap("[name=administrator]")
    page.fill("[name=by_password]", PASSWORD)
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("is disabled")
    assert store.people.find(NAME) == Person(NAME, False, False, False)


@on_both
def test_add_a_reviewer_needs_a_pin_and_a_double_tap_adds_one(store, serve, new_page, screen):
    store.people.change(REVIEWER, Change(reviewer=False))
    page = new_page(screen)
    page.goto(signing := f"{serve()[1]}/slides/1/sign")
    tap(page, "Add a reviewer")
    tap(page, "Cancel")
    expect(page).to_have_url(signing)
    tap(page, "Add a reviewer")
    page.fill("[name=name]", "Cytologist")
    type_twice(page, password=NEW_PASSWORD)
    agree(page, "Add")
    expect(page.locator("[name=pin]")).to_be_focused()
    assert fits(page)
    type_twice(page, pin=NEW_PIN)
    page.get_by_role("button", name="Add", exact=True).dblclick()
    expect(page.get_by_role("status")).to_have_text("Added Cytologist.")
    page.reload()
    expect(page.locator("[name=reviewer] option")).to_have_text(["Cytologist"])


def test_add_a_reviewer_can_give_a_pin_to_someone_who_has_an_account(store, serve, new_page):
    store.people.change(REVIEWER, Change(reviewer=False))
    page = new_page()
    page.goto(f"{serve()[1]}/slides/1/sign")
    tap(page, "Add a reviewer")
    tap(page, NAME)
    agree(page, "Change")
    expect(page.get_by_role("alert")).to_contain_text("needs a PIN")
    type_twice(page, pin=NEW_PIN)
    agree(page, "Change")
    expect(page.locator("[name=reviewer] option")).to_have_text([NAME])


@on_both
def test_roles_change_by_touch_and_back_by_keyboard(store, serve, new_page, screen):
    page, second, address = new_page(screen), new_page(screen), serve()[1]
    open_person(second, address)
    open_person(page, address)
    page.tap("[name=reviewer]")
    page.tap("[name=administrator]")
    type_twice(page, pin=PIN)
    agree(page, "Change")
    expect(page.get_by_role("status")).to_contain_text("is an administrator")
    type_twice(second, password=NEW_PASSWORD)
    agree(second, "Change")
    expect(second.get_by_role("status")).to_have_text(f"{NAME} has a new password.")
    assert store.people.find(NAME) == Person(NAME, True, True, True)

    open_person(page, address)
    page.focus("[name=pin_again]")
    press(page, "Tab", "Space", "Tab", "Space", "Tab", "Tab")
    page.keyboard.type(f"{NEW_PASSWORD}\n")
    expect(page.get_by_role("status")).to_contain_text("is not an administrator")
    assert store.people.find(NAME) == Person(NAME, False, False, True)

    open_person(page, address, REVIEWER)
    page.tap("[name=administrator]")
    agree(page, "Change")
    expect(page.get_by_role("alert")).to_contain_text("last administrator")
    tap(page, "Cancel")
    expect(page.locator(".chip", has_text="Administrator")).to_have_count(1)


@on_both
def test_a_forgotten_password_is_replaced_as_the_login_page_says(serve, new_page, screen):
    page, address = new_page(screen), serve("--allow-host=bench.example")[1]
    page.goto(address)
    expect(page.locator("[name=name]")).to_be_focused()
    page.keyboard.type(NAME)
    press(page, "Tab")
    for attempt in range(6):
        expect(page.locator("[name=password]")).to_be_focused()
        with page.expect_navigation():
            page.keyboard.type(f"a wrong guess {attempt}\n")
    expect(page.get_by_role("alert")).to_contain_text("try again in 1 minute")
    expect(page.get_by_text("An administrator can give you")).to_be_in_viewport(ratio=1)

    page.fill("[name=name]", REVIEWER)
    page.fill("[name=password]", PASSWORD)
    tap(page, "Log in")
    expect(page.get_by_role("link", name="People")).to_be_visible()
    open_person(page, address)
    type_twice(page, password=NEW_PASSWORD)
    agree(page, "Change")
    tap(page, f"Log out {REVIEWER}")
    page.fill("[name=name]", NAME)
    page.fill("[name=password]", NEW_PASSWORD)
    press(page, "Enter")
    expect(page).to_have_url(f"{address}/")
