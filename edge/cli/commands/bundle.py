"""`edge-screen bundle`."""

from pathlib import Path

import click

from edge.bundle.files import load_bundle
from edge.cli.terminal import printable
from edge.store import installed_bundles
from edge.store.database import data_folder
from edge.store.installed_bundles import NAME_DIGITS, SHIPPED, Choice


@click.group("bundle")
def command() -> None:
    """Install, check and roll back the models that this rig screens with."""


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
def install(folder: Path) -> None:
    """Check the bundle in FOLDER on this machine, copy it, and switch to it."""
    _announce(installed_bundles.install(data_folder(), folder))


@command.command()
def rollback() -> None:
    """Go back to the bundle that was in use before."""
    _announce(installed_bundles.roll_back(data_folder()))


@command.command()
def reset() -> None:
    """Go back to the bundle that ships with edge-screen."""
    _announce(installed_bundles.reset(data_folder()))


@command.command()
@click.argument("folder", type=click.Path(path_type=Path), required=False)
def check(folder: Path | None) -> None:
    """Check the checksums and self-tests of FOLDER, or of the bundle in use."""
    folder = folder or installed_bundles.bundle_in_use(data_folder())
    name = installed_bundles.proven_bundle(folder).identity[:NAME_DIGITS]
    click.echo(f"Bundle {name} matches its checksums and passes its self-tests.")


@command.command()
def show() -> None:
    """Say which bundle is in use, and which a rollback would return to."""
    choice = installed_bundles.read_choice(data_folder())
    folder = installed_bundles.folder_of(data_folder(), choice.current)
    bundle = load_bundle(folder)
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
    click.echo(
        "A page that is being served keeps its bundle until it is restarted"
        " (on a rig: `sudo systemctl restart edge-screen`)."
    )
