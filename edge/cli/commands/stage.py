"""`edge-screen stage`."""

from contextlib import suppress
from dataclasses import astuple, replace

import click

from edge.base.errors import CallError, DamageError
from edge.capture.stages.settings import NUDGE_UM, Kind
from edge.capture.stages.stage import Position
from edge.cli.terminal import printable
from edge.station.stage import MotorisedStage
from edge.station.station import Station


@click.group("stage", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Set up and move a motorised stage. Alone, it shows the stage."""
    if not context.invoked_subcommand:
        context.invoke(show)


@command.command()
def show() -> None:
    """Show the settings and where the stage is, or with none set up, the ports. None is opened."""
    stage = Station().stage
    if stage.configured:
        _show(stage)
    else:
        click.echo("No motorised stage is set up: `edge-screen stage set-up KIND PORT` does that.")
        _list_ports(stage)


@command.command()
def ports() -> None:
    """List the serial ports. None is opened."""
    _list_ports(Station().stage)


@command.command("set-up")
@click.argument("kind", type=click.Choice([kind.value for kind in Kind], case_sensitive=False))
@click.argument("port")
@click.option("--across-mm", type=(float, float), metavar="X Y", help="The limits, each way.")
@click.option("--focus-um", type=float, metavar="Z", help="The focus limit, each way.")
@click.option(
    "--um-per-step",
    type=(float, float, float),
    metavar="X Y Z",
    help="How far the slide truly goes in one step.",
)
@click.option("--baud", type=int, metavar="N", help="For a board with an unusual baud rate.")
def set_up(
    kind: str,
    port: str,
    across_mm: tuple[float, float] | None,
    focus_um: float | None,
    um_per_step: tuple[float, float, float] | None,
    baud: int | None,
) -> None:
    """Use the board of that kind on PORT. An option left out stays as it was for that kind."""
    stage, chosen, before = Station().stage, Kind(kind), None
    with suppress(DamageError):
        before = stage.settings
    limits, steps = chosen.default_limits, Position(*um_per_step) if um_per_step else None
    if before and before.kind is chosen:
        limits, steps = before.limits, steps or before.um_per_step
        baud = before.baud if baud is None else baud
    if across_mm:
        limits = replace(limits, x=1000 * across_mm[0], y=1000 * across_mm[1])
    if focus_um is not None:
        limits = replace(limits, z=focus_um)
    stage.configure(chosen, port, limits, steps, baud)
    _show(stage)


@command.command()
@click.option("--x", type=float, default=0, metavar="UM", help=f"Up to {NUDGE_UM.x:g} either way.")
@click.option("--y", type=float, default=0, metavar="UM", help=f"Up to {NUDGE_UM.y:g} either way.")
@click.option("--z", type=float, default=0, metavar="UM", help=f"Up to {NUDGE_UM.z:g} either way.")
@click.option("--to-middle", is_flag=True, help="Go back to the middle instead.")
def move(x: float, y: float, z: float, to_middle: bool) -> None:
    """Move by so many micrometres. Z is the focus. Ctrl-C stops it."""
    if to_middle == any((x, y, z)):
        raise CallError("Say how far to move with --x, --y or --z, or else give --to-middle.")
    stage = Station().stage
    if to_middle:
        stage.go_to_middle()
    else:
        stage.nudge(x, y, z)
    _show_place(stage)


@command.command("set-middle")
def set_middle() -> None:
    """Count from here. The smear's centre must be under the objective, in focus."""
    stage = Station().stage
    stage.set_middle()
    _show_place(stage)


@command.command("clear-middle")
def clear_middle() -> None:
    """Drop the middle, so that the stage can be moved to a new one past its limits."""
    stage = Station().stage
    stage.clear_middle()
    _show_place(stage)


@command.command()
def stop() -> None:
    """Stop the stage, whichever program is moving it."""
    stage = Station().stage
    was_in_use = stage.in_use
    stage.stop()
    click.echo("The stage has been told to stop." if was_in_use else "Nothing is using the stage.")


@command.command()
def forget() -> None:
    """Go back to moving the slide by hand."""
    stage = Station().stage
    with suppress(DamageError):
        if stage.configured:
            _show_settings(stage)
    stage.forget()
    click.echo("No motorised stage is set up now.")


def _row(heading: str, text: str) -> None:
    click.echo(f"{heading:<10}{printable(text)}")


def _axes(um: Position) -> str:
    return "X {:.6g}, Y {:.6g}, Z {:.6g} µm".format(*astuple(um))


def _list_ports(stage: MotorisedStage) -> None:
    if not (found := stage.ports()):
        click.echo("There is no serial port: plug the stage in.")
    for port in found:
        click.echo(printable(f"{port.path}  {port.description}"))


def _show(stage: MotorisedStage) -> None:
    _show_settings(stage)
    _show_place(stage)


def _show_settings(stage: MotorisedStage) -> None:
    if settings := stage.settings:
        x, y, z = astuple(settings.limits)
        _row("Board", settings.kind.label)
        _row("Port", settings.port + (f", at {settings.baud} baud" if settings.baud else ""))
        _row("Limits", f"X ±{x / 1000:g} mm, Y ±{y / 1000:g} mm, Z ±{z:g} µm")
        if settings.um_per_step:
            _row("One step", _axes(settings.um_per_step))


def _show_place(stage: MotorisedStage) -> None:
    if not (found := stage.whereabouts()):
        _row("Middle", "Not set. Focus on the smear's centre, then `edge-screen stage set-middle`.")
    elif stage.in_use:
        _row("Position", f"In use, near {_axes(found.position)} from the middle")
    else:
        _row("Position", f"{_axes(found.position)} from the middle")
        if any(astuple(found.doubt)):
            _row("Doubt", f"{_axes(found.doubt)}, taken off the limits until the middle is set")
