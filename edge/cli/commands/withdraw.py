"""`edge-screen withdraw`."""

from functools import partial

import click

from edge.base.errors import CallError
from edge.base.names import storable
from edge.cli import correcting
from edge.cli.terminal import printable
from edge.station.station import Station


@click.command("withdraw")
@click.argument("barcode", metavar="ID")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--and-later", is_flag=True, help="Also every frame after the first of these.")
@click.option("--undo", is_flag=True, help="Let frames that were withdrawn count again.")
@correcting.reason
@correcting.reviewer
def command(
    barcode: str,
    sources: tuple[str, ...],
    and_later: bool,
    undo: bool,
    reason: str,
    reviewer: str | None,
) -> None:
    """Withdraw frames that do not belong to a slide. Their pictures are kept.

    A SOURCE is a frame's, as `edge-screen show` gives it, or the folder that it came from.
    """
    station = Station()
    names = [frame.source for frame in station.review.frames(barcode)]
    frames = {at for source in sources for at in _named(names, storable(source))}
    frames |= set(range(min(frames), len(names))) if and_later else set()
    change = station.correcting.reinstate if undo else station.correcting.withdraw
    slide = correcting.corrected(partial(change, barcode, frames), reason, reviewer)
    said = f"Slide {slide.barcode} has {slide.withdrawn_count} of {len(names)} frames withdrawn"
    click.echo(printable(f"{said}: {slide.outcome}."))


def _named(names: list[str], source: str) -> list[int]:
    folder = source.rstrip("/\\")
    within = (folder + "/", folder + "\\")
    if found := [at for at, name in enumerate(names) if name == source or name.startswith(within)]:
        return found
    raise CallError(f"No frame of this slide came from {source}: `show --json` lists them.")
