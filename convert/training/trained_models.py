"""Loading the models that `train` wrote, to make a bundle of them."""

from dataclasses import asdict, replace
from pathlib import Path

import keras

from convert.data.datasets import Dataset
from convert.data.seen import FILE_NAME, decode, fingerprints, seen_groups
from convert.data.splits import Split, split_by_group
from convert.networks.finder import TILE_SHAPE
from convert.networks.float_model import FloatModel
from convert.networks.model_set import Finder, Member, ModelSet, ShippedFinder, float_member
from convert.training.recipes import Recipe
from convert.training.run_folder import BASE, FINDER, TrainingRun, model_path, read_run
from edge.base.errors import CallError, ConversionError
from edge.bundle.files import load_bundle


def _load(path: Path) -> keras.Model:
    if not path.exists():
        raise CallError(f"{path} is not trained yet: repeat `edge-convert train` to finish it.")
    try:
        return keras.saving.load_model(path, compile=False)
    except (KeyError, OSError, ValueError) as error:
        raise ConversionError(f"{path} is damaged: delete it and train again.") from error


def load_finder(folder: Path, recipe: Recipe) -> Finder:
    network = _load(model_path(folder, FINDER))
    tiled = FloatModel(FINDER, lambda x: {"logits": network(x, training=False)}, TILE_SHAPE)
    return Finder(tiled, recipe.finder_um_per_px)


def _split_for(run: TrainingRun, data: Dataset) -> Split:
    """The run's own split for all or part of its data, and a new one for data that it never saw."""
    remedy = "repeat each of its --data folders, and its --lab, --map, --task and --abnormal"
    if data.cell_digests <= set(run.cells):
        split = run.split
    elif set(data.classes) <= set(run.classes) and not seen_groups(data, frozenset(run.seen)):
        split = split_by_group(data, run.abnormal, run.seed)
    else:
        raise CallError(f"These are not the cells and labels of the training run: {remedy}.")
    for name, groups in asdict(split).items():
        part = data.only(groups)
        lacks_fields = FINDER in run.model_names and name != "test" and not part.fields
        if lacks_fields or len({label in run.abnormal for label in part.labels}) < 2:
            lacking = "labelled fields" if lacks_fields else "normal or abnormal cells"
            raise CallError(f"The training run's {name} set lacks {lacking} here: {remedy}.")
    return split


def load_trained(folder: Path, data: Dataset) -> ModelSet:
    """The models in a folder that `train` wrote."""
    run = read_run(folder)
    split, base = _split_for(run, data), load_bundle(folder / BASE) if run.base else None
    classes = base.manifest.classes if base else run.classes
    members = (
        Member(float_member(name, _load(model_path(folder, name)), len(classes)), "0..255")
        for name in run.recipe.backbones
    )
    models = ModelSet(
        members=tuple(members),
        finder=load_finder(folder, run.recipe) if FINDER in run.model_names else None,
        classes=run.classes,
        abnormal=run.abnormal,
        cut=run.crop_um,
        normalized=True,
        split=split,
        seen=fingerprints(data.only(split.train + split.validation)) | set(run.seen),
        provenance={"recipe": asdict(run.recipe), "seed": run.seed},
        learnt_from_slides=run.has_slides,
    )
    if base is None:
        return models
    return replace(
        models,
        finder=ShippedFinder.of(base),
        classes=classes,
        abnormal=base.manifest.abnormal,
        cut=base.manifest.cut,
        normalized=base.manifest.normalized,
        seen=models.seen | decode(base.files.get(FILE_NAME, b"")),
        provenance=models.provenance | {"from": base.identity},
        base=base,
    )
