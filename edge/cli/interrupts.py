"""Taking Ctrl-C between two steps of work, and not in the middle of one."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ctrl_c_deferred() -> Iterator[Callable[[], None]]:
    """Gives a function that raises KeyboardInterrupt once Ctrl-C has been pressed.

    Raised at just any instant, it could leave a transaction half entered. A second Ctrl-C is
    raised at once, for a step that hangs.
    """
    pressed = threading.Event()

    def stop_if_asked() -> None:
        if pressed.is_set():
            raise KeyboardInterrupt

    def take(*_signal: object) -> None:
        stop_if_asked()
        pressed.set()

    before = signal.signal(signal.SIGINT, take)
    try:
        yield stop_if_asked
    finally:
        signal.signal(signal.SIGINT, before)
