"""`edge-screen run`."""

from pathlib import Path

import click

from edge.base.errors import BarcodeTakenError, CallError, EdgeError
from edge.base.records import Slide, Specimen
from edge.capture.files import FileSource
from edge.cli import json_lines, options, summary
from edge.cli.live import attended
from edge.cli.running_files import run_each, run_files
from edge.cli.terminal import note
from edge.station.scan_requests import ScanOptions
from edge.station.station import Station

CAMERA = "camera"


@click.command("run")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--slide", "barcode", metavar="ID", help="The slide's ID.")
@click.option("--each", is_flag=True, help="Make a slide of each folder or slide file in SOURCE.")
@options.um_per_px
@click.option("--objective", metavar="NAME", help="Use this objective's or phone's calibration.")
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
    barcode: str | None,
    each: bool,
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

    A SOURCE is `camera`, an image, a folder of images, a video or a scanner's slide. With --each
    it is a folder of slides, and each is named after its own folder or file.

    The camera captures new, sharp ground as the stage moves or rests: Enter finishes the slide,
    and Ctrl-C leaves it to be resumed. Resumed, it waits for a field that it has screened, or for
    the slide's barcode and Enter. Another slide's barcode pauses it.
    """
    if each == (barcode is not None):
        raise CallError("Give the slide's ID with --slide, or --each for a folder of slides.")
    if each and (len(sources) > 1 or resume or CAMERA in sources):
        raise CallError("--each takes one folder, and resumes its slides without --resume.")
    if CAMERA in sources and len(sources) > 1:
        raise CallError("Give `camera` alone, or images: a folder of that name is ./camera.")
    if motor and CAMERA not in sources:
        raise CallError("--motor is for scanning with the `camera`.")
    station = Station(bundle=bundle_path, threads=threads)
    chosen = ScanOptions(um_per_px=um_per_px, objective=objective, specimen=specimen, resume=resume)
    if barcode is None:
        run_each(station, sources[0], chosen, all_models, as_json)
        return
    try:
        if CAMERA in sources:
            slide = _sweep(station, barcode, chosen, all_models, motor, as_json)
        else:
            source = FileSource(*sources, warn=note)
            slide = run_files(station, barcode, source, chosen, all_models, as_json)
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
