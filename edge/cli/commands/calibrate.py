"""`edge-screen calibrate`."""

import sys

import click

from edge.base.errors import CallError
from edge.capture.files import FileSource
from edge.cli import options, summary
from edge.cli.terminal import note, printable
from edge.imaging.calibration import Calibration, checked_objective
from edge.imaging.micrometer import DIVISION_UM
from edge.station.calibrating import EmptyField, Scale, advice_on
from edge.station.cameras import Cameras, connection_of
from edge.station.station import Station


@click.command("calibrate")
@click.option("--objective", default="40x", show_default=True, metavar="NAME", help="Its name.")
@options.um_per_px
@click.option("--empty", metavar="IMAGE_OR_FOLDER", help="Empty glass, in place of the camera.")
@click.option("--micrometer", metavar="IMAGE", help="A stage micrometer, in place of the camera.")
@click.option("--phone", metavar="NAME", help="Calibrate a phone, from its --micrometer picture.")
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
@click.option("--list-cameras", is_flag=True, help="List the cameras and change nothing.")
@click.option("--camera", metavar="NUMBER", help="Only choose a listed camera, or with 0, none.")
def command(
    objective: str,
    um_per_px: float | None,
    empty: str | None,
    micrometer: str | None,
    phone: str | None,
    division_um: float,
    replace: bool,
    remove: str | None,
    bring_back: str | None,
    only_list: bool,
    list_cameras: bool,
    camera: str | None,
) -> None:
    """Record an objective's shading, colour and scale.

    It asks for clear glass and then, unless --um-per-px is given, for a stage micrometer.
    A --phone needs only its photo or video of the micrometer.
    Slides scanned earlier keep the calibration that they were scanned with.
    """
    station = Station()
    calibrating = station.calibrating
    if (
        only_list + list_cameras + sum(each is not None for each in (remove, bring_back, camera))
        > 1
    ):
        raise CallError("Give one of --list, --remove, --bring-back, --list-cameras and --camera.")
    if list_cameras:
        _print_cameras(calibrating.cameras)
        return
    if camera is not None:
        _choose(calibrating.cameras, camera)
        note("Nothing is calibrated by this: run `edge-screen calibrate` next.")
        return
    if only_list:
        _print_calibrations(calibrating.calibrations() + calibrating.phones())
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
    if phone is not None and (micrometer is None or empty is not None):
        raise CallError("A --phone is calibrated from a --micrometer photo or video alone.")
    objective = checked_objective(objective if phone is None else phone)
    scale = None if um_per_px is None else Scale(um_per_px)
    ruling = None if micrometer is None else FileSource(micrometer, warn=note).paths[0]
    old = calibrating.present(objective)
    if old and not replace and _someone_is_there():
        question = f"Objective {objective} is calibrated, at {old.um_per_px:g} µm per pixel."
        if not click.confirm(f"{question} Replace that?", err=True):
            raise CallError("Nothing is changed. Name another objective with --objective.")
    if phone is not None and ruling:
        _print_calibrated(calibrating.calibrate_phone(objective, ruling, division_um, bool(old)))
    else:
        glass = _empty_field(station, empty)
        if not (scale or ruling):
            _ask_for("Put the stage micrometer on and focus on its finest divisions")
        scale = scale or calibrating.measure_scale(division_um, ruling, glass)
        _print_calibrated(calibrating.save(objective, glass, scale, again=bool(old)))
    if old:
        note(f"It was at {old.um_per_px:g} µm per pixel: --bring-back undoes this.")


def _empty_field(station: Station, pictures: str | None) -> EmptyField:
    if pictures is not None:
        return station.calibrating.take_empty_field(FileSource(pictures, warn=note).paths)
    _ask_for_camera(station.calibrating.cameras)
    station.microscope.require_camera()
    _ask_for("Set the lamp as for scanning, focus on a smear and move to clear glass")
    return station.calibrating.take_empty_field()


def _someone_is_there() -> bool:
    """A script cannot be asked, and means what it says."""
    return sys.stdin.isatty()


def _ask_for_camera(cameras: Cameras) -> None:
    if not cameras.needs_choosing():
        return
    if not _someone_is_there():
        raise CallError(
            "No camera is chosen, and a USB camera is never used unasked: see --list-cameras, and"
            " choose the microscope's with --camera."
        )
    _print_cameras(cameras)
    _choose(cameras, click.prompt("Which number is the camera on the microscope", err=True))


def _choose(cameras: Cameras, number: str) -> None:
    attached = cameras.attached()
    keys = {"0": None} | {str(at): camera.key for at, camera in enumerate(attached, 1)}
    if number.strip() not in keys:
        raise CallError(f"No camera has number {printable(number)}: see --list-cameras.")
    chosen = cameras.choose(keys[number.strip()])
    click.echo(f"Camera {printable(chosen.name)} is chosen." if chosen else "No camera is chosen.")


def _print_cameras(cameras: Cameras) -> None:
    if not (attached := cameras.attached()):
        click.echo("No camera is attached.")
        return
    used = cameras.in_use()
    summary.print_table(
        ("Number", "Camera", "Connection", "In use"),
        (
            (str(at), each.name, connection_of(each), "yes" if each == used else "no")
            for at, each in enumerate(attached, 1)
        ),
    )


def _print_calibrated(made: Calibration) -> None:
    kind = "Phone" if made.is_phone else "Objective"
    click.echo(
        f"{kind} {printable(made.objective)} is calibrated: {made.um_per_px:g} µm per pixel,"
        f" a field of {made.width * made.um_per_px:.0f} × {made.height * made.um_per_px:.0f} µm."
    )
    if made.is_phone:
        note(
            f"It holds for {made.width}×{made.height} pictures at this zoom: use it as --objective."
        )
    for advice in advice_on(made):
        note(advice)


def _ask_for(what: str) -> None:
    click.prompt(f"{what}, then press Enter", "", show_default=False, prompt_suffix=". ", err=True)


def _camera_of(calibration: Calibration) -> str:
    camera = calibration.exposure and calibration.exposure.camera
    unknown = "a phone" if calibration.is_phone else "not recorded"
    return f"{camera.sensor} on {camera.board}" if camera else unknown


def _print_calibrations(calibrations: list[Calibration]) -> None:
    if not calibrations:
        click.echo("No objective is calibrated yet.")
        return
    summary.print_table(
        ("Objective", "µm per pixel", "Scale from", "Frame", "Made", "Camera"),
        (
            (
                c.objective,
                f"{c.um_per_px:g}",
                c.scale_from,
                f"{c.width}×{c.height}",
                c.made_at,
                _camera_of(c),
            )
            for c in calibrations
        ),
    )
