"""`edge-screen rescreen`."""

from collections.abc import Sequence
from pathlib import Path

import click
from tqdm import tqdm

from edge.base.errors import CallError, DamageError, EdgeError
from edge.cli import json_lines, options
from edge.cli.summary import NOTICE, print_table
from edge.cli.terminal import printable
from edge.station.rescreening import SideBySide
from edge.station.station import Station


@click.command("rescreen")
@click.argument("barcodes", metavar="[ID]...", nargs=-1)
@click.option(
    "--bundle",
    "bundle_path",
    required=True,
    type=click.Path(path_type=Path),
    help="The bundle to try. It is not installed.",
)
@options.threads
@options.as_json
def command(barcodes: tuple[str, ...], bundle_path: Path, threads: int, as_json: bool) -> None:
    """Screen stored slides again with another bundle. Their own results stay as they are.

    With no ID, it takes every slide that is signed or has a known diagnosis.
    """
    station, results, damaged = Station(threads=threads), [], list[DamageError]()
    rescreening = station.rescreening
    slides = [*dict.fromkeys(map(station.review.id_of, barcodes))]
    if not (slides := slides or rescreening.diagnosed(damaged.append)) and not damaged:
        raise CallError("No slide is signed or has a known diagnosis: name the slides to screen.")
    screeners = rescreening.screeners(bundle_path)
    for slide_id in tqdm(slides, "slides", leave=False, disable=None):
        try:
            results.append(result := rescreening.rescreen(slide_id, screeners))
        except DamageError as error:
            damaged.append(error)
            continue
        if as_json:
            json_lines.print_rescreen(result)
    if results and not as_json:
        _print(results)
    if damaged:
        raise EdgeError(f"{len(damaged)} of the slides could not be read. {damaged[0]}")


def _print(results: Sequence[SideBySide]) -> None:
    print_table(
        ("Slide", "Diagnosis", "First outcome", "Score", "Flagged", "Again", "Score", "Flagged"),
        (
            (
                each.first.barcode,
                each.diagnosis or "",
                *(
                    text
                    for r in (each.first, each.second)
                    for text in (r.outcome, f"{r.score:.2f}", f"{r.flagged_count}/{r.cell_count}")
                ),
            )
            for each in results
        ),
    )
    click.echo()
    for kind, abnormal in (("abnormal", True), ("normal", False)):
        if pairs := [each.priorities for each in results if each.abnormal is abnormal]:
            first, second = map(sum, zip(*pairs, strict=True))
            click.echo(f"Of {len(pairs)} {kind} slides, {first} had priority and {second} would.")
    if lost := [r.first.barcode for r in results if r.abnormal and r.priorities == (True, False)]:
        click.echo(f"Abnormal, and would lose its priority: {printable(', '.join(lost))}")
    if any(each.first.learned for each in results):
        click.echo("Some first results had the help of `edge-screen learn`. The second have not.")
    if coarse := sum(each.second.coarse_fields for each in results):
        click.echo(f"{coarse} fields were stored too small to show chromatin, and count for less.")
    click.echo(f"\n{NOTICE}")
