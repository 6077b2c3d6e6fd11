"""`edge-convert train`."""

from pathlib import Path

import click

from convert.cli import options
from convert.training.recipes import RECIPES
from edge.cli.options import um_per_px


@click.command("train")
@options.data
@click.option("--out", required=True, type=options.PATH, help="The folder for the models.")
@options.recipe
@options.backbones
@um_per_px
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
    um_per_px: float | None,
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
    labelled, abnormal = options.read_task(data, task, abnormal)
    chosen = RECIPES[recipe].adjusted(backbones, epochs)
    options.import_tensorflow()
    from convert.training.run_folder import plan_run
    from convert.training.train import train

    train(
        plan_run(labelled, chosen, um_per_px, abnormal, seed), labelled, out, weights, cache, only
    )
    click.echo(f"The models are in {out}. Make them a bundle with `edge-convert convert`.")
