"""`edge-screen run`."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click
from tqdm import tqdm

from edge.base.errors import CallError, EdgeError
from edge.base.locks import camera_lock
from edge.base.records import Frame, Origin, Slide, Specimen, Status
from edge.bundle.files import load_bundle
from edge.capture.picamera import PiCamera, probe_camera
from edge.capture.setup import Setup
from edge.capture.source import opened
from edge.cli import json_lines, options, summary
from edge.cli.live import attended
from edge.cli.sources import expand_sources
from edge.cli.terminal import complain, printable
from edge.imaging.calibration import FlatField
from edge.imaging.scaling import known_scale
from edge.scanning.batch import crew_for, screen_files
from edge.scanning.scan import Scan, checked_slide_id, was_begun_on
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store import progress, results, room
from edge.store.calibrations import find_calibration
from edge.store.database import data_folder, open_store

CAMERA = "camera"


@click.command("run")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--slide", "slide_id", required=True, metavar="ID", help="The slide's ID.")
@options.um_per_px
@click.option("--objective", metavar="NAME", help="Use this objective's scale and shading.")
@click.option(
    "--specimen",
    type=click.Choice([str(specimen) for specimen in Specimen]),
    help="Sets the number of cells that is adequate.  [default: conventional]",
)
@click.option("--resume", is_flag=True, help="Go on with this slide's unfinished scan.")
@options.bundle
@options.threads
@options.all_models
@options.as_json
def command(
    sources: tuple[str, ...],
    slide_id: str,
    um_per_px: float | None,
    objective: str | None,
    specimen: str | None,
    resume: bool,
    bundle_path: Path,
    threads: int,
    all_models: bool,
    as_json: bool,
) -> None:
    """Screen one slide and store the results.

    A SOURCE is `camera`, an image or a folder of images. The camera captures whenever the stage
    rests on a new, sharp field: Enter finishes the slide, and Ctrl-C leaves it to be resumed.
    """
    origin = Origin.CAMERA if CAMERA in sources else Origin.FILES
    if origin is Origin.CAMERA and len(sources) > 1:
        raise CallError("Give `camera` alone, or images: a folder of that name is ./camera.")
    if um_per_px is not None and objective is not None:
        raise CallError("Give --um-per-px or --objective, not both: an objective has its scale.")
    paths = expand_sources(sources) if origin is Origin.FILES else []
    slide_id = checked_slide_id(slide_id)
    if origin is Origin.CAMERA:
        probe_camera()
    crew = crew_for(paths, load_bundle(bundle_path), threads, all_models)
    with open_store(data_folder()) as db:
        resume = resume or was_begun_on(db, slide_id, paths)
        (results.check_resumable if resume else results.check_unused)(db, slide_id)
        begun = results.setup_of(db, slide_id) if resume else None
        setup = _setup(db, origin, um_per_px, objective, specimen, begun)
        if origin is Origin.CAMERA:
            slide = _sweep(db, crew[0], slide_id, setup, resume, as_json)
        else:
            room.check_room(db, len(paths) - progress.frame_count(db, slide_id))
            with Scan(db, crew[0], slide_id, setup, resume) as scan:
                slide = _screen_files(scan, paths, crew, as_json)
        if as_json:
            json_lines.print_slide(slide)
        else:
            summary.print_slide(slide, results.frames_of(db, slide.slide))
    if not slide.complete:
        raise SystemExit(1)


def _setup(
    db: sqlite3.Connection,
    origin: Origin,
    um_per_px: float | None,
    objective: str | None,
    specimen: str | None,
    begun: Setup | None,
) -> Setup:
    """What a resumed scan leaves unsaid stays as it was `begun`."""
    kind = Specimen(specimen or (begun.specimen if begun else Specimen.CONVENTIONAL))
    if um_per_px is not None:
        return Setup(um_per_px, kind, origin)
    if begun and objective in (None, begun.calibration and begun.calibration.objective):
        return Setup(begun.um_per_px, kind, origin, begun.calibration)
    # Files may come from any microscope, so this rig's calibration is never assumed for them.
    if origin is Origin.FILES and objective is None:
        known_scale(None)
    return Setup.calibrated(find_calibration(db, objective), kind, origin)


def _screen_files(
    scan: Scan, paths: Sequence[str], crew: Sequence[Screener], as_json: bool
) -> Slide:
    def report(frame: Frame) -> None:
        bar.update()
        if as_json:
            json_lines.print_frame(frame)
        if frame.status is Status.UNREADABLE:
            with tqdm.external_write_mode():
                complain(frame.reason or "")

    tqdm.monitor_interval = 0  # Its thread serves only bars that are seldom updated.
    with tqdm(total=len(paths), unit="frame", leave=False, disable=as_json or None) as bar:
        try:
            screen_files(scan, paths, crew, report)
        except KeyboardInterrupt:
            raise EdgeError(
                f"Stopped. The frames of slide {scan.slide.slide} so far are kept: give the same"
                " command with --resume to go on."
            ) from None
    return scan.finish()


def _sweep(
    db: sqlite3.Connection,
    screener: Screener,
    slide_id: str,
    setup: Setup,
    resume: bool,
    as_json: bool,
) -> Slide:
    calibration = setup.calibration
    with ExitStack() as held:
        held.enter_context(camera_lock(data_folder()))
        camera = held.enter_context(opened(PiCamera(calibration.exposure if calibration else None)))
        # Before the slide is stored, so that the wrong camera does not use up its ID.
        if calibration:
            FlatField(calibration).check_size(camera.grab().pixels)
        sweep = Sweep(held.enter_context(Scan(db, screener, slide_id, setup, resume)), camera)
        lens = f"objective {calibration.objective}" if calibration else "no shading correction"
        click.echo(
            f"Scanning {printable(f'{slide_id} with {lens}')}, {setup.um_per_px:g} µm per pixel."
            " Enter finishes the slide; Ctrl-C leaves it to be resumed.",
            err=True,
        )
        with attended(sweep):
            return sweep.run(json_lines.print_frame if as_json else None)
