"""The slide rule on slides simulated from fields that the bundle has never seen.

python -m benchmarks.slide_simulation CRIC_FOLDER --um-per-px 0.228

The bundle's rule was set on its validation fields. Only its test fields are drawn on here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from convert.data import seen
from convert.data.layouts import read_datasets
from convert.evaluation.scored_fields import ScoredField, score_field
from edge.base.records import Cell
from edge.bundle.files import load_bundle
from edge.cli import options
from edge.rules.outcome import SlideRule, excess
from edge.rules.tally import Tally
from edge.screening.screener import Screener

SIZES = (500, 5000, 12000)
SLIDES = 1000
GALLERY = 30
HIGH_GRADE = ("HSIL", "SCC")


@dataclass(frozen=True)
class Lesion:
    """So many cells of these classes, or else that share of the slide's."""

    name: str
    classes: tuple[str, ...] = ()
    share: float = 0.0
    cells: int = 0


LESIONS = (
    Lesion("Normal"),
    Lesion("1% HSIL or SCC", HIGH_GRADE, share=0.01),
    Lesion("1% LSIL", ("LSIL",), share=0.01),
    Lesion("5% LSIL", ("LSIL",), share=0.05),
    Lesion("Five HSIL or SCC", HIGH_GRADE, cells=5),
)


def scores(cells: Sequence[Cell | None], rule: SlideRule) -> np.ndarray:
    """A row for each cell: whether it was found, its abnormality, and each sign."""
    rows = np.zeros((len(cells), 2 + len(rule.signs)))
    for row, cell in zip(rows, cells, strict=True):
        if cell:
            row[:] = 1, cell.abnormality, *(sign.shown_by(cell) for sign in rule.signs)
    return rows


def simulate(
    healthy: Sequence[np.ndarray], sick: np.ndarray, lesion: Lesion, size: int, rule: SlideRule
) -> tuple[float, float]:
    """The shares of slides with priority, and with one of the lesion's cells in the gallery."""
    rng, count = np.random.default_rng(0), lesion.cells or round(lesion.share * size)
    lengths = np.array([len(field) for field in healthy])
    priority = shown = 0
    for _ in range(SLIDES):
        drawn = rng.integers(len(healthy), size=size // lengths.min() + 1)
        drawn = drawn[: lengths[drawn].cumsum().searchsorted(size) + 1]
        background = np.concatenate([healthy[at] for at in drawn])[: size - count]
        planted = sick[rng.integers(len(sick), size=count)] if count else background[:0]
        found, _, *counts = np.concatenate([background, planted]).sum(axis=0).astype(int).tolist()
        suspicious = {sign.name: n for sign, n in zip(rule.signs, counts, strict=True)}
        priority += excess(Tally(cells=found, suspicious=suspicious), rule) > 1
        shown += bool(count and (background[:, 1] >= planted[:, 1].max()).sum() < GALLERY)
    return priority / SLIDES, shown / SLIDES


def report(fields: Sequence[ScoredField], abnormal: Sequence[str], rule: SlideRule) -> None:
    pools = {
        "wholly normal fields": [field for field in fields if field.is_normal(abnormal)],
        "those, and the normal cells of the other fields": fields,
    }
    for name, pool in pools.items():
        healthy = [scores(cells, rule) for field in pool if (cells := field.healthy(abnormal))]
        total, _, *alarms = np.concatenate(healthy).sum(axis=0).astype(int).tolist()
        click.echo(f"\nBackground: {name} ({len(healthy)} fields, {total} cells, signs {alarms})")
        click.echo(f"Priority (and in the top {GALLERY}) at {', '.join(map(str, SIZES))} cells")
        for lesion in LESIONS:
            planted = [[c for label, c in f.labelled if label in lesion.classes] for f in fields]
            sick = scores([cell for cells in planted for cell in cells], rule)
            results = [simulate(healthy, sick, lesion, size, rule) for size in SIZES]
            columns = [f"{p:.1%}" + f" ({top:.1%})" * bool(len(sick)) for p, top in results]
            drawn_on = f"{len(sick)} cells of {sum(map(bool, planted))} fields"
            signs = sick[:, 2:].sum(axis=0).astype(int).tolist()
            click.echo(f"| {lesion.name} | {' | '.join(columns)} | {drawn_on}, signs {signs} |")


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--um-per-px", type=float, required=True)
@options.bundle
def main(folder: Path, um_per_px: float, bundle_path: Path) -> None:
    """Simulate slides from the labelled fields in FOLDER that did not shape the bundle."""
    bundle, data = load_bundle(bundle_path), read_datasets([folder], [um_per_px])
    used = seen.groups_seen_by(bundle, data)
    screener, rule = Screener(bundle), bundle.manifest.slide_rule
    fields = [score_field(screener, f) for f in data.fields if f.group not in used]
    if rule is None or not any(field.is_normal(bundle.manifest.abnormal) for field in fields):
        raise click.UsageError("This needs a slide rule, and normal fields unseen by the bundle.")
    for sign in rule.signs:
        click.echo(f"{sign}: allows {[round(sign.allowed(size), 1) for size in SIZES]}")
    report(fields, bundle.manifest.abnormal, rule)


if __name__ == "__main__":
    main()
