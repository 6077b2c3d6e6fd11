"""`edge-convert train`."""

from pathlib import Path

import click

from convert.cli import options
from convert.data.partly_labelled import read_partly_labelled
from convert.training.recipes import RECIPES
from convert.training.run_folder import check_folder, holds_run, plan_run


@click.command("train")
@options.data
@click.option("--out", required=True, type=options.PATH, help="The folder for the models.")
@options.recipe
@options.backbones
@options.scales
@options.labs
@options.slides
@options.masks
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
    recipe: str,
    backbones: tuple[str, ...],
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    slides: tuple[tuple[Path, float], ...],
    masks: tuple[tuple[Path, float], ...],
    task: str,
    abnormal: tuple[str, ...],
    epochs: int | None,
    seed: int,
    weights: Path | None,
    cache: Path,
    only: tuple[str, ...],
) -> None:
    """Train the members, and a finder if DATA has fields. Repeat the call to resume.

    DATA is a folder of class folders, or of fields with a CSV of nucleus positions.
    """
    labelled = options.read_data(data, scales, labs, out if holds_run(out) else None)
    labelled, abnormal = options.for_task(labelled, task, abnormal)
    others = read_partly_labelled(slides, masks)
    run = plan_run(labelled, RECIPES[recipe].adjusted(backbones, epochs), abnormal, seed, others)
    check_folder(out, run)
    options.import_tensorflow()
    from convert.training.train import train

    train(run, labelled, out, weights, cache, only, others)
    click.echo(f"The models are in {out}. Make them a bundle with `edge-convert convert`.")
