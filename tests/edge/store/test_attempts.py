"""Typos must not add up to a lock, and guesses must."""

import time
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from edge.base.errors import CallError, TooManyAttemptsError
from edge.cli.main import main
from edge.store import people
from tests.support.pages import PASSWORD, PIN, QUICK_HASH
from tests.support.stores import open_store, sql

SCREEN, TABLET = "127.0.0.1", "192.0.2.7"
STAFF = [f"Person {number}" for number in range(6)]
HOUR_S, DAY_S = 3600, 24 * 3600


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1.8e9)
    monkeypatch.setattr(time, "time", lambda: clock.now)
    return clock


@pytest.fixture
def db(data_folder, monkeypatch, clock):
    monkeypatch.setattr(people, "HASH_METHOD", QUICK_HASH)
    with open_store(data_folder) as db:
        for name in STAFF:
            db.people.add(name, PASSWORD, PIN)
        yield db


def mistype(db, name, address=SCREEN, times=1):
    for _ in range(times):
        with pytest.raises(CallError, match="is wrong"):
            db.people.check_password(name, "a typing slip", address)


def logs_in(db, name, address=SCREEN):
    with suppress(TooManyAttemptsError):
        return db.people.check_password(name, PASSWORD, address).name == name
    return False


def lock_the_screen(db):
    for name in STAFF[1:]:
        mistype(db, name, times=4)
    assert not logs_in(db, STAFF[0])


def test_typos_on_a_shared_screen_never_add_up(db, clock):
    for _ in range(20):
        for name in STAFF:
            mistype(db, f"{name}x")
            mistype(db, name, times=2)
            assert logs_in(db, name)
        clock.now += 4 * HOUR_S


@pytest.mark.parametrize("falls_back", [False, True], ids=["true clock", "clock reset nightly"])
def test_tries_that_nobody_put_right_are_forgotten_one_by_one(db, clock, falls_back):
    for _ in range(15):
        for name in STAFF[1:3]:
            mistype(db, name)
            clock.now += 10 * HOUR_S
            assert logs_in(db, STAFF[0])
        clock.now -= 20 * HOUR_S * falls_back


def test_a_right_password_never_makes_the_next_person_wait(db, clock):
    lock_the_screen(db)
    clock.now += 61
    assert [logs_in(db, STAFF[0]) for _ in range(3)] == [True] * 3


def test_logging_in_buys_no_guesses_at_other_people(db):
    for name in STAFF[1:]:
        assert logs_in(db, STAFF[0])
        mistype(db, name, times=4)
    assert not logs_in(db, STAFF[0])


def test_logging_in_elsewhere_does_not_free_the_address_that_guessed(db):
    lock_the_screen(db)
    assert all(logs_in(db, name, TABLET) for name in STAFF)
    assert not logs_in(db, STAFF[0])


def test_a_name_that_begins_like_another_has_its_own_count(db):
    db.people.add("Person", PASSWORD)
    mistype(db, STAFF[0], times=5)
    assert logs_in(db, "Person")
    db.people.change_secrets("Person", PASSWORD)
    assert not logs_in(db, STAFF[0])


@pytest.mark.parametrize("secret", ["password", "pin"])
def test_a_tireless_guesser_gets_about_one_try_an_hour(db, clock, secret):
    check, began, guessed_at = getattr(db.people, f"check_{secret}"), clock.now, []
    while clock.now < began + 3 * DAY_S:
        with pytest.raises(CallError) as refusal:
            check(STAFF[0], "000000")
        if refusal.type is TooManyAttemptsError:
            clock.now += 60 * int(str(refusal.value).split()[-2])
        else:
            guessed_at.append(clock.now)
    waits = [(b - a) / 60 for a, b in pairwise(guessed_at)]
    assert waits[:10] == [0, 0, 0, 0, 1, 2, 4, 8, 16, 32]
    assert set(waits[10:]) == {60}


def test_slips_at_a_pin_do_not_add_up_over_days(db, clock):
    for _ in range(12):
        clock.now += 10 * HOUR_S
        with pytest.raises(CallError, match="PIN is wrong"):
            db.people.check_pin(STAFF[0], "000000")
    assert db.people.check_pin(STAFF[0], PIN).reviewer


def test_a_new_password_takes_its_wrong_tries_off_the_screen_too(db):
    lock_the_screen(db)
    db.people.change_secrets(STAFF[1], PASSWORD)
    assert logs_in(db, STAFF[1])


def test_a_reset_at_the_command_line_opens_the_screen_but_nobody_elses_password(db):
    lock_the_screen(db)
    mistype(db, STAFF[1], TABLET)
    typed = f"{PASSWORD}\n{PASSWORD}\n\n\n"
    assert CliRunner().invoke(main, ["user", "reset", STAFF[0]], input=typed).exit_code == 0
    assert (logs_in(db, STAFF[0]), logs_in(db, STAFF[1])) == (True, False)


def test_an_upgrade_keeps_a_passwords_wait_and_drops_a_screens_heap_of_typos(db, clock):
    for subject in ("password person 1", f"address {SCREEN}"):
        sql(db, f"INSERT INTO attempts VALUES ('{subject}', 40, {clock.now})")
    assert (logs_in(db, STAFF[0]), logs_in(db, STAFF[1])) == (True, False)
    clock.now += HOUR_S
    assert [logs_in(db, STAFF[1]) for _ in range(2)] == [True, True]
