"""Running work in a forked process that dies at a chosen instant, with no chance to tidy up."""

import json
import os
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

# The calls of Python's C modules through which anything reaches the disk or the user. Statements
# outnumber the others by far, so they are counted apart and each kind gets half of the deaths.
STEPS = {
    "statement": {"execute", "executemany"},
    "file": {"open", "write", "flush", "fsync", "close", "mkdir", "rename", "replace", "unlink"},
}


@dataclass(frozen=True)
class Instant:
    """So long after the start of that step of its kind, so that death may come inside one."""

    kind: str
    step: int
    delay_s: float


def _watch(work: Callable[[], None], instant: Instant | None) -> None:
    steps: Counter[str] = Counter()

    def count(_frame: object, event: str, called: object) -> None:
        for kind, names in STEPS.items() if event == "c_call" else ():
            if getattr(called, "__name__", "") in names:
                steps[kind] += 1
                if instant and (kind, steps[kind]) == (instant.kind, instant.step):
                    sys.setprofile(None)
                    signal.setitimer(signal.ITIMER_REAL, instant.delay_s)

    # With no handler, the kernel ends the process on this signal just as it does on SIGKILL.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    sys.setprofile(count)
    work()
    sys.setprofile(None)
    if instant:
        signal.raise_signal(signal.SIGKILL)
    print(json.dumps(steps), flush=True)


def _forked(work: Callable[[], None], instant: Instant | None) -> list[str]:
    sys.stdout.flush()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(writing, sys.stdout.fileno())
            _watch(work, instant)
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        whole_lines = pipe.read().decode(errors="replace").split("\n")[:-1]
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) > 0:
        raise RuntimeError("The work failed before it was killed.")
    return whole_lines


def count_steps(work: Callable[[], None]) -> dict[str, int]:
    return dict(json.loads(_forked(work, None)[-1]))


def killed_at(work: Callable[[], None], instant: Instant) -> list[str]:
    """The lines that the work had printed by then."""
    return _forked(work, instant)
