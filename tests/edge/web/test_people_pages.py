"""Adding and changing people: all that is typed is stored, or none of it."""

import html
import re

import pytest

from edge.base.errors import CallError
from edge.store.people import Change, Person
from tests.support.pages import PASSWORD, PIN, REVIEWER

NAME, NEW_PASSWORD, NEW_PIN = "100% <b>Technician", "another secret", "271828"
PAGE = "/people/change?name=100%25+%3Cb%3ETechnician"
A_PASSWORD = {"password": NEW_PASSWORD, "password_again": NEW_PASSWORD}
A_PIN = {"pin": NEW_PIN, "pin_again": NEW_PIN}
BY_ADMINISTRATOR, BY_THEMSELVES = ({"by": by, "by_password": PASSWORD} for by in (REVIEWER, NAME))


@pytest.fixture(autouse=True)
def technician(store):
    return store.people.add(NAME, PASSWORD)


def link(answer, text):
    return html.unescape(re.search(rf'href="([^"]*)">{text}<', answer.text)[1])


def said(answer):
    assert "<b>Technician" not in answer.text
    return html.unescape(answer.text)


def test_enable_stores_the_password_and_pin_typed_with_it(store, visitor):
    store.people.set_active(NAME, False)
    answer = visitor.post(PAGE, True, active="yes", **A_PASSWORD, **A_PIN, **BY_ADMINISTRATOR)
    assert store.people.check_password(NAME, NEW_PASSWORD) == store.people.check_pin(NAME, NEW_PIN)
    for done in ("has a new password", "has a new PIN", "is enabled"):
        assert f"{NAME} {done}" in said(answer)


@pytest.mark.parametrize("button", [{"active": "no"}, {}], ids=["Disable", "Change"])
def test_a_new_password_for_someone_left_disabled_is_kept_and_says_so(store, visitor, button):
    store.people.set_active(NAME, bool(button))
    answer = visitor.post(PAGE, True, **button, **A_PASSWORD, **BY_ADMINISTRATOR)
    assert f"{NAME} is disabled" in said(answer)
    store.people.set_active(NAME, True)
    assert store.people.check_password(NAME, NEW_PASSWORD).active


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"pin_again": NEW_PIN}, "PIN was not typed the same twice"),
        ({"pin": "12", "pin_again": "12"}, "A PIN is 6 to 12 digits"),
        ({"reviewer": "yes"}, "needs a PIN"),
        ({"had": "reviewer", **A_PIN}, "Only a reviewer has a PIN"),
    ],
)
def test_one_wrong_part_stops_the_whole_change(store, visitor, technician, fields, why):
    form = {"active": "no", "administrator": "yes", **A_PASSWORD, **BY_ADMINISTRATOR, **fields}
    answer = visitor.post(PAGE, **form)
    assert (answer.status_code, why in answer.text) == (400, True)
    assert NEW_PASSWORD not in answer.text
    assert store.people.check_password(NAME, PASSWORD) == technician


def test_an_untouched_form_does_not_claim_a_change(visitor):
    answer = visitor.post(PAGE, **BY_ADMINISTRATOR)
    assert (answer.status_code, "Nothing was changed" in answer.text) == (400, True)


@pytest.mark.parametrize(
    "fields", [{"administrator": "yes"}, {"reviewer": "yes", **A_PIN}, {"active": "no"}]
)
def test_nobody_changes_their_own_rights(store, visitor, technician, fields):
    answer = visitor.post(PAGE, **fields, **A_PASSWORD, **BY_THEMSELVES)
    assert "Only an administrator" in answer.text
    assert store.people.check_password(NAME, PASSWORD) == technician


@pytest.mark.parametrize("fields", [{"had": "administrator"}, {"active": "no"}])
def test_the_last_active_administrator_stays_one(store, visitor, fields):
    store.people.change(NAME, Change(administrator=True, active=False))
    page = f"/people/change?name={REVIEWER}"
    answer = visitor.post(page, **fields, **A_PASSWORD, **BY_ADMINISTRATOR)
    assert "last administrator" in answer.text
    assert store.people.check_password(REVIEWER, PASSWORD).administrator
    store.people.set_active(NAME, True)
    assert visitor.post(page, **fields, **BY_ADMINISTRATOR).status_code == 303


def test_a_former_reviewer_cannot_sign_and_what_they_signed_stands(store, visitor, sign):
    sign(store, 2)
    version = visitor.version(1)
    store.people.change(NAME, Change(pin=PIN))
    visitor.post(f"/people/change?name={REVIEWER}", had="reviewer", **BY_ADMINISTRATOR)
    assert "PIN is wrong" in visitor.sign(1, version=version).text
    assert REVIEWER in said(visitor.get("/slides/2/report"))


def test_a_form_left_open_does_not_undo_a_later_change_of_role(store, visitor):
    store.people.change(NAME, Change(pin=PIN))
    as_shown_earlier = {"had": "administrator", "administrator": "yes"}
    visitor.post(PAGE, **as_shown_earlier, **A_PASSWORD, **BY_ADMINISTRATOR)
    assert store.people.check_password(NAME, NEW_PASSWORD) == Person(NAME, True, False, True)


def test_changing_ones_own_password_keeps_only_this_login(visit):
    here, there = visit(host="0.0.0.0"), visit(host="0.0.0.0")
    for browser in (here, there):
        browser.log_in(NAME)
    here.post(PAGE, **A_PASSWORD, **BY_THEMSELVES)
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 303)


@pytest.mark.parametrize("page", ["/slides/1/sign", "/slides/2/correct/void"])
def test_add_a_reviewer_adds_nobody_without_a_pin(store, visitor, sign, page):
    sign(store, 2)
    store.people.change(REVIEWER, Change(reviewer=False))
    form = link(visitor.get(page), "Add a reviewer")
    assert link(visitor.get(form), "Cancel") == page
    filled = {"name": "Cytologist", **A_PASSWORD, **BY_ADMINISTRATOR}
    assert "needs a PIN" in visitor.post(form, **filled).text
    assert len(store.people.everyone()) == 2
    assert visitor.post(form, **filled, **A_PIN).location == page


def test_a_person_added_without_a_pin_is_said_to_be_unable_to_sign(visitor):
    answer = visitor.post("/people/new", True, name="Second", **A_PASSWORD, **BY_ADMINISTRATOR)
    assert (answer.request.path, "cannot sign" in answer.text) == ("/people", True)


def test_whoever_comes_second_to_the_first_account_is_told(store, visitor):
    answer = visitor.post("/people/first", True, name="Second", **A_PASSWORD)
    assert "Nobody was added" in answer.text
    assert answer.request.path == "/people/new"
    with pytest.raises(CallError, match="made already"):
        store.people.add_first("Second", PASSWORD)
    assert len(store.people.everyone()) == 2


@pytest.mark.parametrize("wanted", ["//example.org", "javascript:alert(1)"])
def test_cancel_leads_only_to_our_own_pages(visitor, wanted):
    assert link(visitor.get(f"/people/new?next={wanted}"), "Cancel") == "/people"


def test_the_login_page_helps_with_a_forgotten_password_and_names_nobody(visit):
    stranger = visit(host="0.0.0.0")
    for answer in (stranger.get("/login"), stranger.log_in("Someone", "a wrong password")):
        assert "Forgotten your password?" in answer.text
        assert REVIEWER not in said(answer)
