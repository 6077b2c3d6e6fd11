"""Refusing, before they are loaded, model files that would run code or touch other files."""

import re
from pathlib import Path
from typing import Any

from tensorflow.python.framework import op_def_registry

from convert.own.keras_config import descriptions
from edge.base.errors import ConversionError

_CODE_LAYERS = {
    "Lambda",
    "__lambda__",
    "TFSMLayer",
    "TorchModuleWrapper",
    "JaxLayer",
    "FlaxLayer",
}
# Keras 2 saves `x / 255` as a layer that names a TensorFlow function, and could name any.
_OPERATOR_LAYERS = {"TFOpLambda", "SlicingOpLambda"}
_ARITHMETIC = re.compile(
    r"(math|nn|linalg|__operators__)\.\w+|cast|clip_by_value|concat|reshape|reverse"
)
# Before that, it named an operator.
_OPERATORS = {"Add", "AddV2", "BiasAdd", "Cast", "Mul", "RealDiv", "StridedSlice", "Sub"}
# Besides these, only operators without state or side effects are let through.
_HARMLESS_WITH_STATE = {
    *("Assert", "AssignAddVariableOp", "AssignSubVariableOp", "AssignVariableOp", "If", "While"),
    *("DisableCopyOnRead", "ReadVariableOp", "ResourceGather", "RestoreV2", "VarHandleOp"),
    *("RandomStandardNormal", "RandomUniform", "RandomUniformInt", "RngReadAndSkip"),
    *("StatefulPartitionedCall", "VarIsInitializedOp"),
}
_HARMFUL_WITHOUT_STATE = {"ImmutableConst", "MatchingFiles", "PyFuncStateless", "ReadFile"}
# Every SavedModel has these in its own saving function, which loading and serving never call.
_SAVING = {"SaveV2", "MergeV2Checkpoints"}
_SAVING_FUNCTION = "__inference__traced_save_"


EXPORT = (
    "where it was trained, export it as a SavedModel with model.export(FOLDER), and convert that"
)


def _refusal(path: Path, what: str, remedy: str = EXPORT) -> ConversionError:
    return ConversionError(
        f"{path} would run embedded code ({what}), so it is not opened: {remedy}."
    )


def refuse_code_in_config(path: Path, config: Any) -> None:
    for part in descriptions(config):
        kind, module = str(part.get("class_name")), str(part.get("module") or "keras")
        if kind in _CODE_LAYERS:
            raise _refusal(path, f"a {kind} layer")
        if kind in _OPERATOR_LAYERS and not _ARITHMETIC.fullmatch(part["config"]["function"]):
            raise _refusal(path, f"the function {part['config']['function']}")
        if kind == "TensorFlowOpLayer" and part["config"]["node_def"]["op"] not in _OPERATORS:
            raise _refusal(path, f"the operator {part['config']['node_def']['op']}")
        # Losses and metrics are never loaded, and activations are saved under `builtins`.
        is_layer = "inbound_nodes" in part or "build_config" in part
        if is_layer and module.partition(".")[0] not in ("keras", "tf_keras"):
            raise _refusal(path, f"the custom layer {kind}")


def refuse_code_in_graph(path: Path, saved: Any) -> None:
    for meta in saved.meta_graphs:
        functions = {f.signature.name: f.node_def for f in meta.graph_def.library.function}
        called = {
            a.func.name for nodes in functions.values() for n in nodes for a in n.attr.values()
        }
        for name, nodes in {"": meta.graph_def.node, **functions}.items():
            only_saves = name.startswith(_SAVING_FUNCTION) and name not in called
            allowed = _HARMLESS_WITH_STATE | (_SAVING if only_saves else set())
            for operator in {node.op for node in nodes} - allowed:
                definition = op_def_registry.get(operator)
                if operator in _HARMFUL_WITHOUT_STATE or (definition and definition.is_stateful):
                    remedy = "export the model alone, without that step"
                    raise _refusal(path, f"the operator {operator}", remedy)
