"""`edge-screen classify`."""

from pathlib import Path

import click

from edge.capture.files import FileSource
from edge.cli import json_lines, options, summary
from edge.cli.progress import progress_bar
from edge.cli.terminal import note
from edge.station.station import Station


@click.command("classify")
@click.argument("sources", nargs=-1, required=True, metavar="IMAGE_OR_FOLDER...")
@options.um_per_px
@options.bundle
@options.threads
@click.option(
    "--all-models", is_flag=True, expose_value=False, help="All members judge every image anyway."
)
@options.as_json
def command(
    sources: tuple[str, ...],
    um_per_px: float | None,
    bundle_path: Path,
    threads: int,
    as_json: bool,
) -> None:
    """Judge single-cell images, each centred on its nucleus. Nothing is stored."""
    paths, models = (
        FileSource(*sources, warn=note).paths,
        Station(None, bundle_path, threads).models,
    )
    rows, learned, failed = [], None, False
    with progress_bar(len(paths), "cell", hidden=as_json) as advance:
        for cell in models.classify(paths, um_per_px):
            advance(cell.failure and f"Error: {cell.failure}")
            if cell.verdict is None:
                failed = True
            elif as_json:
                json_lines.print_cell(cell.source, cell.verdict, cell.learned)
            else:
                learned = cell.learned
                rows.append((*summary.verdict_columns(cell.verdict), cell.source))
    if rows:
        summary.print_table((*summary.VERDICT_HEADINGS, "Image"), rows)
        if learned:
            click.echo(f"\nWith this site's learned version {learned}.")
        click.echo(f"\n{summary.NOTICE}")
    if failed:
        raise SystemExit(1)
