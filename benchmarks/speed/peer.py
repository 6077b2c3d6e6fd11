"""The bundle's members on LiteRT against the runtimes that a user might pick instead."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click
import numpy as np

from benchmarks.speed import peer_ncnn, peer_onnx, schemes
from benchmarks.speed.baseline import seconds_per_cell
from benchmarks.speed.crops import sample_crops
from benchmarks.speed.tables import print_table
from edge.base.durable import write_atomically
from edge.bundle.files import Bundle, load_bundle
from edge.bundle.interpreter import RUNTIME, TfliteModel
from edge.cli import options
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize

ONNX, NCNN = "ONNX Runtime", "ncnn"
PACKAGES = {ONNX: peer_onnx.PACKAGES, NCNN: peer_ncnn.PACKAGES}
THREADS = (1, 2)
ROUNDS = 3
# A form whose logits lie further from the bundled member's is no longer that member.
LARGEST_GAP = 0.5
Cells = Sequence[Pixels]
Load = Callable[[int], Callable[[Pixels], list[np.ndarray]]]


class Trial(NamedTuple):
    """`gap` is the mean over the cells of the largest difference in a logit."""

    form: str
    seconds: float
    gap: float


def installed() -> list[str]:
    return [peer for peer, packages in PACKAGES.items() if all(map(find_spec, packages))]


def _sources(cache: Path, bundle: Bundle, member: str) -> tuple[Path, Path]:
    bundled, float32 = (schemes.file(cache, bundle, member, s) for s in ("bundled", "float32"))
    return bundled, float32


def prepare(cache: Path, bundle: Bundle) -> None:
    """Convert what the installed peers need and the cache lacks."""
    if peers := installed():
        schemes.prepare(cache, bundle, ["float32"])
    if ONNX in peers:
        sources = {
            spec.file: _sources(cache, bundle, spec.file) for spec in bundle.manifest.members
        }
        for member, (bundled, _) in sources.items():
            write_atomically(bundled, bundle.files[member])
        peer_onnx.prepare([file for pair in sources.values() for file in pair])


def logits_gap(logits: np.ndarray, outputs: Iterable[np.ndarray]) -> float:
    """The converters drop the outputs' names, and a debris score may follow the logits."""
    fitting = (out for out in outputs if len(out) - len(logits) in (0, 1))
    return min(float(abs(out[: len(logits)] - logits).max()) for out in fitting)


def best(trials: Sequence[Trial]) -> Trial:
    """The fastest form that answers as the member does or, failing that, the nearest."""
    faithful = [trial for trial in trials if trial.gap <= LARGEST_GAP]
    return min(faithful, key=lambda t: t.seconds) if faithful else min(trials, key=lambda t: t.gap)


def _seconds(
    load: Callable[[int], Callable[[Pixels], object]], threads: int, cells: Cells
) -> float:
    """Loaded afresh: the threads of a runtime left alive would spin on the next one's cores."""
    network = load(threads)
    return min(seconds_per_cell([network], cells) for _ in range(ROUNDS))


def _forms(peer: str, bundled: Path, float32: Path, cells: Cells) -> Mapping[str, Load]:
    if peer == ONNX:
        return peer_onnx.forms(bundled, float32, cells)
    return peer_ncnn.forms(float32, cells)


def _trials(
    ours: TfliteModel, forms: Mapping[str, Load], threads: int, cells: Cells
) -> list[Trial]:
    logits = [ours(cell)["logits"] for cell in cells]
    return [
        Trial(
            form,
            _seconds(load, threads, cells),
            mean(map(logits_gap, logits, map(load(1), cells))),
        )
        for form, load in forms.items()
    ]


def rows(
    cache: Path, bundle: Bundle, crops: Sequence[Pixels], threads: int, every_form: bool = False
) -> Iterator[list[str]]:
    """For each member and peer: both times, their ratio, and how far apart their logits are.

    The best form is timed again, in turns with LiteRT, so that neither luck nor drift decides.
    """
    for spec, peer in product(bundle.manifest.members, installed()):
        load = partial(TfliteModel, bundle.files[spec.file])
        model = load(1)
        cells = [resize(crop, *model.input_shape[1::-1]) for crop in crops]
        forms = _forms(peer, *_sources(cache, bundle, spec.file), cells)
        trials = _trials(model, forms, threads, cells)
        for form, _, gap in trials if every_form else [best(trials)]:
            turns = [
                (_seconds(load, threads, cells), _seconds(forms[form], threads, cells))
                for _ in range(ROUNDS)
            ]
            ours, theirs = np.min(turns, axis=0) * 1e3
            figures = (f"{figure:.2f}" for figure in (ours, theirs, theirs / ours, gap))
            yield [spec.name, str(threads), peer, form, *figures]


def print_peers(
    cache: Path,
    bundle: Bundle,
    crops: Sequence[Pixels],
    threads: Sequence[int] = THREADS,
    every_form: bool = False,
) -> None:
    """A peer that is not installed is left out, with a notice."""
    for peer in PACKAGES:
        if peer not in installed():
            click.echo(f'{peer} is left out: `pip install ".[convert,peer]"` adds it.', err=True)
    if not installed():
        return
    prepare(cache, bundle)
    headings = ["Member", "Threads", "Peer", "Its form" if every_form else "Its best form"]
    print_table(
        f"The members on {len(crops)} cells, in ms a cell. A ratio over 1 favours {RUNTIME}",
        [*headings, RUNTIME, "The peer", "Ratio", "Gap in logits"],
        (row for count in threads for row in rows(cache, bundle, crops, count, every_form)),
    )


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--um-per-px", type=float, required=True)
@options.bundle
@schemes.cache_option
@click.option("--cells", type=click.IntRange(1), default=60, help="To time the networks on.")
@click.option(
    "--threads", type=click.IntRange(1), multiple=True, default=THREADS, help="[default: 1 and 2]"
)
@click.option("--every-form", is_flag=True, help="Show each peer's other forms too.")
def peers(
    folder: Path,
    um_per_px: float,
    bundle_path: Path,
    cache: Path,
    cells: int,
    threads: Sequence[int],
    every_form: bool,
) -> None:
    """Time the members on LiteRT, ONNX Runtime and ncnn, with a folder of labelled fields."""
    bundle = load_bundle(bundle_path)
    crops = sample_crops(folder, um_per_px, bundle.manifest.crop_um, cells)
    print_peers(cache, bundle, crops, threads, every_form)
    if not installed():
        raise click.ClickException("No peer is installed.")
