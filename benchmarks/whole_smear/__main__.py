"""Scanning a whole smear, on the simulated rig over a mosaic of CRIC's fields.

python -m benchmarks.whole_smear hand CRIC
python -m benchmarks.whole_smear motor CRIC --mm2 314
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from edge.cli.process import tune

tune()  # As `edge-screen` does, before NumPy is loaded.

from benchmarks.speed.tables import print_table  # noqa: E402
from benchmarks.whole_smear.hand import HEADINGS, hand_rows  # noqa: E402
from benchmarks.whole_smear.mosaic import Mosaic, fields_of  # noqa: E402
from benchmarks.whole_smear.motor import deposit, motor_rows  # noqa: E402
from edge.bundle.files import load_bundle  # noqa: E402
from edge.cli import options  # noqa: E402
from edge.screening.screener import Screener  # noqa: E402

COLUMNS = 12
cric = click.argument("cric", type=click.Path(exists=True, file_okay=False, path_type=Path))
half = click.option(
    "--half",
    type=click.Choice(["choosing", "reported", "both"]),
    default="reported",
    show_default=True,
)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@cric
@half
@options.bundle
@click.option(
    "--speed", "speeds", multiple=True, default=[400, 800, 1200, 1400, 1600], help="µm a second."
)
@click.option("--exposure-ms", default=1.0, show_default=True)
@click.option("--rows", default=8, show_default=True, help="Of fields in the mosaic.")
def hand(
    cric: Path, half: str, bundle_path: Path, speeds: list[int], exposure_ms: float, rows: int
) -> None:
    """Sweeps that never stop, against one that does."""
    mosaic, screener = (
        Mosaic(fields_of(cric, half), COLUMNS, rows),
        Screener(load_bundle(bundle_path)),
    )
    found = hand_rows(screener, mosaic, cric / "classifications.csv", speeds, exposure_ms / 1000)
    print_table(f"{mosaic.area_mm2:.1f} mm², exposed for {exposure_ms:g} ms", HEADINGS, found)


@main.command()
@cric
@half
@options.bundle
@click.option("--mm2", default=7.0, show_default=True, help="The deposit's area.")
@click.option("--data", type=click.Path(path_type=Path), help="Keep the slide in this data folder.")
def motor(cric: Path, half: str, bundle_path: Path, mm2: float, data: Path | None) -> None:
    """An unattended scan of a round deposit."""
    mosaic, screener = deposit(fields_of(cric, half), mm2), Screener(load_bundle(bundle_path))
    with TemporaryDirectory() as scratch:
        rows = motor_rows(screener, mosaic, data or Path(scratch))
        print_table("A motorised scan", ("Measure", "Value"), rows)


if __name__ == "__main__":
    main()
