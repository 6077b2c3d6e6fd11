"""Taking the random layers out of a SavedModel.

Keras 3 exports its augmenting layers as they act in training. A graph has no layers, but each
operator is named after the layer that made it, such as `model/random_flip/Shape`.
"""

import re
from collections.abc import Iterator
from typing import Any

RANDOM_OPERATOR = re.compile(r"(Stateless|Stateful)?(Random|Truncated|Multinomial|Uniform).*|Rng.*")
_WEIGHTED = re.compile("Conv|MatMul|Einsum|Call|BatchNorm")
Shape = tuple[int, ...] | None


def _shape_in(attributes: Any, index: int = 0) -> Shape:
    """Without the batch."""
    shapes = attributes["_output_shapes"].list.shape if "_output_shapes" in attributes else ()
    return tuple(side.size for side in shapes[index].dim[1:]) if index < len(shapes) else None


def _scopes(name: str) -> Iterator[str]:
    """The innermost first."""
    while name := name.rpartition("/")[0]:
        yield f"{name}/"


def _source(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def _skip(function: Any, scope: str) -> bool:
    """Join what enters the operators of this scope to what leaves them, if they are one layer."""
    nodes = {node.name: node for node in function.node_def}
    arguments = {arg.name: at for at, arg in enumerate(function.signature.input_arg)}

    def shape_of(tensor: str) -> Shape:
        if tensor in arguments:
            return _shape_in(function.arg_attr[arguments[tensor]].attr)
        return _shape_in(nodes[_source(tensor)].attr, int(tensor.rpartition(":")[2]))

    inside = {name for name in nodes if name.startswith(scope)}
    if any(_WEIGHTED.search(nodes[name].op) for name in inside):
        return False
    edges = [(name, t) for name, node in nodes.items() for t in node.input if t[0] != "^"]
    leaving = {t for name, t in edges if name not in inside and _source(t) in inside}
    entering = {t for name, t in edges if name in inside and _source(t) not in inside}
    # Its seed enters too, which has no shape of this kind.
    entering = {tensor for tensor in entering if shape_of(tensor)}
    if not (len(entering) == len(leaving) == 1 and shape_of(*entering) == shape_of(*leaving)):
        return False
    for at in reversed(range(len(function.node_def))):
        node = function.node_def[at]
        joined = [min(entering) if tensor in leaving else tensor for tensor in node.input]
        node.input[:] = [tensor for tensor in joined if _source(tensor) not in inside]
        if node.name in inside:
            del function.node_def[at]
    for name in inside & set(function.control_ret):
        del function.control_ret[name]
        function.signature.control_output.remove(name)
    return True


def without_random_layers(saved: Any) -> None:
    """In place. One that alters its input's shape, as a random crop does, is left."""
    for meta in saved.meta_graphs:
        for function in meta.graph_def.library.function:
            random = [n.name for n in function.node_def if RANDOM_OPERATOR.fullmatch(n.op)]
            for name in random:
                if any(node.name == name for node in function.node_def):
                    any(_skip(function, scope) for scope in _scopes(name))
