"""`edge-screen user`."""

import click

from edge.base.names import checked_name
from edge.cli.summary import print_table
from edge.cli.terminal import printable
from edge.station.account_changes import what_changed, what_was_added
from edge.station.station import Station
from edge.store.people import Change


def _ask(prompt: str, optional: bool = False) -> str:
    """Never from an argument, which other users of the machine could read."""
    answer: str = click.prompt(
        prompt,
        default="" if optional else None,
        show_default=False,
        hide_input=True,
        confirmation_prompt=True,
    )
    return answer


@click.group("user")
def command() -> None:
    """Manage who may log in to the page and sign results."""


@command.command()
@click.argument("name")
@click.option("--reviewer", is_flag=True, help="Also ask for a PIN, with which to sign results.")
@click.option("--admin", is_flag=True, help="May manage people. The first person always may.")
def add(name: str, reviewer: bool, admin: bool) -> None:
    """Add a person. NAME is printed under what they sign."""
    name = checked_name(name)
    password, pin = _ask("Password"), _ask("PIN") if reviewer else ""
    click.echo(printable(what_was_added(Station().people.add(name, password, pin, admin))))


@command.command()
@click.argument("name")
def reset(name: str) -> None:
    """Set a new password or PIN, and lift its lock."""
    people = Station().people
    people.find(name)
    password = _ask("New password (empty to keep it)", optional=True)
    pin = _ask("New PIN (empty to keep it)", optional=True)
    person = people.change_secrets(name, password, pin)
    if password:
        # Or the screen at which they kept trying might still refuse the new one.
        people.end_waits_of_addresses()
    click.echo(printable(what_changed(Change(password, pin), person)))


@command.command()
@click.argument("name")
@click.option("--reviewer/--no-reviewer", default=None, help="Ask for a PIN, or remove theirs.")
@click.option("--admin/--no-admin", default=None, help="May manage people, or may not.")
def role(name: str, reviewer: bool | None, admin: bool | None) -> None:
    """Give or take away a role. One that is not named stays as it is."""
    if reviewer is None and admin is None:
        raise click.UsageError("Give --reviewer, --no-reviewer, --admin or --no-admin.")
    people = Station().people
    pin = _ask("PIN") if reviewer and not people.find(name).reviewer else ""
    change = Change(pin=pin, reviewer=reviewer, administrator=admin)
    click.echo(printable(what_changed(change, people.change(name, change))))


@command.command()
@click.argument("name")
def disable(name: str) -> None:
    """Stop a person from logging in and signing. What they signed stays."""
    Station().people.set_active(name, False)


@command.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let a disabled person log in and sign again."""
    Station().people.set_active(name, True)


@command.command("list")
def list_people() -> None:
    """List everyone."""
    rows = [
        (
            p.name,
            *("yes" if holds else "no" for holds in (p.reviewer, p.administrator, p.active)),
        )
        for p in Station().people.everyone()
    ]
    print_table(("Name", "Reviewer", "Administrator", "Active"), rows)
