"""What triage and the early exit lose against `--all-models`, on CRIC fields unseen in training.

python -m benchmarks.shortcuts DATA
"""

from collections import Counter
from pathlib import Path

import click

from benchmarks.labs import unseen_cric
from convert.data.classes import is_high_grade
from convert.evaluation.scored_fields import score_field
from edge.bundle.files import load_bundle
from edge.cli import options
from edge.screening.screener import Screener


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=click.Path(exists=True, path_type=Path))
@options.bundle
def main(folder: Path, bundle_path: Path) -> None:
    bundle = load_bundle(bundle_path)
    screeners = Screener(bundle), Screener(bundle, all_models=True)
    counts: Counter[str] = Counter()
    for field in unseen_cric(folder, bundle).fields:
        quick, full = (score_field(screener, field) for screener in screeners)
        for cell, whole in zip(quick.found, full.found, strict=True):
            ran = len(cell.members)
            counts[f"Cells that met {ran} members"] += 1
            changed = cell.label != whole.label
            counts[f"Labels changed by {'the early exit' if ran else 'triage'}"] += changed
        for (label, found), (_, judged) in zip(quick.labelled, full.labelled, strict=True):
            if found and judged and judged.flagged and label in bundle.manifest.abnormal:
                kind = "High-grade" if is_high_grade(label) else "Other abnormal"
                counts[f"{kind} cells flagged by all members"] += 1
                counts[f"{kind} cells lost by default"] += not found.flagged
    for name, count in sorted(counts.items()):
        click.echo(f"{name}: {count}")


if __name__ == "__main__":
    main()
