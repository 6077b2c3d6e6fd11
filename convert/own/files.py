"""Opening a `.keras` file, a Keras 2 `.h5` file or a SavedModel as one TensorFlow function."""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from convert.own.embedded_code import EXPORT, refuse_code_in_config, refuse_code_in_graph
from convert.own.keras_config import NAMED_FUNCTION, mend, named_function_layer
from convert.own.randomness import without_random_layers
from edge.base.errors import CallError, ConversionError
from edge.bundle.interpreter import native_logs_hidden

Function = Callable[[tf.Tensor], Any]
GRAPH_FILE = "saved_model.pb"
MAX_CONFIG_MB, MAX_MODEL_MB = 50, 4000


def model_paths(paths: tuple[Path, ...]) -> Iterator[Path]:
    """Each model that is named, and those in each folder by name."""
    for path in paths:
        if not path.exists():
            raise CallError(f"There is no model at {path}.")
        if path.is_file() or (path / GRAPH_FILE).exists():
            yield path
            continue
        inside = [
            item
            for item in sorted(path.iterdir())
            if not item.name.startswith(".")
            and (item.suffix.lower() in (".keras", ".h5", ".hdf5") or (item / GRAPH_FILE).exists())
        ]
        if not inside:
            raise CallError(f"{path} holds no .keras file, .h5 file or SavedModel.")
        yield from inside


def open_model(path: Path) -> tuple[Function, tf.TensorSpec]:
    """The model as a function of its one input, and what that input must be."""
    try:
        with native_logs_hidden():
            function, inputs = _saved_model(path) if path.is_dir() else _keras_file(path)
    except (
        *(AttributeError, DecodeError, LookupError, OSError, RecursionError, RuntimeError),
        *(TypeError, ValueError, tf.errors.OpError, zipfile.BadZipFile),
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise ConversionError(f"{path} cannot be opened as a model ({cause}): {EXPORT}.") from error
    if len(inputs) != 1:
        raise ConversionError(
            f"{path} has {len(inputs)} inputs, and a member takes one image: give it constants"
            " for the others, inside a keras.Model of the image alone."
        )
    return function, inputs[0]


def _saved_model(path: Path) -> tuple[Function, list[tf.TensorSpec]]:
    saved = SavedModel.FromString((path / GRAPH_FILE).read_bytes())
    without_random_layers(saved)
    refuse_code_in_graph(path, saved)
    with TemporaryDirectory() as folder:
        Path(folder, GRAPH_FILE).write_bytes(saved.SerializeToString())
        if (path / "variables").is_dir():
            shutil.copytree(path / "variables", Path(folder, "variables"))
        loaded = tf.saved_model.load(folder)
    name = "serving_default" if "serving_default" in loaded.signatures else min(loaded.signatures)
    specs = loaded.signatures[name].structured_input_signature[1]
    # Through `loaded`, whose variables live only as long as it does.
    return (lambda x: loaded.signatures[name](**dict.fromkeys(specs, x))), list(specs.values())


def _keras_file(path: Path) -> tuple[Function, list[tf.TensorSpec]]:
    # Keras goes by the suffix, and Keras 2 wrote HDF5 under either.
    is_hdf5 = h5py.is_hdf5(path)
    version, config = _describe_hdf5(path) if is_hdf5 else _describe_archive(path)
    is_keras_2 = version.startswith("2.")
    mend(config, is_keras_3=not is_keras_2)
    refuse_code_in_config(path, config)
    # Keras 3 fails on much that Keras 2 wrote, nested models above all.
    library = import_module("tf_keras" if is_keras_2 else "keras")
    ours = {NAMED_FUNCTION: named_function_layer(library)}
    with TemporaryDirectory() as folder:
        copy = (_copy_hdf5 if is_hdf5 else _copy_archive)(path, Path(folder), json.dumps(config))
        model = library.models.load_model(str(copy), ours, compile=False, safe_mode=True)
    specs = [tf.TensorSpec((None, *given.shape[1:]), given.dtype) for given in model.inputs]
    return (lambda x: model(x, training=False)), specs


def _copy_hdf5(path: Path, folder: Path, config: str) -> Path:
    copy = shutil.copyfile(path, folder / "model.h5")
    with h5py.File(copy, "r+") as file:
        file.attrs["model_config"] = config
    return copy


def _copy_archive(path: Path, folder: Path, config: str) -> Path:
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(folder / "model.keras", "w") as copy:
        if sum(part.file_size for part in archive.infolist()) > MAX_MODEL_MB * 1e6:
            raise ConversionError(f"{path} unpacks to more than {MAX_MODEL_MB} MB.")
        for name in archive.namelist():
            copy.writestr(name, config if name == "config.json" else archive.read(name))
    return folder / "model.keras"


def _describe_archive(path: Path) -> tuple[str, Any]:
    with zipfile.ZipFile(path) as archive:
        parts = [archive.getinfo(name) for name in ("metadata.json", "config.json")]
        if sum(part.file_size for part in parts) > MAX_CONFIG_MB * 1e6:
            raise ConversionError(f"{path} describes its layers in more than {MAX_CONFIG_MB} MB.")
        metadata, config = (json.loads(archive.read(part)) for part in parts)
    return metadata["keras_version"], config


def _describe_hdf5(path: Path) -> tuple[str, Any]:
    with h5py.File(path, "r") as file:
        if "model_config" not in file.attrs:
            raise ConversionError(f"{path} holds only weights: save the model with model.save().")
        version = tf.compat.as_str(file["model_weights"].attrs["keras_version"])
        return version, json.loads(file.attrs["model_config"])
