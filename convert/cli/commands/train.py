"""`edge-convert train`."""

from pathlib import Path

import click

from convert.cli import options
from convert.data.partly_labelled import read_partly_labelled
from convert.own.cuts import check_fit
from convert.training.base_bundle import member_files, named_bundle
from convert.training.recipes import RECIPES, adapting
from convert.training.run_folder import check_folder, holds_run, plan_run
from edge.base.errors import CallError


@click.command("train")
@options.data
@click.option("--out", required=True, type=options.PATH, help="The folder for the models.")
@click.option(
    "--from",
    "start",
    type=options.PATH,
    metavar="BUNDLE",
    help="Train this bundle's members further, or those of the `shipped` one.",
)
@options.recipe
@options.backbones
@options.scales
@options.labs
@options.slides
@options.masks
@options.renames
@options.task
@options.abnormal
@options.epochs
@options.seed
@options.weights
@options.cache
@click.option("--only", multiple=True, metavar="MODEL", help="Train just this model; repeatable.")
def command(
    data: tuple[Path, ...],
    out: Path,
    start: Path | None,
    recipe: str,
    backbones: tuple[str, ...],
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    slides: tuple[tuple[Path, float], ...],
    masks: tuple[tuple[Path, float], ...],
    renames: tuple[str, ...],
    task: str,
    abnormal: tuple[str, ...],
    epochs: int | None,
    seed: int,
    weights: Path | None,
    cache: Path,
    only: tuple[str, ...],
) -> None:
    """Train the members, and a finder if DATA has fields. Repeat the call to resume.

    DATA is a folder of class folders, or of fields with their labels as CSV, COCO, YOLO, Pascal
    VOC or QuPath GeoJSON.
    """
    if start and (recipe != "default" or backbones or slides or masks or weights):
        raise CallError("--from takes no --recipe, --backbones, --weights, --slides or --masks.")
    base = named_bundle(start) if start else None
    labelled = options.read_data(data, scales, labs, out if holds_run(out) else None, renames)
    labelled, abnormal = options.for_task(labelled, task, abnormal)
    others = read_partly_labelled(slides, masks)
    if base:
        check_fit(base.manifest.cut, labelled)
        chosen = adapting([*member_files(base.manifest)], epochs)
    else:
        chosen = RECIPES[recipe].adjusted(backbones, epochs)
    run = plan_run(labelled, chosen, abnormal, seed, others, base)
    check_folder(out, run)
    options.import_tensorflow()
    from convert.training.train import adapt, train

    if base:
        adapt(run, labelled, out, base, only)
    else:
        train(run, labelled, out, weights, cache, only, others)
    click.echo(f"The models are in {out}. Make them a bundle with `edge-convert convert`.")
