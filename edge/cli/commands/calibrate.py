"""`edge-screen calibrate`."""

import sys

import click

from edge.base.errors import CallError
from edge.capture.files import FileSource
from edge.cli import options, summary
from edge.cli.terminal import note, printable
from edge.imaging.calibration import Calibration, checked_objective
from edge.imaging.micrometer import DIVISION_UM
from edge.station.calibrating import Scale
from edge.station.station import Station


@click.command("calibrate")
@click.option("--objective", default="40x", show_default=True, metavar="NAME", help="Its name.")
@options.um_per_px
@click.option("--empty", metavar="IMAGE_OR_FOLDER", help="Empty glass, in place of the camera.")
@click.option("--micrometer", metavar="IMAGE", help="A stage micrometer, in place of the camera.")
@click.option(
    "--division-um",
    type=float,
    default=DIVISION_UM,
    show_default=True,
    metavar="F",
    help="The micrometer's finest division.",
)
@click.option("--replace", is_flag=True, help="Do not ask before replacing its calibration.")
@click.option("--remove", metavar="NAME", help="Stop offering this objective for new slides.")
@click.option("--bring-back", metavar="NAME", help="Undo this objective's removal or replacement.")
@click.option("--list", "only_list", is_flag=True, help="List the calibrations and change nothing.")
def command(
    objective: str,
    um_per_px: float | None,
    empty: str | None,
    micrometer: str | None,
    division_um: float,
    replace: bool,
    remove: str | None,
    bring_back: str | None,
    only_list: bool,
) -> None:
    """Record an objective's shading, colour and scale.

    It asks for clear glass and then, unless --um-per-px is given, for a stage micrometer.
    Slides scanned earlier keep the calibration that they were scanned with.
    """
    station = Station()
    calibrating = station.calibrating
    if only_list + (remove is not None) + (bring_back is not None) > 1:
        raise CallError("Give one of --list, --remove and --bring-back.")
    if only_list:
        _print_calibrations(calibrating.calibrations())
        for name in calibrating.former():
            note(f"Objective {name} has an earlier calibration, for --bring-back.")
        return
    if remove is not None:
        calibrating.remove(remove)
        click.echo(f"Objective {printable(remove.strip())} is removed: --bring-back undoes that.")
        return
    if bring_back is not None:
        _print_calibrated(calibrating.bring_back(bring_back))
        return
    if um_per_px is not None and micrometer is not None:
        raise CallError("Give --um-per-px or --micrometer, not both.")
    if empty is not None and um_per_px is None and micrometer is None:
        raise CallError("The scale is never guessed: give --micrometer or --um-per-px.")
    objective, scale = checked_objective(objective), None if um_per_px is None else Scale(um_per_px)
    ruling = None if micrometer is None else FileSource(micrometer, warn=note).paths[0]
    old = calibrating.present(objective)
    if old and not replace and _someone_is_there():
        question = f"Objective {objective} is calibrated, at {old.um_per_px:g} µm per pixel."
        if not click.confirm(f"{question} Replace that?", err=True):
            raise CallError("Nothing is changed. Name another objective with --objective.")
    if empty is None:
        station.microscope.require_camera()
        _ask_for("Set the lamp as for scanning, focus on a smear and move to clear glass")
    glass = calibrating.take_empty_field(
        [] if empty is None else FileSource(empty, warn=note).paths
    )
    if not (scale or ruling):
        _ask_for("Put the stage micrometer on and focus on its finest divisions")
    scale = scale or calibrating.measure_scale(division_um, ruling, glass)
    _print_calibrated(calibrating.save(objective, glass, scale, again=bool(old)))
    if old:
        note(f"It was at {old.um_per_px:g} µm per pixel: --bring-back undoes this.")


def _someone_is_there() -> bool:
    """A script cannot be asked, and means what it says."""
    return sys.stdin.isatty()


def _print_calibrated(made: Calibration) -> None:
    click.echo(
        f"Objective {printable(made.objective)} is calibrated: {made.um_per_px:g} µm per pixel,"
        f" a field of {made.width * made.um_per_px:.0f} × {made.height * made.um_per_px:.0f} µm."
    )


def _ask_for(what: str) -> None:
    click.prompt(f"{what}, then press Enter", "", show_default=False, prompt_suffix=". ", err=True)


def _print_calibrations(calibrations: list[Calibration]) -> None:
    if not calibrations:
        click.echo("No objective is calibrated yet.")
        return
    summary.print_table(
        ("Objective", "µm per pixel", "Scale from", "Frame", "Made"),
        (
            (c.objective, f"{c.um_per_px:g}", c.scale_from, f"{c.width}×{c.height}", c.made_at)
            for c in calibrations
        ),
    )
