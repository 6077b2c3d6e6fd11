"""`edge-convert evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from convert.cli import options
from convert.cli.printing import print_evaluation
from edge.bundle.files import load_bundle
from edge.cli.options import as_json


@click.command("evaluate")
@click.argument("bundle_path", metavar="BUNDLE", type=options.PATH)
@options.data
@options.scales
@options.labs
@options.task
@options.abnormal
@options.report
@as_json
def command(
    bundle_path: Path,
    data: tuple[Path, ...],
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    task: str,
    abnormal: tuple[str, ...],
    report: Path | None,
    as_json: bool,
) -> None:
    """Measure a bundle on labelled DATA, leaving out the groups that it was made from."""
    from convert.evaluation.evaluate import evaluate
    from convert.report.bundle_report import write_bundle_report

    bundle = load_bundle(bundle_path)
    labelled = options.read_data(data, scales, labs)
    if task == options.TWO_CLASS or abnormal:
        labelled, _ = options.for_task(labelled, options.TWO_CLASS, abnormal)
    evaluated = evaluate(bundle, labelled)
    figures = {"type": "evaluation", "bundle": bundle.identity, **asdict(evaluated.figures)}
    page = report or options.page_for("evaluation", figures)
    write_bundle_report(page, bundle, evaluated)
    if as_json:
        click.echo(json.dumps({**figures, "report": str(page)}))
    else:
        print_evaluation(evaluated.figures)
        click.echo(f"\nThe report is {page}.")
