"""`edge-screen laboratory`."""

import click

from edge.cli.terminal import printable
from edge.station.station import Station


@click.command("laboratory")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """Show or set the name that heads the reports."""
    laboratory = Station().laboratory
    if name is not None:
        laboratory.rename(name)
    click.echo(printable(laboratory.name or "The laboratory has no name yet."))
