"""A sweep at a terminal: its advice on standard error, and what is typed to steer it."""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from edge.rules.outcome import ADEQUATE_CELLS
from edge.rules.wording import causes
from edge.scanning.live.controls import SweepView
from edge.scanning.sweep import Sweep

REFRESH_S = 0.2
METER_WIDTH = 8
# Some barcode readers send Enter twice, and no person does so within this.
SECOND_ENTER_S = 0.5


def _progress(view: SweepView) -> str:
    slide, least = view.slide, ADEQUATE_CELLS[view.slide.specimen]
    counts = f"{slide.squamous_count}/{least} cells, {slide.area_mm2:.2f} mm²"
    return counts + f", {view.waiting} waiting" * (view.waiting > 1)


def _report(sweep: Sweep, over: threading.Event) -> None:
    """On a terminal one line is rewritten. A log gets a line for each change of advice."""
    on_terminal, guidance, last_line = sys.stderr.isatty(), "", ""
    warned: list[str] = []
    wipe = "\r\x1b[K" if on_terminal else ""
    while not over.wait(REFRESH_S):
        view = sweep.view
        if view.guidance != guidance:
            guidance = view.guidance
            click.echo(wipe + guidance, err=True)
        if (warnings := causes(view.slide)) != warned:
            for warning in (each for each in warnings if each not in warned):
                click.echo(f"{wipe}Warning: {warning}", err=True)
            warned = warnings
        line = view.advice if view.paused else f"{_progress(view)}  {view.advice}"
        if on_terminal:
            meter = ("#" * round(view.focus * METER_WIDTH)).ljust(METER_WIDTH, "-")
            if view.paused and line != last_line:  # In full, however narrow the terminal.
                click.echo(wipe + line, err=True)
            shown = f"focus {meter}  {line}"[: shutil.get_terminal_size().columns - 1]
            click.echo(wipe + shown, nl=False, err=True)
        elif line != last_line:
            click.echo(line, err=True)
        last_line = line
    click.echo(wipe, nl=False, err=True)


def _typed_lines(descriptor: int) -> Iterator[str]:
    rest = b""
    while typed := os.read(descriptor, 1024):
        *lines, rest = (rest + typed).split(b"\n")
        yield from (line.decode(errors="replace").strip() for line in lines)


def _listen(sweep: Sweep) -> None:
    """The end of input finishes nothing: only a person can say that a sweep is done."""
    # Unbuffered, because Python aborts at exit if a thread is waiting on its buffered input.
    with suppress(OSError, ValueError, AttributeError):
        descriptor = sys.stdin.fileno()
        if os.isatty(descriptor):
            import termios

            # A second Enter from a barcode reader, typed ahead, must not finish the slide.
            termios.tcflush(descriptor, termios.TCIFLUSH)
        scanned_at = -SECOND_ENTER_S
        for line in _typed_lines(descriptor):
            if line:
                sweep.identify(line)
                scanned_at = time.monotonic()
            elif time.monotonic() - scanned_at >= SECOND_ENTER_S:
                sweep.finish()
                return


@contextmanager
def attended(sweep: Sweep) -> Iterator[None]:
    """Enter alone finishes the slide, and any other line is a barcode.

    Ctrl-C or SIGTERM stops it, and whatever has been captured is kept.
    """
    over = threading.Event()
    reporter = threading.Thread(target=_report, args=(sweep, over))
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda *_: sweep.stop()) for number in stops]
    reporter.start()
    threading.Thread(target=_listen, args=(sweep,), daemon=True).start()
    try:
        yield
    finally:
        over.set()
        reporter.join()
        for number, handler in zip(stops, handlers, strict=True):
            signal.signal(number, handler)
