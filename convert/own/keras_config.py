"""Mending a Keras file's description of its layers, so that it loads and runs none of its code."""

import base64
import re
from collections.abc import Callable, Iterator
from importlib import import_module
from operator import attrgetter
from types import ModuleType
from typing import Any

import keras

NAMED_FUNCTION = "NamedFunction"
_KERAS = r"(?:tensorflow\.(?:python\.)?)?(?:tf_)?keras(?:\.src|\.api)?"
_APPLICATION = re.compile(rf"{_KERAS}\.applications\.([a-z][a-z0-9_]*)")
_ACTIVATIONS = re.compile(rf"{_KERAS}\.activations(\.activations)?|builtins")
_OPERATIONS = re.compile(rf"{_KERAS}\.ops(\.numpy|\.nn)?")
_OPERATION_MODULES = [f"keras.src.ops.{name}" for name in ("numpy", "nn", "math", "core")]
# Those that take tensors and numbers, and nothing that could be called.
_PLAIN_OPERATIONS = {
    *("abs", "add", "clip", "divide", "exp", "flip", "log", "max", "mean", "multiply", "negative"),
    *("normalize", "sqrt", "square", "subtract", "sum", "true_divide"),
}
_PLAIN_ACTIVATIONS = {
    *("elu", "gelu", "hard_sigmoid", "hard_silu", "leaky_relu", "linear", "log_softmax", "mish"),
    *("relu", "relu6", "selu", "sigmoid", "silu", "softmax", "softplus", "swish", "tanh"),
}


def descriptions(item: Any) -> Iterator[dict[str, Any]]:
    """Each dictionary in a config, before those inside it."""
    if isinstance(item, dict):
        yield item
    if isinstance(item, dict | list):
        for inner in list(item.values()) if isinstance(item, dict) else item:
            yield from descriptions(inner)


def _function_named(module: str, name: str) -> str | None:
    """Its place under `keras`, if it is one that is known to compute and do nothing else."""
    if (application := _APPLICATION.fullmatch(module)) and name == "preprocess_input":
        home = getattr(keras.applications, application[1], None)
        return f"applications.{application[1]}.{name}" if hasattr(home, name) else None
    if name in _PLAIN_OPERATIONS and _OPERATIONS.fullmatch(module):
        return f"ops.{name}"
    if name in _PLAIN_ACTIVATIONS and (
        _ACTIVATIONS.fullmatch(module) or _OPERATIONS.fullmatch(module)
    ):
        return f"activations.{name}"
    return None


def _function_of_lambda(config: dict[str, Any]) -> str | None:
    function = config["function"]
    if isinstance(function, dict) and function.get("class_name") == "function":
        return _function_named(str(function.get("module")), str(function["config"]))
    # Keras 2 saved every function as its bytecode. That is only searched for its name.
    if config.get("function_type") == "lambda":
        code = function["config"]["value"] if isinstance(function, dict) else function
        bytecode, module = base64.b64decode(code[0]), str(config.get("module"))
        return _function_named(module, "preprocess_input" * (b"preprocess_input" in bytecode))
    return None


def _is_operation(layer: dict[str, Any]) -> bool:
    """As `x / 255` leaves in a model. Keras 3 writes it to HDF5 as a layer, and cannot read it."""
    is_bare = "inbound_nodes" in layer and "module" not in layer
    return is_bare and layer["class_name"] != "InputLayer" and "trainable" not in layer["config"]


def _spell_out_ellipses(operation: dict[str, Any]) -> None:
    """Keras 3 reads no `x[..., 0]` from HDF5, but does read `x[:, :, :, 0]`."""
    ellipsis = {"class_name": "__ellipsis__", "config": {}}
    whole = {"class_name": "__slice__", "config": dict.fromkeys(("start", "stop", "step"))}
    for call in operation["inbound_nodes"] if operation["class_name"] == "GetItem" else ():
        tensor, key = call["args"]
        if isinstance(key, list) and ellipsis in key:
            at, used = key.index(ellipsis), sum(index is not None for index in key) - 1
            key[at : at + 1] = [whole] * (len(tensor["config"]["shape"]) - used)


def _fix_crop(layer: dict[str, Any], is_keras_3: bool) -> None:
    """Make a random crop the plain layer that it stands for outside training."""
    size = {key: layer["config"][key] for key in ("name", "height", "width")}
    if is_keras_3:
        layer.update(class_name="CenterCrop", config=size)
    else:
        layer.update(class_name="Resizing", config=size | {"crop_to_aspect_ratio": True})


def mend(config: Any, is_keras_3: bool) -> None:
    """In place. A Lambda that is left is one that holds code."""
    for part in descriptions(config):
        if "inbound_nodes" in part:
            # Called so, an augmenting layer or dropout would stay random.
            for call in descriptions(part["inbound_nodes"]):
                call.pop("training", None)
        if part.get("class_name") == "Lambda" and (name := _function_of_lambda(part["config"])):
            given = part["config"]
            kept = {"name": given["name"], "function": name, "arguments": given.get("arguments")}
            part.update(class_name=NAMED_FUNCTION, config=kept)
            if "module" in part:
                part.update(module=None, registered_name=NAMED_FUNCTION)
        elif part.get("class_name") == "RandomCrop":
            _fix_crop(part, is_keras_3)
        elif is_keras_3 and _is_operation(part):
            _spell_out_ellipses(part)
            homes = (m for m in _OPERATION_MODULES if hasattr(import_module(m), part["class_name"]))
            part.update(
                {"module": home, "registered_name": None} if (home := next(homes, 0)) else {}
            )


def named_function_layer(library: ModuleType) -> type:
    """The layer that `mend` puts in a Lambda's place, for Keras 2 or 3."""

    def layer_for(name: str, function: str, arguments: dict[str, Any] | None) -> object:
        module, _, short_name = function.rpartition(".")
        if not _function_named(f"keras.{module}", short_name):
            raise ValueError(f"{function} is no function of Keras's")
        compute: Callable[..., object] = attrgetter(function)(keras)
        return library.layers.Lambda(lambda x: compute(x, **arguments or {}), name=name)

    return type(NAMED_FUNCTION, (), {"from_config": staticmethod(lambda c: layer_for(**c))})
