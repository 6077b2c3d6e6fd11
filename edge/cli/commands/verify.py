"""`edge-screen verify`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli import options
from edge.cli.audit_summary import print_audit
from edge.cli.progress import share_bar
from edge.station.station import Station


@click.command("verify")
@click.argument(
    "backup", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--accept-loss", is_flag=True, help="Stop warning that the store has lost its latest work."
)
@options.as_json
def command(backup: Path | None, accept_loss: bool, as_json: bool) -> None:
    """Check the store, its pictures, its hash chain and its bundles, or a BACKUP or an archive.

    It may run during a scan. The exit status is 1 if anything is damaged.
    """
    station = Station()
    if accept_loss:
        if backup:
            raise CallError("--accept-loss is for the data folder, not for a backup.")
        station.safekeeping.accept_loss()
    with share_bar(hidden=as_json) as (show, _say):
        found = station.safekeeping.verify(backup, show)
    if as_json:
        for problem in found.problems:
            click.echo(json.dumps({"type": "problem", **asdict(problem)}))
        counts = asdict(found) | {"problems": len(found.problems)}
        click.echo(json.dumps({"type": "store", "ok": not found.problems, **counts}))
    else:
        print_audit(backup or station.data_folder, found)
    if found.problems:
        raise SystemExit(1)
