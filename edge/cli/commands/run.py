"""`edge-screen run`."""

from pathlib import Path

import click

from edge.base.errors import BarcodeTakenError, CallError, EdgeError
from edge.base.records import Frame, Slide, Specimen, Status
from edge.capture.files import FileSource
from edge.cli import json_lines, options, summary
from edge.cli.interrupts import ctrl_c_deferred
from edge.cli.live import attended
from edge.cli.progress import progress_bar
from edge.cli.terminal import note
from edge.station.scan_requests import ScanOptions
from edge.station.station import Station

CAMERA = "camera"


@click.command("run")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--slide", "barcode", required=True, metavar="ID", help="The slide's ID.")
@options.um_per_px
@click.option("--objective", metavar="NAME", help="Use this objective's scale and shading.")
@click.option(
    "--specimen",
    type=click.Choice([str(specimen) for specimen in Specimen]),
    help="Sets the number of cells that is adequate.  [default: conventional]",
)
@click.option("--resume", is_flag=True, help="Go on with this slide's unfinished scan.")
@click.option("--motor", is_flag=True, help="Let the motorised stage scan the slide by itself.")
@options.bundle
@options.threads
@options.all_models
@options.as_json
def command(
    sources: tuple[str, ...],
    barcode: str,
    um_per_px: float | None,
    objective: str | None,
    specimen: str | None,
    resume: bool,
    motor: bool,
    bundle_path: Path,
    threads: int,
    all_models: bool,
    as_json: bool,
) -> None:
    """Screen one slide and store the results.

    A SOURCE is `camera`, an image or a folder of images. The camera captures new, sharp ground
    as the stage moves or rests: Enter finishes the slide, and Ctrl-C leaves it to be resumed.
    Resumed, it waits for a field that it has screened, or for the slide's barcode and Enter.
    Another slide's barcode pauses it.
    """
    if CAMERA in sources and len(sources) > 1:
        raise CallError("Give `camera` alone, or images: a folder of that name is ./camera.")
    if motor and CAMERA not in sources:
        raise CallError("--motor is for scanning with the `camera`.")
    station = Station(bundle=bundle_path, threads=threads)
    chosen = ScanOptions(um_per_px=um_per_px, objective=objective, specimen=specimen, resume=resume)
    try:
        if CAMERA in sources:
            slide = _sweep(station, barcode, chosen, all_models, motor, as_json)
        else:
            source = FileSource(*sources, warn=note)
            slide = _scan_files(station, barcode, source, chosen, all_models, as_json)
    except BarcodeTakenError as error:
        hint = ", or add --resume if it is the same slide" if error.resumable else ""
        raise CallError(f"{error} Give this one another ID{hint}.") from error
    if as_json:
        json_lines.print_slide(slide)
    with station.snapshot():
        if not station.review.has(slide.barcode):
            raise EdgeError(f"No picture was read, so nothing is kept as slide {slide.barcode}.")
        slide_id = station.review.id_of(slide.barcode)
        if not as_json:
            summary.print_slide(station.review, slide_id)
        summary.warn_of_shared_pictures(station.review.sharing_pictures(slide_id))
    if slide.unread_count or not slide.finished:
        raise SystemExit(1)


def _scan_files(
    station: Station,
    barcode: str,
    source: FileSource,
    chosen: ScanOptions,
    all_models: bool,
    as_json: bool,
) -> Slide:
    def report(frame: Frame) -> None:
        if as_json:
            json_lines.print_frame(frame)
        advance(_news_of(frame))
        stop_if_asked()

    with (
        progress_bar(len(source), "frame", hidden=as_json) as advance,
        ctrl_c_deferred() as stop_if_asked,
    ):
        try:
            return station.scanning.scan(barcode, source, report, all_models, **chosen)
        except KeyboardInterrupt:
            raise EdgeError(
                f"Stopped. Any frames of slide {barcode} so far are kept: give the same command"
                " to go on, with --resume if it asks for that."
            ) from None


def _news_of(frame: Frame) -> str | None:
    if frame.status is Status.UNREADABLE:
        return f"Error: {frame.reason}"
    doubtful = frame.gap or (frame.fault and frame.status is Status.SCREENED)
    return f"Warning: {frame.source}: {frame.reason}" if doubtful else None


def _sweep(
    station: Station,
    barcode: str,
    chosen: ScanOptions,
    all_models: bool,
    motor: bool,
    as_json: bool,
) -> Slide:
    with station.scanning.sweep(barcode, all_models, motor, **chosen) as sweep:
        calibration = sweep.setup.calibration
        lens = f"objective {calibration.objective}" if calibration else "no shading correction"
        note(
            f"Scanning {sweep.view.slide.barcode} with {lens}, {sweep.setup.um_per_px:g} µm per"
            " pixel. Enter alone finishes the slide; Ctrl-C leaves it to be resumed."
        )
        with attended(sweep):
            slide = sweep.run(json_lines.print_frame if as_json else None)
    if waiting := sweep.view.waiting:
        note(f"{waiting} captured fields are kept unscreened: `edge-screen catch-up` screens them.")
    return slide
