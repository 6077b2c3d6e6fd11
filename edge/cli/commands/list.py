"""`edge-screen list`."""

import click

from edge.base.errors import DamageError
from edge.cli import json_lines, options, summary
from edge.cli.reporting import station_to_report
from edge.cli.terminal import complain


@click.command("list")
@click.option("--voided", is_flag=True, help="List the void slides in place of the others.")
@options.as_json
def command(voided: bool, as_json: bool) -> None:
    """List the stored slides, oldest first."""
    damaged: list[DamageError] = []
    with station_to_report() as station:
        slides = station.review.slides(damaged.append, voided)
        for error in damaged:
            complain(str(error))
        if as_json:
            for slide in slides:
                json_lines.print_slide(slide)
        elif slides:
            summary.print_slides(slides)
        elif not damaged:
            click.echo(f"No {'void ' * voided}slides are stored in {station.data_folder}.")
    if damaged:
        raise SystemExit(1)
