"""python -m benchmarks.arriving same CRIC [--half reported]
python -m benchmarks.arriving large CRIC FOLDER [--side 50000]

CRIC is the folder with `images`. `large` keeps its files in FOLDER, since they are slow to write.
It needs Linux.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.arriving import large as large_slides
from benchmarks.arriving import same as same_cells
from benchmarks.speed.tables import print_table
from benchmarks.whole_smear.mosaic import fields_of

cric = click.argument("cric", type=click.Path(exists=True, file_okay=False, path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@cric
@click.option("--half", type=click.Choice(["reported", "choosing"]), default="reported")
def same(cric: Path, half: str) -> None:
    """One mosaic as one image, as scanners' files and as videos."""
    with TemporaryDirectory() as scratch:
        rows = same_cells.rows(fields_of(cric, half), Path(scratch))
        print_table("Against one image", same_cells.HEADINGS, rows)


@main.command()
@cric
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--side", default=50_000, show_default=True, help="Of the larger slide, in pixels.")
@click.option("--threads", default=2, show_default=True)
def large(cric: Path, folder: Path, side: int, threads: int) -> None:
    """Memory and time, for a slide and for one of a tenth of its area."""
    rows = large_slides.rows(fields_of(cric, "both"), folder, side, threads)
    print_table("Whole slides", large_slides.HEADINGS, rows)


if __name__ == "__main__":
    main()
