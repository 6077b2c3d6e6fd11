"""`edge-screen second-reads`."""

import json

import click

from edge.cli import options
from edge.cli.reporting import station_to_report
from edge.cli.terminal import printable


@click.command("second-reads")
@click.option(
    "--share",
    type=click.IntRange(0, 100),
    metavar="PERCENT",
    help="Draw so many of the slides that are signed NILM here from now on.",
)
@options.as_json
def command(share: int | None, as_json: bool) -> None:
    """List the slides that await a second read, or choose the share that is drawn."""
    with station_to_report() as station:
        reading = station.second_reading
        if share is not None:
            reading.choose_percent(share)
        slides = [*map(reading.name_of, reading.due())]
        if as_json:
            line = {"type": "second-reads", "percent": reading.percent, "awaited": slides}
            click.echo(json.dumps(line))
            return
        if reading.percent or reading.percent_is_chosen:
            click.echo(f"{reading.percent}% of the slides that are signed NILM here are drawn.")
        else:
            click.echo("None is drawn until there are two reviewers, or --share is given.")
        click.echo("\n".join([f"Awaiting a second read: {len(slides)}", *map(printable, slides)]))
