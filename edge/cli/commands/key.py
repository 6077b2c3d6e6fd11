"""`edge-screen key`."""

import sys

import click

from edge.base.errors import CallError
from edge.cli.terminal import complain, note
from edge.rules.programme_key import MAX_TYPED, ProgrammeKey, typed_key
from edge.station.station import Station


@click.group("key")
def command() -> None:
    """The programme's key, which seals parcels, backups and archives."""


@command.command()
def new() -> None:
    """Make a key, print it, and seal with it from now on. What earlier keys sealed still opens."""
    key = (keys := Station().keys).make()
    click.echo(key.text)
    note(f"This is key {key.name}. Write it on a recovery sheet: without it, no backup opens.")
    while sys.stdin.isatty() and sys.stdout.isatty() and not _is_typed_back(key):
        complain("That is not the key above. Ctrl+C gives it up.")
    _announce(keys.use(key).former)


def _is_typed_back(key: ProgrammeKey) -> bool:
    try:
        return typed_key(click.prompt("Type it from your sheet", err=True)) == key
    except CallError:
        return False


@command.command()
@click.option("--former", is_flag=True, help="Only open what it sealed, and go on with the other.")
def use(former: bool) -> None:
    """Read a key from a prompt or standard input, and seal with it from now on."""
    if sys.stdin.isatty():
        text = click.prompt("The key, from its recovery sheet", err=True)
    else:
        text = sys.stdin.buffer.read(4 * MAX_TYPED).decode("ascii", "ignore")
    keys, key = Station().keys, typed_key(text)
    if former:
        keys.add_former([key])
        note(f"What key {key.name} sealed now opens here.")
    else:
        ring = keys.use(key)
        note(f"Key {key.name} is in use.")
        _announce(ring.former)


@command.command()
def show() -> None:
    """Name the key in use and the former ones. The keys themselves are not shown."""
    ring = Station().keys.ring()
    click.echo(f"In use  {ring.require_current().name}")
    click.echo(f"Former  {' '.join(key.name for key in ring.former) or 'none'}")


def _announce(former: tuple[ProgrammeKey, ...]) -> None:
    if former:
        note(
            f"It takes the place of key {former[-1].name}, whose files still open here. Enter it on"
            " the programme's other machines, and keep the old sheet until each has backed up."
        )
