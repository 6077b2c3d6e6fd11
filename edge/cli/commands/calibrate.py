"""`edge-screen calibrate`."""

from contextlib import ExitStack
from dataclasses import replace

import click

from edge.base.errors import CallError
from edge.base.locks import camera_lock
from edge.capture.picamera import PiCamera, probe_camera
from edge.capture.source import grab_frames, opened
from edge.cli import options, summary
from edge.cli.sources import expand_sources
from edge.cli.terminal import printable
from edge.imaging.calibration import Calibration, FlatField, calibrate, checked_objective
from edge.imaging.decoding import read_image
from edge.imaging.micrometer import DIVISION_UM, measure_scale
from edge.imaging.scaling import known_scale
from edge.store.calibrations import all_calibrations, save_calibration
from edge.store.database import data_folder, open_store

MAX_EMPTY_PICTURES = 8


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
    with open_store(data_folder()) as db:
        if only_list:
            _print_calibrations(all_calibrations(db))
            return
        if um_per_px is not None and micrometer is not None:
            raise CallError("Give --um-per-px or --micrometer, not both.")
        typed = None if um_per_px is None else known_scale(um_per_px)
        made = _measure(checked_objective(objective), typed, empty, micrometer, division_um)
        save_calibration(db, made)
    click.echo(
        f"Objective {printable(made.objective)} is calibrated: {made.um_per_px:g} µm per pixel,"
        f" a field of {made.width * made.um_per_px:.0f} × {made.height * made.um_per_px:.0f} µm."
    )


def _ask_for(what: str) -> None:
    click.prompt(f"{what}, then press Enter", "", show_default=False, prompt_suffix=". ", err=True)


def _measure(
    objective: str, typed: float | None, empty: str | None, micrometer: str | None, division: float
) -> Calibration:
    with ExitStack() as held:
        camera = None
        if empty is None:
            probe_camera()
            held.enter_context(camera_lock(data_folder()))
            _ask_for("Set the lamp as for scanning, focus on a smear and move to clear glass")
            camera = held.enter_context(opened(PiCamera()))
            frames = grab_frames(camera)
        else:
            frames = [read_image(path) for path in expand_sources([empty])[:MAX_EMPTY_PICTURES]]
        exposure = camera.exposure if camera else None
        if typed is not None:
            return calibrate(objective, frames, typed, "typed", exposure)
        # Made before the scale is known, so that a poor empty field is reported at once.
        draft = calibrate(objective, frames, 1.0, "micrometer", exposure)
        if micrometer is not None:
            ruling = read_image(expand_sources([micrometer])[0])
        elif camera:
            _ask_for("Put the stage micrometer on and focus on its finest divisions")
            ruling = camera.grab().pixels
        else:
            raise CallError("The scale is never guessed: give --micrometer or --um-per-px.")
    if ruling.shape != frames[0].shape:
        raise CallError("The micrometer and the empty field must be pictures of one size.")
    return replace(draft, um_per_px=measure_scale(FlatField(draft).correct(ruling), division))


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
