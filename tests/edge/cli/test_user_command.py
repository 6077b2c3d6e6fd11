import pytest
from click.testing import CliRunner

from edge.cli.main import main
from edge.store import people
from edge.store.people import Person
from tests.support.pages import PASSWORD, PIN, QUICK_HASH
from tests.support.stores import open_store


@pytest.fixture
def staff(data_folder, monkeypatch):
    monkeypatch.setattr(people, "HASH_METHOD", QUICK_HASH)
    with open_store(data_folder) as db:
        db.people.add("Lead", PASSWORD)
        db.people.add("Deputy", PASSWORD)
        yield db.people


def user(*arguments, secrets=()):
    typed = "".join(f"{secret}\n" * 2 for secret in secrets)
    return CliRunner().invoke(main, ["user", *arguments], input=typed, catch_exceptions=False)


def test_each_role_is_given_and_taken_away_without_touching_the_other(staff):
    assert "is a reviewer" in user("role", "deputy", "--reviewer", secrets=[PIN]).output
    assert user("role", "Deputy", "--admin").output == "Deputy is an administrator.\n"
    assert user("role", "Deputy", "--reviewer").output == "Deputy is a reviewer.\n"
    assert staff.check_pin("Deputy", PIN) == Person("Deputy", True, True, True)
    user("role", "Deputy", "--no-reviewer")
    assert staff.find("Deputy") == Person("Deputy", False, True, True)
    user("role", "Lead", "--no-admin")
    assert not staff.find("Lead").administrator


@pytest.mark.parametrize(
    ("arguments", "pin", "why"),
    [
        (["Lead", "--no-admin", "--reviewer"], PIN, "last administrator"),
        (["Deputy", "--admin", "--reviewer"], "12", "6 to 12 digits"),
        (["Deputy"], "", "Give --reviewer"),
        (["Stranger", "--admin"], "", "Nobody here"),
    ],
)
def test_a_refused_change_of_role_changes_nothing(staff, arguments, pin, why):
    before, answer = staff.everyone(), user("role", *arguments, secrets=[pin])
    assert (answer.exit_code, why in answer.output) == (2, True)
    assert staff.everyone() == before


def test_a_reset_says_that_a_disabled_person_still_cannot_log_in(staff):
    user("disable", "Deputy")
    answer = user("reset", "Deputy", secrets=["another secret", ""])
    assert "Deputy has a new password. Deputy is disabled" in answer.output
    user("enable", "Deputy")
    assert staff.check_password("Deputy", "another secret").active
