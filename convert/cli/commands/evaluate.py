"""`edge-convert evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from convert.cli import options
from convert.cli.printing import print_differences, print_evaluation
from convert.data.seen import groups_seen_by
from convert.training.base_bundle import named_bundle
from edge.cli.options import as_json


@click.command("evaluate")
@click.argument("bundle_path", metavar="BUNDLE", type=options.PATH)
@options.data
@click.option(
    "--against",
    type=options.PATH,
    metavar="OTHER",
    help="A bundle to compare it with, on the same items.",
)
@options.scales
@options.labs
@options.renames
@options.task
@options.abnormal
@options.report
@as_json
def command(
    bundle_path: Path,
    data: tuple[Path, ...],
    against: Path | None,
    scales: tuple[float, ...],
    labs: tuple[str, ...],
    renames: tuple[str, ...],
    task: str,
    abnormal: tuple[str, ...],
    report: Path | None,
    as_json: bool,
) -> None:
    """Measure a bundle on labelled DATA, leaving out the groups that it was made from.

    BUNDLE and OTHER are folders, or `shipped` for the bundle that comes with edge-screen.
    """
    from convert.evaluation.comparison import compare
    from convert.evaluation.evaluate import as_seen_by, evaluate
    from convert.report.bundle_report import write_bundle_report

    bundles = [named_bundle(path) for path in (bundle_path, against) if path]
    labelled = options.read_data(data, scales, labs, renames=renames)
    if task == options.TWO_CLASS or abnormal:
        labelled, _ = options.for_task(labelled, options.TWO_CLASS, abnormal)
    seen = {group for bundle in bundles for group in groups_seen_by(bundle, labelled)}
    views = [as_seen_by(bundle.manifest, labelled) for bundle in bundles]
    evaluated, *others = (evaluate(*pair, seen) for pair in zip(bundles, views, strict=True))
    figures = {"type": "evaluation", "bundle": bundles[0].identity, **asdict(evaluated.figures)}
    other, differences = None, []
    if others:
        other, differences = bundles[1].identity, compare(evaluated, others[0])
        rows = [asdict(row) | {"verdict": row.verdict} for row in differences]
        figures |= {"against": {"bundle": other, **asdict(others[0].figures)}, "differences": rows}
    page = report or options.page_for("evaluation", figures)
    write_bundle_report(page, bundles[0], evaluated, other, differences)
    if as_json:
        click.echo(json.dumps({**figures, "report": str(page)}))
        return
    print_evaluation(evaluated.figures)
    if other:
        print_differences(differences, other)
    click.echo(f"\nThe report is {page}.")
