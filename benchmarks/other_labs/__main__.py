"""The shipped bundle on five laboratories' data that did not shape it, in one table.

python -m benchmarks.other_labs DATA [--half choosing] [--all-models] [--pictures PAGE.png]

DATA holds cric/, cric-cells/, sipakmed/, herlev/, lbc/, lbc-unaltered/ and bttfa/. Slides and
fields pass the frame checks as on a rig, so a rejected field counts as showing nothing.
"""

from pathlib import Path

import click

from benchmarks.labs import HALVES, lbc_slides, sipakmed_fields, unseen_cric
from benchmarks.other_labs.album import Album
from benchmarks.other_labs.cric import cric_crops, cric_fields
from benchmarks.other_labs.masks import adequacy, bttfa, herlev
from benchmarks.other_labs.slides import lbc, sipakmed, unaltered
from edge.bundle.files import load_bundle
from edge.cli import options
from edge.screening.screener import Screener


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=click.Path(exists=True, path_type=Path))
@click.option("--half", type=click.Choice(HALVES), default="reported", show_default=True)
@click.option("--pictures", type=click.Path(path_type=Path), help="Draw each sample's top cells.")
@options.bundle
@options.all_models
def main(
    folder: Path, half: str, pictures: Path | None, bundle_path: Path, all_models: bool
) -> None:
    bundle, album = load_bundle(bundle_path), Album()
    screener, parts = Screener(bundle, all_models=all_models), {}
    # CRIC's unseen fields are only ever reported on.
    if half == "reported":
        cric = unseen_cric(folder, bundle)
        parts = {"CRIC crops": cric_crops(bundle, cric), "CRIC fields": cric_fields(screener, cric)}
    parts["SIPaKMeD fields"] = sipakmed(screener, sipakmed_fields(folder / "sipakmed", half), album)
    parts["Herlev cells"] = herlev(bundle, screener.crop_um, folder / "herlev", half)
    parts["LBC slides"] = lbc(screener, lbc_slides(folder / "lbc", half), album)
    parts["LBC unaltered"] = unaltered(screener, folder / "lbc-unaltered", album)
    parts["LBC adequacy"] = adequacy(screener, folder / "lbc")
    parts["BTTFA fields"] = bttfa(screener, folder / "bttfa", half)
    click.echo(
        f"Bundle {bundle.identity[:12]}, {half} half\n\n| Data | Measure | Value (95% interval) |"
    )
    click.echo("| --- | --- | --- |")
    for data, rows in parts.items():
        for at, (measure, value) in enumerate(rows):
            click.echo(f"| {data * (at == 0)} | {measure} | {value} |")
    if pictures:
        album.save(pictures)


if __name__ == "__main__":
    main()
