"""Requests here are calls into the application. An address is only a value that it is handed."""

import re
import time

import pytest
from click.testing import CliRunner

from edge.base.errors import CallError
from edge.cli.main import main
from edge.store import attempts, people
from edge.store.attempts import TooManyAttemptsError
from tests.support.pages import PASSWORD, PIN, REVIEWER
from tests.support.stores import dump, open_store

ELSEWHERE = "192.0.2.7"
NEW = {"password": "another secret", "password_again": "another secret"}


BEFORE_LOGIN = ("language.choose", "first_run.show", "first_run.name")


def routes(visitor, method, but=()):
    for rule in visitor.client.application.url_map.iter_rules():
        if method in rule.methods and rule.endpoint not in ("static", *but):
            yield re.sub("<row:.*?>", "1", re.sub("<any.*?>", "finish", rule.rule))


@pytest.mark.parametrize(
    "how",
    [
        {"host": "0.0.0.0"},
        {"host": "0.0.0.0", "address": ELSEWHERE},
        {"address": ELSEWHERE},
        {"allowed_hosts": ("bench.example",)},
    ],
)
def test_beyond_loopback_nothing_is_served_without_a_login(store, visit, how):
    visitor = visit(**how)
    for path in routes(visitor, "GET", BEFORE_LOGIN):
        assert visitor.get(path, follow_redirects=True).request.path == "/login"
    for path in set(routes(visitor, "POST", BEFORE_LOGIN)) - {"/login"}:
        assert visitor.post(path, follow=True).request.path == "/login"
    assert visitor.log_in(password="wrong password").status_code == 400
    assert visitor.get("/").status_code == 303
    assert visitor.log_in(REVIEWER.upper(), path="/login?next=/slides/1").location == "/slides/1"
    assert "S1" in visitor.get("/").text


@pytest.mark.parametrize("endpoint", BEFORE_LOGIN)
@pytest.mark.parametrize("address", ["127.0.0.1", ELSEWHERE])
def test_before_a_login_anyone_chooses_a_language_and_only_the_rig_is_set_up(
    visit, endpoint, address
):
    visitor = visit(address, host="0.0.0.0")
    (app := visitor.client.application).add_url_rule("/probe", endpoint)
    app.view_functions[endpoint] = lambda: "reached"
    reached = visitor.get("/probe").text == "reached"
    assert reached == (endpoint == "language.choose" or address != ELSEWHERE)


def test_loopback_needs_no_login_unless_a_proxy_speaks_for_another(visitor):
    assert visitor.get("/").status_code == 200
    assert visitor.get("/", headers={"X-Forwarded-For": ELSEWHERE}).status_code == 303


def test_there_is_no_default_account_and_the_first_is_made_at_the_rig(visit, data_folder):
    stranger, at_the_rig = visit(ELSEWHERE, host="0.0.0.0"), visit(host="0.0.0.0")
    assert stranger.post("/people/first", name="Stranger", **NEW).location == "/login"
    with open_store(data_folder) as db:
        assert db.people.everyone() == []
        at_the_rig.post("/people/first", name="First", **NEW)
        at_the_rig.post("/people/first", name="Second", **NEW)
        assert db.people.everyone() == [people.Person("First", False, True, True)]


@pytest.mark.parametrize("ending", ["logout", "disable", "password", "time"])
def test_a_login_ends_for_copies_of_its_cookie_too(store, visit, monkeypatch, ending):
    store.people.add("Technician", PASSWORD)
    visitor, restarted = visit(host="0.0.0.0"), visit(host="0.0.0.0")
    visitor.log_in("Technician")
    name = visitor.client.application.config["SESSION_COOKIE_NAME"]
    cookie = visitor.client.get_cookie(name)
    assert (cookie.http_only, cookie.same_site) == (True, "Strict")
    restarted.client.set_cookie(name, cookie.value)
    assert restarted.get("/").status_code == 200
    later = time.time() + people.LOGIN_LASTS_S
    {
        "logout": lambda: visitor.post("/logout"),
        "disable": lambda: store.people.set_active("Technician", False),
        "password": lambda: store.people.change_secrets("Technician", "another secret"),
        "time": lambda: monkeypatch.setattr(time, "time", lambda: later),
    }[ending]()
    assert restarted.get("/").status_code == 303


@pytest.mark.parametrize(
    "wanted", ["//example.org", "https://example.org", "/%5Cexample.org", "/%0A"]
)
def test_a_login_leads_only_to_our_own_pages(visitor, wanted):
    assert visitor.log_in(path=f"/login?next={wanted}").location == "/"


