"""Measured figures as text."""

from collections.abc import Sequence
from dataclasses import astuple
from itertools import repeat

import click

from convert.evaluation.figures import (
    CellFigures,
    Difference,
    Evaluation,
    FieldFigures,
    SampleFigures,
)
from convert.studies.scores import Scores
from convert.tuning.record import Conversion
from edge.bundle.manifest import Manifest
from edge.cli.summary import print_table


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def _print_cells(cells: CellFigures) -> None:
    auc = "n/a" if cells.auc is None else f"{cells.auc:.3f}"
    click.echo(
        f"\n{cells.cells} cells in {cells.groups} groups\n"
        f"AUC {auc}; at the flag, sensitivity {_percent(cells.sensitivity)} and specificity"
        f" {_percent(cells.specificity)}; right class {_percent(cells.accuracy)}\n"
    )
    print_table(
        ("True \\ called", *next(iter(cells.confusion.values()))),
        [(name, *map(str, row.values())) for name, row in cells.confusion.items()],
    )


def _print_fields(fields: FieldFigures) -> None:
    click.echo(
        f"\n{fields.nuclei} labelled nuclei in {fields.fields} fields,"
        f" of which the frame checks rejected {fields.rejected_count}\n"
        f"Finder: F1 {fields.f1:.3f}, precision {_percent(fields.precision)},"
        f" recall {_percent(fields.recall)}\n"
        f"Of {fields.abnormal_nuclei} abnormal nuclei, {_percent(fields.abnormal_found)} were found"
        f" and {_percent(fields.abnormal_found_and_flagged)} found and flagged;"
        f" of the normal ones, {_percent(fields.normal_flagged)} were flagged"
    )


def _print_samples(samples: SampleFigures, kind: str, score: str, alert: str) -> None:
    auc = "n/a" if samples.auc is None else f"{samples.auc:.3f}"
    click.echo(
        f"\n{samples.count} {kind} of known class, {samples.with_no_cell} of them rejected or with"
        f" no cell\nAUC by {score} {auc}"
    )
    for name, rate in (("abnormal", samples.abnormal_alerted), ("normal", samples.normal_alerted)):
        if rate:
            click.echo(f"Of {rate.count} {name} {kind}, {rate.share:.1%} had {alert}")


def print_differences(rows: Sequence[Difference], other: str) -> None:
    click.echo(f"\nAgainst bundle {other[:12]}, on the same items:")
    print_table(
        ("On", "Measure", "Of", "This", "Other", "Difference (95% interval)", "This one is"),
        [
            (
                *(row.level, row.measure, str(row.count), f"{row.value:.3f}", f"{row.other:.3f}"),
                f"{row.difference:+.3f}"
                + (" ({:+.3f} to {:+.3f})".format(*row.interval) if row.interval else ""),
                row.verdict,
            )
            for row in rows
        ],
    )


def print_evaluation(evaluation: Evaluation) -> None:
    for caveat in evaluation.caveats:
        click.echo(caveat)
    if evaluation.cells:
        _print_cells(evaluation.cells)
    if evaluation.fields:
        _print_fields(evaluation.fields)
    if fields := evaluation.diagnosed_fields:
        _print_samples(fields, "fields", "the worst cell", "a flagged cell")
        rates = fields.cells_flagged_by_class.items()
        rows = [(name, str(rate.count), _percent(rate.share)) for name, rate in rates]
        print_table(("In fields of class", "Cells", "Flagged"), rows)
    if evaluation.slides:
        _print_samples(evaluation.slides, "slides", "score", "priority")


def print_conversion(manifest: Manifest, conversion: Conversion) -> None:
    chosen = {name: trials[-1] for name, trials in conversion.quantization.items()}
    print_table(
        ("Model", "Scheme", "MB", "ms", "Same label as float on test cells"),
        [
            (
                *(name, trial.scheme, f"{trial.size_mb:.1f}", f"{trial.latency_ms:.1f}"),
                _percent(conversion.same_label_on_test.get(name)),
            )
            for name, trial in chosen.items()
        ],
    )
    click.echo(f"\nCells are flagged from an abnormality of {manifest.flag_threshold:.3f}.")
    click.echo("On the test groups, which played no part in any setting:")
    print_evaluation(conversion.test)


def print_scores(rows: Sequence[tuple[str, Scores, Scores | None]]) -> None:
    """Each row is a method's name, its scores, and their spread if it has folds."""

    def columns(scores: Scores, spread: Scores | None) -> list[str]:
        spreads = [f" ± {value:.2f}" for value in astuple(spread)] if spread else repeat("")
        return [f"{value:.2f}{text}" for value, text in zip(astuple(scores), spreads, strict=False)]

    headings = ("Method", "Accuracy", "Precision", "Recall", "Specificity", "F1")
    print_table(headings, [(name, *columns(mean, spread)) for name, mean, spread in rows])
