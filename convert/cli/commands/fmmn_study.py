"""`edge-convert fmmn-study`."""

from pathlib import Path

import click

from convert.cli import options
from convert.cli.printing import print_scores
from convert.training.recipes import RECIPES
from edge.base.errors import CallError
from edge.cli.options import as_json

PAPERS_BACKBONES = ("resnet18", "resnet50")


@click.command("fmmn-study")
@options.data
@options.backbones
@click.option(
    "--model",
    "models",
    multiple=True,
    type=options.PATH,
    help="Your own, with its classifier; repeatable.",
)
@options.pixels
@click.option("--input-px", type=click.IntRange(32, 1024), default=224, show_default=True)
@options.scales
@options.labs
@options.abnormal
@options.split_by
@click.option("--arff", type=options.PATH, help="A folder to write the features to, for Weka.")
@options.seed
@options.weights
@options.cache
@options.report
@as_json
def command(
    data: tuple[Path, ...],
    backbones: tuple[str, ...],
    models: tuple[Path, ...],
    pixels: tuple[str, ...],
    input_px: int,
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    abnormal: tuple[str, ...],
    split_by: str,
    arff: Path | None,
    seed: int,
    weights: Path | None,
    cache: Path,
    report: Path | None,
    as_json: bool,
) -> None:
    """Compare the FMMN over θ with classical classifiers, on ResNet's features or your own."""
    if models and len(pixels) != 1:
        raise CallError("With --model, say how it wants pixels scaled: give one --pixels.")
    labelled, abnormal = options.for_task(
        options.read_data(data, scales, labs), "all-classes", abnormal
    )
    options.import_tensorflow()
    from convert.report import pages
    from convert.studies.extractors import backbone_features, own_features
    from convert.studies.feature_study import run_study

    crops = list(labelled.crops(RECIPES["default"].crop_um if labelled.fields else None))
    features = dict(own_features(models, crops, input_px, pixels[0])) if models else {}
    for name in backbones or (() if models else PAPERS_BACKBONES):
        features[name] = backbone_features(name, crops, input_px, weights, cache)
    results = run_study(features, labelled, abnormal, split_by, seed, arff)
    names = [path.resolve().name for path in data]
    content = {"data": names, "split_by": split_by, "seed": seed, "results": results}
    page = report or options.page_for("fmmn-study", content)
    pages.write_report(page, "feature_study.html", content)
    if as_json:
        click.echo(pages.as_json(content))
        return
    for result in results:
        click.echo(f"{result.features}, {result.task}: percent of {result.test_cells} test cells")
        fmmn = next(row for row in result.fmmn if row.theta == result.chosen_theta)
        rows = {**result.classifiers, f"FMMN, θ {fmmn.theta:g}": fmmn.scores}
        print_scores([(name, scores, None) for name, scores in rows.items()])
        click.echo()
    click.echo(f"The report is {page}.")