def test_guesses_at_a_password_are_limited_across_restarts(store, visit):
    guesser = visit(ELSEWHERE)
    statuses = [guesser.log_in(password=f"guess {n}").status_code for n in range(6)]
    assert statuses == [400] * 5 + [429]
    assert visit(ELSEWHERE).log_in().status_code == 429


def test_one_address_cannot_try_every_name(store, monkeypatch):
    monkeypatch.setattr(attempts, "FREE_FAILURES_OF_AN_ADDRESS", 2)
    for name in "ab":
        with pytest.raises(CallError, match="wrong"):
            store.people.check_password(name, PASSWORD, ELSEWHERE)
    with pytest.raises(TooManyAttemptsError):
        store.people.check_password("c", PASSWORD, ELSEWHERE)
    assert store.people.check_password(REVIEWER, PASSWORD, "127.0.0.1").name == REVIEWER


@pytest.mark.parametrize("jump_s", [0, -1e9])
def test_a_locked_pin_opens_after_the_wait_even_if_the_clock_fell_back(store, monkeypatch, jump_s):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for _ in range(5):
        with pytest.raises(CallError, match="PIN is wrong"):
            store.people.check_pin(REVIEWER, "000000")
    now += jump_s
    with pytest.raises(TooManyAttemptsError, match="1 minute"):
        store.people.check_pin(REVIEWER, PIN)
    now += 61
    assert store.people.check_pin(REVIEWER, PIN).reviewer


def test_every_post_needs_the_token_and_our_own_origin(visitor):
    token = visitor.token()
    for path in routes(visitor, "POST"):
        for data, origin in [({}, None), ({"csrf": "é"}, None), ({"csrf": token}, "http://x.test")]:
            headers = {"Origin": origin} if origin else {}
            assert visitor.client.post(path, data=data, headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("host", "header", "known"),
    [
        ("127.0.0.1", "localhost:8080", True),
        ("127.0.0.1", "[::1]:8080", True),
        ("127.0.0.1", "rebound.example", False),
        ("127.0.0.1", "127.0.0.1.rebound.example", False),
        ("127.0.0.1", "rebound.example@127.0.0.1", False),
        ("127.0.0.1", ELSEWHERE, False),
        ("0.0.0.0", f"{ELSEWHERE}:8080", True),
        ("0.0.0.0", "rebound.example", False),
    ],
)
def test_foreign_host_headers_are_refused(visit, host, header, known):
    answer = visit(host=host).get("/login", environ_overrides={"HTTP_HOST": header})
    assert answer.status_code == (200 if known else 400)


def test_only_an_administrator_adds_people_or_makes_a_reviewer(store, visitor):
    store.people.add("Technician", PASSWORD)
    own, admin = ({"by": name, "by_password": PASSWORD} for name in ("Technician", REVIEWER))
    pin, change = {"pin": "271828", "pin_again": "271828"}, "/people/change?name=Technician"
    assert visitor.post("/people/new", name="Friend", **NEW, **own).status_code == 400
    assert visitor.post(change, **pin, **own).status_code == 400
    assert visitor.post(f"/people/change?name={REVIEWER}", **pin, **own).status_code == 400
    assert visitor.post(change, **pin, **admin).status_code == 303
    assert store.people.check_pin("Technician", "271828").reviewer
    assert visitor.post(change, **NEW, **own).status_code == 303
    assert visitor.post("/people/new", name="Friend", **NEW, **admin).status_code == 303
    assert visitor.post(change, active="no", **admin).status_code == 303
    with pytest.raises(CallError, match="PIN is wrong"):
        store.people.check_pin("Technician", "271828")
    with pytest.raises(CallError, match="last administrator"):
        store.people.set_active(REVIEWER, False)
    assert store.people.find(REVIEWER).active


@pytest.mark.parametrize(
    ("name", "password", "pin"),
    [(" ", PASSWORD, ""), ("a\x1b", PASSWORD, ""), ("A", "short", ""), ("A", PASSWORD, "1234")],
)
def test_weak_or_malformed_accounts_are_refused(store, name, password, pin):
    with pytest.raises(CallError):
        store.people.add(name, password, pin)
    assert len(store.people.everyone()) == 1


def test_the_command_line_makes_an_account_and_keeps_only_hashes(data_folder, edge_screen):
    typed = f"{PASSWORD}\n{PASSWORD}\n{PIN}\n{PIN}\n"
    added = CliRunner().invoke(main, ["user", "add", "Zoë 李", "--reviewer"], input=typed)
    assert added.exit_code == 0
    assert "Zoë 李" in edge_screen("user", "list").out
    with open_store(data_folder) as db:
        assert db.people.check_pin("Zoe\u0308 李", PIN).administrator
    everything = "".join(dump(data_folder))
    assert PASSWORD not in everything
    assert f"'{PIN}'" not in everything
    assert everything.count("'scrypt:32768:") == 2
