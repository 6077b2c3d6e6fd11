"""`edge-screen calibrate`."""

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
@click.option("--list", "only_list", is_flag=True, help="List the calibrations and change nothing.")
def command(
    objective: str,
    um_per_px: float | None,
    empty: str | None,
    micrometer: str | None,
    division_um: float,
    only_list: bool,
) -> None:
    """Record an objective's shading, colour and scale.

    It asks for clear glass and then, unless --um-per-px is given, for a stage micrometer.
    Slides scanned earlier keep the calibration that they were scanned with.
    """
    station = Station()
    calibrating = station.calibrating
    if only_list:
        _print_calibrations(calibrating.calibrations())
        return
    if um_per_px is not None and micrometer is not None:
        raise CallError("Give --um-per-px or --micrometer, not both.")
    if empty is not None and um_per_px is None and micrometer is None:
        raise CallError("The scale is never guessed: give --micrometer or --um-per-px.")
    objective, scale = checked_objective(objective), None if um_per_px is None else Scale(um_per_px)
    ruling = None if micrometer is None else FileSource(micrometer, warn=note).paths[0]
    if empty is None:
        station.microscope.require_camera()
        _ask_for("Set the lamp as for scanning, focus on a smear and move to clear glass")
    glass = calibrating.take_empty_field(
        [] if empty is None else FileSource(empty, warn=note).paths
    )
    if not (scale or ruling):
        _ask_for("Put the stage micrometer on and focus on its finest divisions")
    scale = scale or calibrating.measure_scale(division_um, ruling, glass)
    made = calibrating.save(objective, glass, scale)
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
