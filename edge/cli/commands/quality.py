"""`edge-screen quality`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli import language, options
from edge.cli.reporting import station_to_report
from edge.cli.summary import print_table
from edge.cli.terminal import printable
from edge.rules.diagnoses import Basis
from edge.upkeep.quality.files import MEDIA_TYPES, Figures, sheet_of
from edge.upkeep.quality.sheets import Sheet


@click.command("quality")
@click.option("--month", metavar="YYYY-MM", help="[default: the latest with slides]")
@click.option("--validation", is_flag=True, help="Compare with the known diagnoses instead.")
@click.option(
    "--basis",
    type=click.Choice([basis.value for basis in Basis]),
    help="For --validation: only the diagnoses that were made from this.",
)
@click.option("--format", "kind", type=click.Choice(list(MEDIA_TYPES)), help="Goes with --out.")
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    help="A file to write, or a folder to add one to. It is not sealed.",
)
@options.as_json
@language.option
def command(
    month: str | None,
    validation: bool,
    basis: str | None,
    kind: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Show a month's quality figures, or how readers and the machine fare on known slides."""
    if (month and validation) or (basis and not validation):
        raise CallError("--month goes only without --validation, and --basis only with it.")
    if bool(kind) != bool(out) or (out and as_json):
        raise CallError("--format and --out go together, and not with --json.")
    with station_to_report() as station:
        quality, only = station.quality, Basis(basis) if basis else None
        figures: Figures = quality.validation(only) if validation else quality.month(month)
        if kind and out:
            click.echo(f"Wrote {printable(str(quality.export(figures, kind, out)))}.")
        elif as_json:
            line = {"type": "validation" if validation else "month", **asdict(figures)}
            click.echo(json.dumps(line, allow_nan=False))
        else:
            _print(sheet_of(figures))
    if figures.damaged:
        raise SystemExit(1)


def _print(sheet: Sheet) -> None:
    heading = filter(None, (sheet.title, sheet.laboratory, *sheet.notes, *sheet.warnings))
    click.echo("\n".join(map(printable, heading)))
    for section in sheet.sections:
        click.echo(f"\n{section.title}")
        if lines := [line for line in (section.headings, *section.rows) if line]:
            print_table(lines[0], lines[1:])
        for note in section.notes:
            click.echo(note)
