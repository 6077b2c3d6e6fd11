"""`edge-convert convert`."""

from pathlib import Path

import click

from convert.cli import options
from convert.cli.printing import print_conversion
from convert.data.classes import abnormal_classes
from convert.data.partly_labelled import read_partly_labelled
from convert.training.run_folder import holds_run
from edge.base.errors import CallError
from edge.bundle.files import check_destination, save_bundle


@click.command("convert")
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL_OR_DIR...")
@click.option(
    "--data", multiple=True, required=True, type=options.PATH, help="Labelled data; repeatable."
)
@click.option("--out", required=True, type=options.PATH, help="A new folder for the bundle.")
@options.scales
@options.labs
@options.slides
@options.task
@options.abnormal
@options.pixels
@click.option(
    "--classes",
    metavar="CLASS,...",
    callback=options.listed,
    help="The order of your own models' outputs.  [default: the class folders, sorted]",
)
@click.option("--input-px", type=click.IntRange(8, 1024), help="For models that take any size.")
@click.option("--default-finder", is_flag=True, help="Add the finder that ships with edge-screen.")
@click.option(
    "--crop-px",
    type=click.IntRange(1),
    help="The side of the members' training crops, in pixels of the first --data folder.",
)
def command(
    models: tuple[Path, ...],
    data: tuple[Path, ...],
    out: Path,
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    slides: tuple[tuple[Path, float], ...],
    task: str,
    abnormal: tuple[str, ...],
    pixels: tuple[str, ...],
    classes: tuple[str, ...],
    input_px: int | None,
    default_finder: bool,
    crop_px: int | None,
) -> None:
    """Quantize models, check them against their originals, and write a bundle and its report.

    MODEL_OR_DIR is a folder that `train` wrote, or your own .keras files, .h5 files and
    SavedModels, or a folder of them.
    """
    check_destination(out)
    run = models[0] if any(map(holds_run, models)) else None
    if run and (len(models) > 1 or pixels or classes or input_px or default_finder or crop_px):
        raise CallError("A folder from `train` goes alone, without the options for own models.")
    labelled = options.read_data(data, scales, labs, run)
    diagnosed = read_partly_labelled(slides)
    if task == options.TWO_CLASS:
        labelled, abnormal = options.for_task(labelled, task, abnormal)
    options.import_tensorflow()
    from convert.bundling import build_bundle
    from convert.own.loading import OwnModelOptions, load_own_models
    from convert.report.bundle_report import write_bundle_report
    from convert.training.trained_models import load_trained

    if run:
        model_set = load_trained(run, labelled)
        if abnormal and abnormal_classes(model_set.classes, abnormal) != model_set.abnormal:
            raise CallError(f"These were trained with --abnormal {','.join(model_set.abnormal)}.")
    else:
        stated = OwnModelOptions(pixels, classes, abnormal, input_px, default_finder, crop_px)
        model_set = load_own_models(models, labelled, stated)

    bundle, measured, evaluated = build_bundle(model_set, labelled, diagnosed)
    save_bundle(bundle, out)
    # Beside the bundle and not in it, because it shows patients' cells.
    page = out.resolve().with_name(f"{out.resolve().name}-report.html")
    write_bundle_report(page, bundle, evaluated)
    print_conversion(bundle.manifest, measured)
    click.echo(f"\nBundle {bundle.identity[:12]} is in {out}, and its report is {page}.")
