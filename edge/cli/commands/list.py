"""`edge-screen list`."""

import click

from edge.base.errors import DamageError
from edge.cli import json_lines, options, summary
from edge.cli.reading import store_to_report
from edge.cli.terminal import complain
from edge.store.checks import slide_numbers
from edge.store.database import data_folder, snapshot
from edge.store.results import slide_at


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """List the stored slides, oldest first."""
    slides, damaged = [], 0
    with store_to_report() as db, snapshot(db):
        for number in slide_numbers(db):
            try:
                slides.append(slide_at(db, number))
            except DamageError as error:
                complain(str(error))
                damaged += 1
        if as_json:
            for slide in slides:
                json_lines.print_slide(slide)
        elif slides:
            summary.print_slides(slides)
        elif not damaged:
            click.echo(f"No slides are stored in {data_folder()} yet.")
    if damaged:
        raise SystemExit(1)
