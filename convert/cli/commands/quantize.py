"""`edge-convert quantize`."""

from pathlib import Path

import click

from convert.cli import options
from convert.cli.writing import write_bundle
from convert.own.cuts import check_fit
from convert.training.base_bundle import named_bundle
from edge.bundle.files import check_destination


@click.command("quantize")
@click.argument("bundle", type=options.PATH)
@options.data_option
@options.bundle_out
@options.scales
@options.labs
@options.renames
def command(
    bundle: Path,
    data: tuple[Path, ...],
    out: Path,
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    renames: tuple[str, ...],
) -> None:
    """Make a bundle faster, by turning its members into int8 where they then answer as before.

    Its finder, FMMN and thresholds stay as they are.
    """
    check_destination(out)
    base, labelled = named_bundle(bundle), options.read_data(data, scales, labs, None, renames)
    options.import_tensorflow()
    from convert.evaluation.evaluate import as_seen_by
    from convert.requantizing import requantized

    labelled = as_seen_by(base.manifest, labelled)
    check_fit(base.manifest.cut, labelled)
    write_bundle(out, *requantized(base, labelled))
