"""What several commands share."""

import hashlib
import logging
import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from convert.data.classes import abnormal_classes
from convert.data.datasets import Dataset
from convert.data.layouts import read_datasets
from convert.data.renaming import renamed
from convert.data.survey import with_whole_cells_known
from convert.networks.pixel_scaling import SCALINGS
from convert.training.recipes import RECIPES
from convert.training.run_folder import read_run
from edge.bundle.interpreter import native_logs_hidden

log = logging.getLogger(__name__)

PATH = click.Path(path_type=Path)
TWO_CLASS = "2-class"


def listed(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in (text or "").split(",") if name.strip())


def _scalings(context: click.Context, option: click.Parameter, text: str | None) -> tuple[str, ...]:
    choice = click.Choice(list(SCALINGS), case_sensitive=False)
    return tuple(choice.convert(name, option, context) for name in listed(context, option, text))


def sensitivity(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> float | None:
    """As 0.95, 95 or 95%."""
    if text is None:
        return None
    with suppress(ValueError):
        share = float(text.strip().removesuffix("%").replace(",", "."))
        if 0.5 <= (share := share / 100 if share > 1 else share) <= 1:
            return share
    raise click.BadParameter("it must be a share from 0.5 to 1, or from 50% to 100%.")


def _page(_context: click.Context, _option: click.Parameter, page: Path | None) -> Path | None:
    if page and (page.suffix.lower() != ".html" or page.is_dir()):
        raise click.BadParameter("it must name an .html file.")
    return page


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edge-convert"


data = click.argument("data", nargs=-1, required=True, type=PATH)
data_option = click.option(
    "--data", multiple=True, required=True, type=PATH, help="Labelled data; repeatable."
)
bundle_out = click.option("--out", required=True, type=PATH, help="A new folder for the bundle.")
scales = click.option(
    "--um-per-px",
    "scales",
    type=float,
    multiple=True,
    metavar="F",
    help="Micrometres per pixel: once for all the data, or once for each folder in their order.",
)
labs = click.option(
    "--lab",
    "labs",
    multiple=True,
    metavar="NAME",
    help="The laboratory: once for all the data, or once for each folder in their order. Slides of"
    " one name are one slide only within a laboratory.  [default: one for each folder]",
)
slides = click.option(
    "--slides",
    type=(PATH, float),
    multiple=True,
    metavar="FOLDER F",
    help="Fields as DIAGNOSIS/SLIDE/image, and their micrometres per pixel; repeatable.",
)
masks = click.option(
    "--masks",
    type=(PATH, float),
    multiple=True,
    metavar="FOLDER F",
    help="Fields in images/, every nucleus in masks/, and their micrometres per pixel; repeatable.",
)
abnormal = click.option(
    "--abnormal",
    metavar="CLASS,...",
    callback=listed,
    help="The abnormal classes, where their names do not say.",
)
renames = click.option(
    "--map",
    "renames",
    multiple=True,
    metavar="NAME=CLASS",
    help="Another name for a class of the data, or NAME=ignore to leave it out; repeatable.",
)
task = click.option(
    "--task",
    type=click.Choice(["all-classes", TWO_CLASS]),
    default="all-classes",
    help="2-class merges the classes into abnormal and normal.",
)
pixels = click.option(
    "--pixels",
    metavar="|".join(SCALINGS),
    callback=_scalings,
    help="How your own models want pixels scaled: one for all, or a list with commas.",
)
recipe = click.option(
    "--recipe", type=click.Choice(list(RECIPES)), default="default", show_default=True
)
backbones = click.option(
    "--backbones", metavar="NAME,...", callback=listed, help="Other backbones than the usual."
)
epochs = click.option("--epochs", type=click.IntRange(1), help="Other than the recipe's.")
seed = click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="[default: 0]")
weights = click.option("--weights", type=PATH, help="A folder of ImageNet weights, by backbone.")
cache = click.option(
    "--cache",
    type=PATH,
    default=_cache_folder,
    help="Where frozen features are kept.  [default: ~/.cache/edge-convert]",
)
split_by = click.option(
    "--split-by",
    type=click.Choice(["group", "image"]),
    default="group",
    show_default=True,
    help="By image is how the papers split, and gives figures that are too high.",
)
report = click.option(
    "--report",
    type=PATH,
    callback=_page,
    help="The HTML page to write, with a .json beside it.  [default: a new name, here]",
)


def page_for(kind: str, figures: object) -> Path:
    """Named after its figures, so that no report overwrites a different one."""
    return Path(f"{kind}-{hashlib.sha256(ascii(figures).encode()).hexdigest()[:8]}.html")


def read_data(
    roots: Sequence[Path],
    scales: Sequence[float],
    labs: Sequence[str],
    run: Path | None = None,
    renames: Sequence[str] = (),
) -> Dataset:
    """`run` is the folder of the training run that the data is for, if that has begun."""
    read = read_run(run).read_data if run else read_datasets
    labelled = with_whole_cells_known(renamed(read(roots, scales, labs), renames))
    # Options pair with folders by their order, so a slip must be seen before the work begins.
    for folder in labelled.folders if run or len(labelled.folders) > 1 else ():
        scale = f"{folder.um_per_px:g} µm per pixel" if folder.um_per_px else "no scale"
        log.info("%s: %s, laboratory %s.", folder.path, scale, folder.lab)
    return labelled


def for_task(
    labelled: Dataset, task: str, named_abnormal: Sequence[str]
) -> tuple[Dataset, tuple[str, ...]]:
    """The labelled data as the task sees it, and its abnormal classes."""
    chosen = abnormal_classes(labelled.classes, named_abnormal)
    return (labelled.two_class(chosen), ("abnormal",)) if task == TWO_CLASS else (labelled, chosen)


def import_tensorflow() -> None:
    """Without the notices that it prints as it starts, or its warnings about tracing."""
    # TensorFlow leaves it off on some processors, where it trains up to twice as fast.
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with native_logs_hidden():
        tensorflow = import_module("tensorflow")
        tensorflow.constant(0)
    tensorflow.get_logger().setLevel("ERROR")
