"""Running a TFLite file: on LiteRT where it is installed, and on tflite-runtime elsewhere."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.base.errors import BundleError, EdgeError
from edge.base.i18n import _
from edge.bundle.xnnpack import int8_delegate

LITERT, TFLITE_RUNTIME = "ai-edge-litert", "tflite-runtime"
RUNTIME = (
    TFLITE_RUNTIME if find_spec("tflite_runtime") and not find_spec("ai_edge_litert") else LITERT
)
# Two threads that swapped descriptor 2 at once could leave it pointing nowhere for good.
_STDERR_SWAP = threading.RLock()


def interpreter_class() -> Any:
    """Imported on first use, so that reading results and `doctor` work without an interpreter."""
    if RUNTIME == TFLITE_RUNTIME and not np.__version__.startswith("1."):
        raise EdgeError(
            _("%(runtime)s does not work with NumPy %(numpy)s: install %(litert)s, or NumPy 1.")
            % {"runtime": RUNTIME, "numpy": np.__version__, "litert": LITERT}
        )
    try:
        return import_module(f"{RUNTIME.replace('-', '_')}.interpreter").Interpreter
    except (ImportError, OSError) as error:
        raise EdgeError(
            _("The model interpreter cannot be loaded (%(cause)s): install edge-screen again.")
            % {"cause": error}
        ) from error


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """The C++ libraries write notices straight to descriptor 2, and have no switch for it."""
    with _STDERR_SWAP:
        kept = os.dup(2)
        try:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def _interpreter_for(content: bytes, threads: int) -> Any:
    interpreter = interpreter_class()
    if RUNTIME == TFLITE_RUNTIME and (delegate := int8_delegate()):
        # The threads of this XNNPACK spin while they wait. When another program wants a core, two
        # of them are some fifty times slower than one.
        return interpreter(model_content=content, num_threads=1, experimental_delegates=[delegate])
    return interpreter(model_content=content, num_threads=threads)


class TfliteModel:
    """A graph with one float32 input of batch size 1 and named outputs. Not thread-safe.

    XNNPACK runs what it can of it, on either interpreter.
    """

    def __init__(self, content: bytes, threads: int = 1) -> None:
        try:
            with native_logs_hidden():
                self._interpreter = _interpreter_for(content, threads)
                self._interpreter.allocate_tensors()
                outputs = self._interpreter.get_signature_runner().get_output_details()
            (only_input,) = self._interpreter.get_input_details()
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise BundleError(
                _("%(runtime)s cannot load a model of this bundle (%(cause)s).")
                % {"runtime": RUNTIME, "cause": cause}
            ) from error
        self._input = only_input["index"]
        self._outputs = {name: details["index"] for name, details in outputs.items()}
        self.input_shape: tuple[int, ...] = tuple(only_input["shape"][1:].tolist())
        self.output_shapes = {name: tuple(at["shape"][1:].tolist()) for name, at in outputs.items()}

    def __call__(self, sample: np.ndarray) -> dict[str, NDArray[np.float32]]:
        """Run one sample. Neither it nor the outputs have a batch axis."""
        self._interpreter.tensor(self._input)()[0] = sample
        self._interpreter.invoke()
        return {name: self._interpreter.get_tensor(at)[0] for name, at in self._outputs.items()}

    def xnnpack_share(self) -> float:
        """The share of the graph's operations that XNNPACK has taken over.

        The interpreter lists the original operations and then the delegate's, which replace some
        of them. Those still run are the ones met on the way back from the outputs.
        """
        operations = self._interpreter._get_ops_details()
        maker = {int(tensor): op for op in operations for tensor in op["outputs"]}
        wanted, run = list(self._outputs.values()), {}
        while wanted:
            op = maker.get(int(wanted.pop()))
            if op is not None and op["index"] not in run:
                run[op["index"]] = op["op_name"]
                wanted.extend(op["inputs"])
        left = sum(name != "DELEGATE" for name in run.values())
        return 1 - left / max(1, sum(op["op_name"] != "DELEGATE" for op in operations))
