"""`edge-screen classify`."""

from pathlib import Path

import click
from tqdm import tqdm

from edge.base.errors import ImageError
from edge.bundle.files import Bundle, load_bundle
from edge.cli import json_lines, options, summary
from edge.cli.sources import expand_sources
from edge.cli.terminal import complain
from edge.imaging.crops import crop_single_cell
from edge.imaging.decoding import read_colour_image
from edge.imaging.scaling import known_scale
from edge.screening.ensemble import Ensemble
from edge.screening.site import Site
from edge.store import learned
from edge.store.database import FILE_NAME, data_folder, open_store


def _site_in_use(bundle: Bundle) -> Site | None:
    if not (data_folder() / FILE_NAME).exists():
        return None
    with open_store(data_folder()) as db:
        return learned.site_of(db, learned.version_in_use(db, bundle.identity))


@click.command("classify")
@click.argument("sources", nargs=-1, required=True, metavar="IMAGE_OR_FOLDER...")
@options.um_per_px
@options.bundle
@options.threads
@click.option(
    "--all-models", is_flag=True, expose_value=False, help="All members judge every image anyway."
)
@options.as_json
def command(
    sources: tuple[str, ...],
    um_per_px: float | None,
    bundle_path: Path,
    threads: int,
    as_json: bool,
) -> None:
    """Judge single-cell images, each centred on its nucleus. Nothing is stored."""
    paths = expand_sources(sources)
    bundle = load_bundle(bundle_path)
    crop_um = bundle.manifest.crop_um
    if crop_um is not None:
        known_scale(um_per_px)
    ensemble = Ensemble(bundle, threads)
    site = _site_in_use(bundle)
    rows, failed = [], False
    for path in tqdm(paths, unit="cell", leave=False, disable=True if as_json else None):
        try:
            crop = crop_single_cell(read_colour_image(path), crop_um, um_per_px)
        except ImageError as error:
            failed = True
            with tqdm.external_write_mode():
                complain(str(error))
            continue
        (verdict,) = ensemble.judge([crop], site=site)
        if as_json:
            json_lines.print_cell(path, verdict, site.version if site else None)
        else:
            rows.append((*summary.verdict_columns(verdict), path))
    if rows:
        summary.print_table((*summary.VERDICT_HEADINGS, "Image"), rows)
        if site:
            click.echo(f"\nWith this site's learned version {site.version}.")
        click.echo(f"\n{summary.NOTICE}")
    if failed:
        raise SystemExit(1)
