"""`edge-convert cross-validate`."""

from pathlib import Path

import click

from convert.cli import options
from convert.cli.printing import print_scores
from convert.training.recipes import RECIPES
from edge.cli.options import as_json


@click.command("cross-validate")
@options.data
@options.recipe
@options.backbones
@options.scales
@options.labs
@options.task
@options.abnormal
@options.split_by
@click.option("--folds", type=click.IntRange(2, 100), default=5, show_default=True)
@options.epochs
@options.seed
@options.weights
@options.cache
@options.report
@as_json
def command(
    data: tuple[Path, ...],
    recipe: str,
    backbones: tuple[str, ...],
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    task: str,
    abnormal: tuple[str, ...],
    split_by: str,
    folds: int,
    epochs: int | None,
    seed: int,
    weights: Path | None,
    cache: Path,
    report: Path | None,
    as_json: bool,
) -> None:
    """Compare a recipe's members, fuzzy rank and other fusions over folds of DATA."""
    labelled, abnormal = options.for_task(options.read_data(data, scales, labs), task, abnormal)
    chosen = RECIPES[recipe].adjusted(backbones, epochs)
    options.import_tensorflow()
    from convert.report import pages
    from convert.studies.cells import StudyCells
    from convert.studies.cross_validation import cross_validate
    from convert.training.learners.base import TrainingInputs

    cells = StudyCells.of(labelled, abnormal, split_by)
    crops = list(labelled.crops(chosen.crop_um if labelled.fields else None))
    inputs = TrainingInputs(chosen, crops, cells.labels, cells.is_abnormal, weights, cache)
    result = cross_validate(inputs, cells, folds, seed)
    content = {
        "data": [path.resolve().name for path in data],
        **{"recipe_name": recipe, "recipe": chosen, "split_by": split_by, "folds": folds},
        **{"seed": seed, "result": result},
    }
    page = report or options.page_for("cross-validation", content)
    pages.write_report(page, "cross_validation.html", content)
    if as_json:
        click.echo(pages.as_json(content))
    else:
        click.echo(f"{result.cells} cells, {folds} folds by {split_by}; percent ± deviation")
        print_scores([(name, m.mean, m.spread) for name, m in result.methods.items()])
        click.echo(f"\nThe report is {page}.")
