"""`edge-convert evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from convert.cli import options
from convert.cli.printing import print_evaluation
from convert.data.layouts import read_datasets
from edge.bundle.files import load_bundle
from edge.cli.options import as_json, um_per_px


@click.command("evaluate")
@click.argument("bundle_path", metavar="BUNDLE", type=options.PATH)
@options.data
@um_per_px
@options.task
@options.abnormal
@options.report
@as_json
def command(
    bundle_path: Path,
    data: tuple[Path, ...],
    um_per_px: float | None,
    task: str,
    abnormal: tuple[str, ...],
    report: Path | None,
    as_json: bool,
) -> None:
    """Measure a bundle on labelled DATA, leaving out the groups that it was made from."""
    from convert.evaluation.evaluate import evaluate
    from convert.report.bundle_report import write_bundle_report

    bundle = load_bundle(bundle_path)
    two_class = task == options.TWO_CLASS or abnormal
    labelled = (
        options.read_task(data, options.TWO_CLASS, abnormal)[0]
        if two_class
        else read_datasets(data)
    )
    evidence = evaluate(bundle, labelled, um_per_px)
    figures = {"type": "evaluation", "bundle": bundle.identity, **asdict(evidence.figures)}
    page = report or options.page_for("evaluation", figures)
    write_bundle_report(page, bundle, evidence)
    if as_json:
        click.echo(json.dumps({**figures, "report": str(page)}))
    else:
        print_evaluation(evidence.figures)
        click.echo(f"\nThe report is {page}.")
