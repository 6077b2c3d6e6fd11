"""`edge-screen learn` in two laboratories: from ten slides' diagnoses, and from flawed sets.

python -m benchmarks.site_learning DATA [--bundle PATH]

It learns from the choosing half, and is measured by scanning the reported half before and after.
SIPaKMeD has no slides, so its fields are dealt into ten. Its koilocytotic fields are given as LSIL,
and its dyskeratotic ones as HSIL. No cell is marked.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import click
import numpy as np

from benchmarks import teaching_sets
from benchmarks.labs import Sample, lbc_slides, scanned, sipakmed_fields, unseen_cric
from benchmarks.other_labs.rows import Row, auc, flagged, share
from convert.data.datasets import Dataset
from edge.base.records import Outcome
from edge.bundle.files import load_bundle
from edge.bundle.manifest import slide_rule_in
from edge.cli import options
from edge.rules.bethesda import Result
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener
from edge.store.store import Store, scratch_store
from edge.transfer.summary import summary_of
from edge.upkeep.learning.gathering import known_slide
from edge.upkeep.learning.known_slide import KnownSlide

NORMAL_SLIDES = 6
LBC_ABNORMAL_SLIDES = {"HSIL": 2, "LSIL": 1, "SCC": 1}
SIPAKMED_ABNORMAL = {"im_Koilocytotic": "LSIL", "im_Dyskeratotic": "HSIL"}
# A child's `ru_maxrss` starts at its parent's, so the command tells its own peak as it ends.
MEASURED_COMMAND = (
    "import atexit, runpy, sys;"
    "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()));"
    "runpy.run_module('edge', run_name='__main__')"
)


def dealt(samples: Sequence[Sample], label: str, count: int) -> list[Sample]:
    """Their fields, dealt in turn into so many slides."""
    paths = [path for sample in samples for path in sample.paths]
    return [
        replace(samples[0], name=f"{label}-part{at}", label=label, paths=(*paths[at::count],))
        for at in range(count)
    ]


def diagnose(store: Store, samples: Iterable[Sample]) -> None:
    for sample in samples:
        store.diagnoses.record(store.slides.id_of(sample.name), Result(sample.label))


def learn(store: Store, bundle_path: Path) -> Iterator[Row]:
    call = [sys.executable, "-c", MEASURED_COMMAND, "learn", "--json", "--threads=1"]
    environment, start = os.environ | {"EDGE_SCREEN_DATA": str(store.folder)}, time.monotonic()
    done = subprocess.run(
        [*call, f"--bundle={bundle_path}"], env=environment, capture_output=True, text=True
    )
    seconds = time.monotonic() - start
    if not done.stdout:
        raise click.ClickException(done.stderr)
    report, peak_kb = json.loads(done.stdout), int(done.stderr.split("VmHWM:")[1].split()[0])
    answer = report["refusal"] or "accepted"
    yield "`learn`", f"{answer}, in {seconds:.0f} s and {peak_kb * 1024 / 1e6:.0f} MB"
    yield "Slides in doubt", ", ".join(doubt["slide"] for doubt in report["doubts"]) or "none"


def measured(store: Store, screener: Screener, samples: Sequence[Sample], mark: str) -> list[Row]:
    """A rejected field shows nothing, and so counts as a miss if it is abnormal."""
    slides = [scanned(store, screener, sample, mark) for sample in samples]
    tops = (store.frames.ranking(store.slides.id_of(slide.barcode))[:1] for slide in slides)
    worst = [sum(found.cell.abnormality for found in store.frames.cells(top)) for top in tops]
    sick = np.array([sample.abnormal for sample in samples])
    priority = np.array([slide.outcome is Outcome.PRIORITY_REVIEW for slide in slides])
    return [
        auc("AUC by the worst cell", sick, worst, None),
        auc("AUC by score", sick, [slide.score for slide in slides], None),
        flagged("Normal ones' cells flagged", list(compress(slides, ~sick))),
        flagged("Abnormal ones' cells flagged", list(compress(slides, sick))),
        share("Normal ones with priority", priority[~sick]),
        share("Abnormal ones with priority", priority[sick]),
    ]


def sensitivity(store: Store, screener: Screener, lesions: Dataset) -> Row:
    bundle = screener.bundle
    site = store.learned.site(store.learned.in_use(bundle.identity))
    verdicts = Ensemble(bundle).judge([*lesions.crops(bundle.manifest.crop_um)], site=site)
    hits = [verdict.flagged for verdict in verdicts]
    return share("CRIC's abnormal test crops flagged", hits, np.array(lesions.groups))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo()
    for row in (headings, ["---"] * len(headings), *rows):
        click.echo(f"| {' | '.join(map(str, row))} |")


def fit_and_measure(
    store: Store,
    screener: Screener,
    bundle_path: Path,
    samples: tuple[Sequence[Sample], Sequence[Sample]],
    lesions: Dataset,
) -> list[tuple[str, str, str]]:
    """`samples` are those that are taught, and those that are reported on."""
    taught, reported = samples
    for sample in taught:
        scanned(store, screener, sample)
    diagnose(store, taught)
    before = [*measured(store, screener, reported, ""), sensitivity(store, screener, lesions)]
    learning = [(name, "", value) for name, value in learn(store, bundle_path)]
    after = [*measured(store, screener, reported, " after"), sensitivity(store, screener, lesions)]
    return [(*was, now) for was, (_, now) in zip(before, after, strict=True)] + [*learning]


def known(store: Store, screener: Screener, samples: Sequence[Sample]) -> list[KnownSlide]:
    """As `learn` reads them. Those that the store lacks are scanned first."""
    bundle = screener.bundle
    for sample in samples:
        if not store.slides.find(sample.name):
            scanned(store, screener, sample)
    diagnose(store, samples)
    rule, ensemble = slide_rule_in(bundle.manifest_text.decode()), Ensemble(bundle)
    summaries = (summary_of(store, store.slides.id_of(sample.name)) for sample in samples)
    return [s for each in summaries if (s := known_slide(store, bundle, rule, ensemble, each))]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@options.bundle
def main(data: Path, bundle_path: Path) -> None:
    screener = Screener(bundle := load_bundle(bundle_path))
    cric = unseen_cric(data, bundle).cell_images
    lesions = Dataset(tuple(cell for cell in cric if cell.label in bundle.manifest.abnormal))
    click.echo(f"Bundle {bundle.identity[:12]}. Intervals are of 95%.")

    fields = sipakmed_fields(data / "sipakmed", "choosing")
    taught = dealt([field for field in fields if not field.abnormal], "NILM", NORMAL_SLIDES)
    for name, label in SIPAKMED_ABNORMAL.items():
        taught += dealt([field for field in fields if field.label == name], label, 2)
    with scratch_store() as store:
        samples = taught, sipakmed_fields(data / "sipakmed", "reported")
        rows = fit_and_measure(store, screener, bundle_path, samples, lesions)
        print_table(("SIPaKMeD's fields", "Before", "After"), rows)

    choosing, reported = (lbc_slides(data / "lbc", half) for half in ("choosing", "reported"))
    taught = []
    for label, count in {"NILM": NORMAL_SLIDES, **LBC_ABNORMAL_SLIDES}.items():
        taught += [slide for slide in choosing if slide.label == label][:count]
    with scratch_store() as store:
        rows = fit_and_measure(store, screener, bundle_path, (taught, reported), lesions)
        print_table(("LBC's slides", "Before", "After"), rows)
        # There is one low-grade slide, and a set with no high grade needs three.
        low_grade = dealt([slide for slide in choosing if slide.label == "LSIL"], "LSIL", 3)
        pool = known(store, screener, [s for s in choosing if s.label != "LSIL"] + low_grade)
        unseen = known(store, screener, [s for s in reported if s.label in ("HSIL", "SCC")])
    high_grade = [slide for slide in (*pool, *unseen) if slide.high_grade]
    rule = slide_rule_in(bundle.manifest_text.decode())
    print_table(teaching_sets.HEADINGS, teaching_sets.rows(bundle, rule, pool, high_grade))
    click.echo(f"\nEach accepted change was tried on {len(high_grade)} high-grade slides.")


if __name__ == "__main__":
    main()
