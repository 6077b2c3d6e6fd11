"""`edge-screen run` on files: its progress, what it says meanwhile, and a day's summary."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.base.errors import EdgeError
from edge.base.records import Frame, Slide, Status
from edge.capture.files import FileSource
from edge.capture.slide_folders import slides_in
from edge.cli import json_lines, summary
from edge.cli.interrupts import ctrl_c_deferred
from edge.cli.progress import share_bar
from edge.cli.terminal import note
from edge.scanning.finite import OnFrame
from edge.scanning.large_files import OnProgress
from edge.station.file_scanning import SlideResult
from edge.station.scan_requests import ScanOptions
from edge.station.station import Station


@contextmanager
def _attended(as_json: bool, if_stopped: str) -> Iterator[tuple[OnFrame, OnProgress]]:
    def on_frame(frame: Frame) -> None:
        if as_json:
            json_lines.print_frame(frame)
        if news := _news_of(frame):
            say(news)
        stop_if_asked()

    def on_progress(share: float) -> None:
        show(share)
        stop_if_asked()

    with share_bar(hidden=as_json) as (show, say), ctrl_c_deferred() as stop_if_asked:
        try:
            yield on_frame, on_progress
        except KeyboardInterrupt:
            raise EdgeError(f"Stopped. {if_stopped}") from None


def _news_of(frame: Frame) -> str | None:
    if frame.status is Status.UNREADABLE:
        return f"Error: {frame.reason}"
    doubtful = frame.gap or (frame.fault and frame.status is Status.SCREENED)
    return f"Warning: {frame.source}: {frame.reason}" if doubtful else None


def run_files(
    station: Station,
    barcode: str,
    source: FileSource,
    chosen: ScanOptions,
    all_models: bool,
    as_json: bool,
) -> Slide:
    if_stopped = (
        f"Any frames of slide {barcode} so far are kept: give the same command to go on, with"
        " --resume if it asks for that."
    )
    with _attended(as_json, if_stopped) as (on_frame, on_progress):
        return station.scanning.scan(barcode, source, on_frame, all_models, on_progress, **chosen)


def run_each(
    station: Station, folder: str, chosen: ScanOptions, all_models: bool, as_json: bool
) -> None:
    slides, results = slides_in(folder, note), list[SlideResult]()
    if_stopped = "All that was screened is kept: give the same command to go on."
    with _attended(as_json, if_stopped) as (on_frame, on_progress):
        for result in station.scanning.scan_each(
            slides, on_frame, all_models, on_progress, **chosen
        ):
            results.append(result)
            if as_json and result.slide:
                json_lines.print_slide(result.slide)
    remarks = [remark for result in results if (remark := _remark_on(station, result))]
    if as_json:
        for remark in remarks:
            note(remark)
    else:
        summary.print_slides([result.slide for result in results if result.slide], remarks)
    if failed := sum(result.failure is not None for result in results):
        raise EdgeError(f"{failed} of the {len(results)} slides could not be screened in full.")


def _remark_on(station: Station, result: SlideResult) -> str | None:
    if result.failure:
        state = "is incomplete" if result.slide else "is NOT screened"
        return f"{result.barcode} {state}. {result.failure}"
    if result.was_stored:
        return f"{result.barcode} was screened before, from the same files."
    with station.snapshot():
        others = station.review.sharing_pictures(station.review.id_of(result.barcode))
    names = ", ".join(other.barcode for other in others)
    return (
        f"{result.barcode} has the very same pictures as {names}: check the IDs."
        if others
        else None
    )
