"""`edge-screen learn` on five normal and two abnormal LBC slides, measured on other slides.

python -m benchmarks.site_learning DATA [--half choosing]

The slides that it learns from are of the choosing half. Their results are the data set's, and
their cells are model-labelled: on an abnormal slide, those for which the bundle's evidence is
strongest are signed as abnormal. A cytologist's marks would be better.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.labs import HALVES, Sample, lbc_slides, scanned, unseen_cric
from convert.data.datasets import Dataset
from edge.base.records import Outcome, Slide
from edge.bundle.files import Bundle, load_bundle
from edge.cli import options
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.outcome import evidence
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener
from edge.screening.site import Site
from edge.station.review import Review
from edge.store.store import Store

NORMAL_SLIDES = 5
ABNORMAL_CLASSES = ("HSIL", "LSIL")
MARKED_CELLS = 20
SIGNER, PIN = "model-labelled", "314159"


def sign(store: Store, sample: Sample) -> None:
    number = store.slides.id_of(sample.name)
    slide = store.slides.stored(number)
    if sample.abnormal:
        cells = store.frames.cells(store.frames.cells_as_found(number))
        cells.sort(key=lambda found: -evidence(slide.abnormal, found.cell))
        for found in cells[:MARKED_CELLS]:
            store.reviews.mark(found.id, sample.label, SIGNER)
    statement = Statement(Adequacy.SATISFACTORY, Result(sample.label), glass_read=True)
    Review(store).sign(number, statement, SIGNER, PIN, Review(store).version(number))


def sensitivity(bundle: Bundle, cric: Dataset, site: Site | None) -> str:
    sick = Dataset(tuple(c for c in cric.cell_images if c.label in bundle.manifest.abnormal))
    crops = list(sick.crops(bundle.manifest.crop_um))
    return f"{np.mean([v.flagged for v in Ensemble(bundle).judge(crops, site=site)]):.1%}"


def figures(samples: list[Sample], slides: list[Slide]) -> dict[str, object]:
    normal, sick = (
        [slide for sample, slide in zip(samples, slides, strict=True) if sample.abnormal == kind]
        for kind in (False, True)
    )

    def with_priority(among: list[Slide]) -> int:
        return sum(slide.outcome is Outcome.PRIORITY_REVIEW for slide in among)

    return {
        f"False flags on {len(normal)} normal slides": sum(s.flagged_count for s in normal),
        "Normal slides with priority": with_priority(normal),
        f"Flags on {len(sick)} abnormal slides": sum(slide.flagged_count for slide in sick),
        "Abnormal slides with priority": with_priority(sick),
        "Their scores": ", ".join(f"{slide.score:.2f}" for slide in sick),
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--half", type=click.Choice(HALVES), default="reported", show_default=True)
@options.bundle
def main(data: Path, half: str, bundle_path: Path) -> None:
    bundle, choosing = load_bundle(bundle_path), lbc_slides(data / "lbc", "choosing")
    taught = [sample for sample in choosing if not sample.abnormal][:NORMAL_SLIDES]
    taught += [next(s for s in choosing if s.label == label) for label in ABNORMAL_CLASSES]
    others = [sample for sample in lbc_slides(data / "lbc", half) if sample not in taught]
    screener = Screener(bundle)
    with TemporaryDirectory() as folder, (store := Store(Path(folder))).connected():
        store.people.add(SIGNER, "only for this benchmark", PIN)
        for sample in taught:
            scanned(store, screener, sample)
            sign(store, sample)
        before = figures(others, [scanned(store, screener, sample) for sample in others])
        learn = [sys.executable, "-m", "edge", "learn", "--bundle", str(bundle_path)]
        subprocess.run(learn, env=os.environ | {"EDGE_SCREEN_DATA": folder}, check=False)
        after = figures(others, [scanned(store, screener, sample, " again") for sample in others])
        site = store.learned.site(store.learned.in_use(bundle.identity))
    if half == "reported":
        cric, name = unseen_cric(data, bundle), "Sensitivity on CRIC's test crops"
        before[name], after[name] = (sensitivity(bundle, cric, used) for used in (None, site))
    click.echo(f"\n| The {half} half | Before | After |\n| --- | --- | --- |")
    for name, value in before.items():
        click.echo(f"| {name} | {value} | {after[name]} |")


if __name__ == "__main__":
    main()
