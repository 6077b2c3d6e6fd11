"""`edge-convert convert`."""

from pathlib import Path

import click

from convert.cli import options
from convert.cli.writing import write_bundle
from convert.data.classes import abnormal_classes
from convert.data.partly_labelled import read_partly_labelled
from convert.data.survey import with_fields_apart
from convert.own.cuts import Crop, check_fit, checked_cut
from convert.training.base_bundle import in_classes_of, is_bundle, named_bundle
from convert.training.run_folder import holds_run, read_run
from edge.base.errors import CallError
from edge.bundle.files import check_destination


def _crop_kind(crop: str | None, default_finder: bool, crop_px: int | None) -> Crop | None:
    if default_finder and crop not in (None, Crop.NUCLEUS):
        raise CallError(f"--default-finder means --crop nucleus: leave it out for --crop {crop}.")
    if crop_px and not (crop or default_finder):
        raise CallError("--crop-px goes with --crop nucleus.")
    return Crop(crop) if crop else Crop.NUCLEUS if default_finder else None


@click.command("convert")
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL_OR_DIR...")
@options.data_option
@options.bundle_out
@options.scales
@options.labs
@options.slides
@options.renames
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
@click.option(
    "--crop",
    type=click.Choice([*map(str, Crop)], case_sensitive=False),
    help="Add the shipped finder, for members that learnt from squares around nuclei, from boxes"
    " around whole cells, or from whole fields.",
)
@click.option("--default-finder", is_flag=True, help="The same as --crop nucleus.")
@click.option(
    "--crop-px",
    type=click.IntRange(1),
    help="The side of the members' training crops, in pixels of the first --data folder."
    "  [default: that of its images]",
)
@click.option(
    "--sensitivity",
    metavar="SHARE",
    callback=options.sensitivity,
    help="The share of abnormal cells to flag.  [default: 0.93]",
)
def command(
    models: tuple[Path, ...],
    data: tuple[Path, ...],
    out: Path,
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    slides: tuple[tuple[Path, float], ...],
    renames: tuple[str, ...],
    task: str,
    abnormal: tuple[str, ...],
    pixels: tuple[str, ...],
    classes: tuple[str, ...],
    input_px: int | None,
    crop: str | None,
    default_finder: bool,
    crop_px: int | None,
    sensitivity: float | None,
) -> None:
    """Quantize models, check them against their originals, and write a bundle and its report.

    MODEL_OR_DIR is a folder that `train` wrote, or your own .keras files, .h5 files and
    SavedModels, or a folder of them. Given a bundle, or `shipped`, it sets the thresholds anew.
    """
    check_destination(out)
    run = models[0] if any(map(holds_run, models)) else None
    base = named_bundle(models[0]) if not run and any(map(is_bundle, models)) else None
    kind = _crop_kind(crop, default_finder, crop_px)
    if (run or base) and (len(models) > 1 or pixels or classes or input_px or crop_px):
        raise CallError(
            "A folder from `train` or a bundle goes alone, without the options for own models."
        )
    if kind and (base or (run and (read_run(run).crop_um or read_run(run).base))):
        raise CallError("These models already say what they are shown, so they take no --crop.")
    labelled = options.read_data(data, scales, labs, run, renames)
    diagnosed = read_partly_labelled(slides)
    if task == options.TWO_CLASS or (base and abnormal):
        labelled, abnormal = options.for_task(labelled, options.TWO_CLASS, abnormal)
    cut = checked_cut(labelled, kind, crop_px) if kind else None
    if cut:
        labelled = with_fields_apart(labelled, also_whole=kind is Crop.FIELD)
    options.import_tensorflow()
    from convert.bundling import build_bundle
    from convert.evaluation.evaluate import as_seen_by
    from convert.own.loading import OwnModelOptions, load_own_models, with_default_finder
    from convert.rebundling import rebuild_bundle
    from convert.training.trained_models import load_trained
    from convert.tuning.flag_threshold import SENSITIVITY

    settings = diagnosed, sensitivity or SENSITIVITY
    if base:
        labelled = as_seen_by(base.manifest, labelled)
        check_fit(base.manifest.cut, labelled)
        bundle, measured, evaluated = rebuild_bundle(base, labelled, *settings)
    else:
        if run:
            model_set, trained_as = load_trained(run, labelled), read_run(run)
            if abnormal and abnormal_classes(trained_as.classes, abnormal) != trained_as.abnormal:
                raise CallError(
                    f"These were trained with --abnormal {','.join(trained_as.abnormal)}."
                )
            if model_set.base:
                labelled = in_classes_of(model_set.base, labelled, trained_as.abnormal)
        else:
            stated = OwnModelOptions(pixels, classes, abnormal, input_px, cut)
            model_set = load_own_models(models, labelled, stated)
        model_set = with_default_finder(model_set, cut) if cut else model_set
        bundle, measured, evaluated = build_bundle(model_set, labelled, *settings)
    write_bundle(out, bundle, measured, evaluated)
