"""Writing a new bundle and its report, and saying so."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from convert.cli.printing import print_conversion
from edge.bundle.files import Bundle, save_bundle

if TYPE_CHECKING:
    from convert.evaluation.evaluate import EvaluatedCells
    from convert.tuning.record import Conversion


def write_bundle(
    out: Path, bundle: Bundle, measured: "Conversion", evaluated: "EvaluatedCells"
) -> None:
    from convert.report.bundle_report import write_bundle_report

    save_bundle(bundle, out)
    # Beside the bundle and not in it, because it shows patients' cells.
    page = out.resolve().with_name(f"{out.resolve().name}-report.html")
    write_bundle_report(page, bundle, evaluated)
    print_conversion(bundle.manifest, measured)
    click.echo(f"\nBundle {bundle.identity[:12]} is in {out}, and its report is {page}.")
