"""What runs under emulation: `guest REPORT models FILE:BATCH...` or `guest REPORT edge WORD...`.

REPORT is given what the process saw of its processor, and where its libraries lay.
"""

import ctypes
import json
import os
import runpy
import sys
from pathlib import Path

INVOCATIONS = 2
AT_HWCAP = 16


def mark() -> None:
    """count.c ends one count here and starts the next."""
    os.getsid(0)


def invoke(file: str, batch: int) -> None:
    """Three marks. From the first to the second it runs N times, and to the third 2N times."""
    import numpy as np

    from edge.bundle.interpreter import interpreter_class

    interpreter = interpreter_class()(model_path=file, num_threads=1)
    (given,) = interpreter.get_input_details()
    shape = [batch, *given["shape"][1:]]
    if batch != given["shape"][0]:
        interpreter.resize_tensor_input(given["index"], shape)
    interpreter.allocate_tensors()
    pixels = np.random.default_rng(0).integers(0, 256, shape).astype(given["dtype"])
    interpreter.set_tensor(given["index"], pixels)
    interpreter.invoke()
    for output in interpreter.get_output_details():
        if len(interpreter.get_tensor(output["index"])) != batch:
            sys.exit(f"{file} cannot run a batch of {batch}.")
    mark()
    for times in (INVOCATIONS, 2 * INVOCATIONS):
        for _ in range(times):
            interpreter.invoke()
        mark()


def main(report: str, task: str, *words: str) -> None:
    try:
        if task == "edge":
            sys.argv[1:] = words
            runpy.run_module("edge", run_name="__main__")
        else:
            for file, _, batch in (word.rpartition(":") for word in words):
                invoke(file, int(batch))
    finally:
        seen = {name: Path("/proc", name).read_text() for name in ("cpuinfo", "self/maps")}
        Path(report).write_text(json.dumps(seen | {"hwcap": ctypes.CDLL(None).getauxval(AT_HWCAP)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
