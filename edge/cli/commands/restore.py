"""`edge-screen restore`."""

from pathlib import Path

import click

from edge.base.errors import EdgeError
from edge.cli.terminal import complain, printable
from edge.station.station import Station


@click.command("restore")
@click.argument(
    "backups",
    nargs=-1,
    required=True,
    metavar="BACKUP...",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--same-rig",
    is_flag=True,
    help="These are this microscope's own backups: also use their calibrations and models.",
)
def command(backups: tuple[Path, ...], same_rig: bool) -> None:
    """Merge backups or archives into the store. It only adds, and twice changes nothing."""
    station = Station()
    for source in backups:
        station.safekeeping.check_restorable(source)
    with station.connected():
        whole = [_restore(station, source, same_rig) for source in backups]
    if not all(whole):
        raise SystemExit(1)


def _restore(station: Station, source: Path, same_rig: bool) -> bool:
    """Whether all of it came in. A bad backup must not keep out the results in the others."""
    click.echo(printable(f"From {source}"))
    whole = True
    try:
        for step in station.safekeeping.restoring(source, same_rig):
            whole &= not step.failed
            if step.failed:
                complain(f"{source}: {step.message}")
            else:
                click.echo(printable(f"  {step.message}"))
    except EdgeError as error:
        complain(f"{source}: {error}")
        return False
    return whole
