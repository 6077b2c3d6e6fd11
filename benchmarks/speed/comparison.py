"""`edge-screen run` against the paper's networks and a peer runtime, on the same fields."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median

import click

from benchmarks.speed import baseline, peer
from benchmarks.speed.crops import sample_crops
from benchmarks.speed.runs import Job, numpy_import_seconds
from benchmarks.speed.schemes import cache_option
from benchmarks.speed.tables import print_table
from convert.data.classes import known_abnormal
from convert.data.datasets import Field
from convert.data.layouts import read_datasets
from edge.bundle.files import load_bundle
from edge.bundle.interpreter import RUNTIME, TFLITE_RUNTIME
from edge.cli import options
from edge.imaging.scaling import resize

THREADS = (1, 2)
# The time per stage is taken on every so many fields.
STAGE_STEP = 3
STARTS = 5


def _evenly(fields: Sequence[Field], count: int) -> list[Field]:
    """From sparse to crowded, so that they hold as many cells as the folder's do."""
    ranked = sorted(fields, key=lambda field: len(field.nuclei))
    return [
        ranked[at] for at in sorted({int((n + 0.5) * len(ranked) / count) for n in range(count)})
    ]


def _on(job: Job, fields: Sequence[Field]) -> Job:
    return replace(job, sources=sorted(field.path for field in fields))


def _pipeline_rows(
    job: Job, pythons: Mapping[str, str], labelled: int, per_cell: Mapping[int, float]
) -> Iterator[list[str]]:
    for (runtime, python), all_models in product(pythons.items(), (False, True)):
        seconds = {}
        for threads in THREADS:
            run = replace(job, python=python, all_models=all_models, threads=threads).run()
            seconds[threads] = run.seconds
            under_way = (run.seconds - run.moments[0].seconds) / max(1, len(job.sources) - 1)
            yield [
                *("`--all-models`" if all_models else "default", runtime, str(threads)),
                f"{run.seconds / len(job.sources) * 1e3:.1f}",
                f"{labelled * per_cell[threads] / run.seconds:.1f}",
                # With more threads, further fields are under way by the time of the first result.
                f"{labelled * per_cell[1] / under_way / len(job.sources):.1f}" * (threads == 1),
                f"{seconds[1] / run.seconds:.2f}",
                *(f"{run.cells} ({run.cleared})", f"{run.peak_mb:.0f}"),
            ]


def _stage_rows(jobs: Sequence[Job]) -> Iterator[list[str]]:
    columns = []
    for job in jobs:
        run = job.run("benchmarks.speed.stages")
        stages = json.loads(run.notes.splitlines()[-1])
        stages["Start-up and the rest"] = run.seconds - sum(stages.values())
        columns.append({name: seconds / len(job.sources) for name, seconds in stages.items()})
    for name in columns[0]:
        yield [name, *(f"{column[name] * 1e3:.1f}" for column in columns)]


def _start_rows(job: Job, pythons: Mapping[str, str]) -> Iterator[list[str]]:
    for (runtime, python), threads in product(pythons.items(), THREADS):
        timed, numpy = replace(job, python=python, threads=threads), numpy_import_seconds(python)
        first = median(timed.run().moments[0].seconds for _ in range(STARTS))
        yield [runtime, str(threads), f"{first:.2f}", f"{numpy:.2f}", f"{first / numpy:.1f}"]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--um-per-px", type=float, required=True)
@options.bundle
@cache_option
@click.option("--tflite-runtime", metavar="PYTHON", help="A Python that has it and not LiteRT.")
@click.option("--fields", type=click.IntRange(1), help="Use only so many.  [default: all]")
@click.option("--cells", type=click.IntRange(1), default=60, help="To time the networks on.")
@click.option("--prepare", is_flag=True, help="Fill the cache, and time nothing.")
def compare(
    folder: Path,
    um_per_px: float,
    bundle_path: Path,
    cache: Path,
    tflite_runtime: str | None,
    fields: int | None,
    cells: int,
    prepare: bool,
) -> None:
    """Time the baseline, the peer and whole runs on a folder of labelled fields."""
    everything, bundle = read_datasets([folder], [um_per_px]).fields, load_bundle(bundle_path)
    mixed = _evenly(everything, fields or len(everything))
    normal = [f for f in mixed if all(known_abnormal(n.label) is False for n in f.nuclei)]
    sets = {name: chosen for name, chosen in (("Mixed", mixed), ("All-normal", normal)) if chosen}
    crops = sample_crops(folder, um_per_px, baseline.PAPER.crop_um, cells)
    side = baseline.PAPER.input_px
    scaled = [resize(crop, side, side) / 255 for crop in crops]
    cache.mkdir(parents=True, exist_ok=True)
    baseline.prepare(cache, scaled)
    peer.prepare(cache, bundle)
    if prepare:
        return

    per_cell = {
        scheme: {n: baseline.time_baseline(cache, scheme, n, scaled) for n in THREADS}
        for scheme in baseline.SCHEMES
    }
    floats = per_cell["float32"]
    print_table(
        f"The paper's three networks on {RUNTIME}, timed on {len(crops)} cells",
        ["Weights", "Threads", "ms a cell", "Times the baseline"],
        (
            [scheme, str(n), f"{seconds * 1e3:.1f}", f"{floats[n] / seconds:.1f}"]
            for scheme, timed in per_cell.items()
            for n, seconds in timed.items()
        ),
    )
    pythons = {RUNTIME: sys.executable} | (
        {TFLITE_RUNTIME: tflite_runtime} if tflite_runtime else {}
    )
    job = Job((), um_per_px, bundle_path)
    headings = ["Mode", "Interpreter", "Threads", "ms a field", "Times the baseline"]
    headings += ["After the first field", "Times one thread", "Cells (cleared)", "Peak MB"]
    for name, chosen in sets.items():
        labelled = sum(len(field.nuclei) for field in chosen)
        print_table(
            f"{name}: {len(chosen)} fields with {labelled} labelled cells, on which the baseline"
            f" takes {labelled * floats[1] / len(chosen) * 1e3:.0f} ms a field",
            headings,
            _pipeline_rows(_on(job, chosen), pythons, labelled, floats),
        )
    samples = [_on(job, _evenly(chosen, -(-len(mixed) // STAGE_STEP))) for chosen in sets.values()]
    print_table("ms a field by default, on one thread", ["Stage", *sets], _stage_rows(samples))
    print_table(
        "Start-up",
        ["Interpreter", "Threads", "First result, s", "Importing NumPy, s", "Ratio"],
        _start_rows(_on(job, _evenly(everything, 3)), pythons),
    )
    peer.print_peers(cache, bundle, crops)
    drift = baseline.time_baseline(cache, "float32", 1, scaled) / floats[1] - 1
    click.echo(f"\nTimed again at the end, the baseline differs by {drift:+.1%}.")
