"""`edge-screen bundle`."""

from pathlib import Path

import click

from edge.base.identities import to_read_out
from edge.cli.terminal import printable
from edge.station.station import Station
from edge.store.installed_bundles import NAME_DIGITS, SHIPPED, Choice


@click.group("bundle")
def command() -> None:
    """Install, check and roll back the models that this rig screens with."""


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
def install(folder: Path) -> None:
    """Check the bundle in FOLDER on this machine, copy it, and switch to it."""
    _announce(Station().models.install(folder))


@command.command()
def rollback() -> None:
    """Go back to the bundle that was in use before."""
    _announce(Station().models.roll_back())


@command.command()
def reset() -> None:
    """Go back to the bundle that ships with edge-screen."""
    _announce(Station().models.reset())


@command.command()
@click.argument("folder", type=click.Path(path_type=Path), required=False)
def check(folder: Path | None) -> None:
    """Check the checksums and self-tests of FOLDER, or of the bundle in use."""
    identity = Station().models.check(folder).identity
    click.echo(f"Bundle {identity[:NAME_DIGITS]} matches its checksums and passes its self-tests.")
    click.echo(f"Its identity is: {to_read_out(identity)}")


@command.command()
def show() -> None:
    """Say which bundle is in use, and which a rollback would return to."""
    models = Station().models
    choice, folder, bundle = models.choice(), models.folder, models.bundle
    rows = {
        "In use": _named(choice.current),
        "Identity": bundle.identity,
        "Folder": str(folder),
        "Classes": ", ".join(bundle.manifest.classes),
        "Members": ", ".join(member.name for member in bundle.manifest.members),
        "Before it": _named(choice.previous) if choice.previous else "none",
    }
    for heading, text in rows.items():
        click.echo(f"{heading:<11}{printable(text)}")


def _named(name: str) -> str:
    return "the shipped bundle" if name == SHIPPED else f"bundle {name}"


def _announce(choice: Choice) -> None:
    click.echo(
        f"Checksums and self-tests pass. New slides are screened with {_named(choice.current)}."
    )
    if choice.previous:
        click.echo(f"`edge-screen bundle rollback` returns to {_named(choice.previous)}.")
