"""Lines of text to and from a board on a serial port. No wait is endless."""

import errno
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import serial

from edge.base.errors import StageError
from edge.base.i18n import _

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import fcntl
    import termios

    _PORT_ERRORS = (OSError, termios.error)

# Boards answer within a few milliseconds.
ANSWER_S = 2.0
# A read returns as soon as a byte comes. With none, Stop is noticed this often.
POLL_S = 0.01
# Marlin's description of itself, the longest line, has about 250 characters.
LONGEST_LINE = 1024
_NOISE = re.compile(rb"[^ -~]")

Check = Callable[[], None]


class SilenceError(StageError):
    """The answer did not come in time."""


class CountLostError(StageError):
    """The board cannot be asked where it has got to, or would answer wrongly."""


def carry_on() -> None:
    """The `Check` of a wait that nothing interrupts."""


class Line:
    """`notice` is shown every line that comes, and raises if it tells of a fault."""

    def __init__(self, port: str, baud: int) -> None:
        self.notice: Callable[[str], None] = lambda text: None
        self._partial, self._heard = b"", deque[str]()
        try:
            self._port = serial.Serial(
                port, baud, timeout=POLL_S, write_timeout=ANSWER_S, exclusive=True
            )
        except (*_PORT_ERRORS, ValueError) as error:
            raise StageError(_why_not(error) % {"port": port}) from error
        if sys.platform != "win32":
            with suppress(*_PORT_ERRORS):
                # pyserial's lock binds only programs that ask for it.
                fcntl.ioctl(self._port.fileno(), termios.TIOCEXCL)
                # An Arduino restarts when DTR rises. Left high, only the first opening does that.
                modes = termios.tcgetattr(self._port.fileno())
                modes[2] &= ~termios.HUPCL
                termios.tcsetattr(self._port.fileno(), termios.TCSANOW, modes)

    def send(self, text: str) -> None:
        with _cable():
            self._port.write(text.encode("latin-1"))

    def catch_up(self) -> None:
        """Pass over what has come unasked, lest it be taken for the next answer."""
        self._read(wait=False)
        while self._heard:
            self.notice(self._heard.popleft())

    def lines(self, busy_s: float = 0.0, check: Check = carry_on) -> Iterator[str]:
        """Raises SilenceError when the time is up, however much else is being said."""
        deadline, late = time.monotonic() + ANSWER_S + busy_s, False
        while True:
            while self._heard:
                self.notice(text := self._heard.popleft())
                yield text
            if late:
                raise SilenceError(
                    _("The stage is not answering: check its cable, and switch it off and on.")
                )
            check()
            # Judged before the read, so that a busy computer is not taken for a silent board.
            late = time.monotonic() > deadline
            self._read(wait=True)

    def until(self, pattern: str, busy_s: float = 0.0, check: Check = carry_on) -> re.Match[str]:
        return next(
            found for text in self.lines(busy_s, check) if (found := re.search(pattern, text))
        )

    def ask(
        self, question: str, pattern: str, busy_s: float = 0.0, check: Check = carry_on
    ) -> re.Match[str]:
        """For what may safely be said twice, in case noise spoils it or its answer."""
        self.catch_up()
        self.send(question)
        with suppress(SilenceError):
            return self.until(pattern, busy_s, check)
        self.send(question)
        return self.until(pattern, check=check)

    def close(self) -> None:
        if sys.platform != "win32":
            with suppress(*_PORT_ERRORS):
                fcntl.ioctl(self._port.fileno(), termios.TIOCNXCL)
        with suppress(*_PORT_ERRORS):
            if self._port.out_waiting:  # Linux would wait half a minute for a hung board.
                time.sleep(POLL_S)
                self._port.reset_output_buffer()
        with suppress(*_PORT_ERRORS):
            self._port.close()

    def _read(self, wait: bool) -> None:
        with _cable():
            came = self._port.read(self._port.in_waiting or int(wait))
        *whole, partial = (self._partial + came).split(b"\n")
        self._partial = partial[-LONGEST_LINE:]
        self._heard.extend(_NOISE.sub(b"", text).decode().strip() for text in whole)


@contextmanager
def _cable() -> Iterator[None]:
    try:
        yield
    except _PORT_ERRORS as error:
        raise CountLostError(_("The stage's cable has come out: plug it in again.")) from error


def _why_not(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return _("Nothing is plugged in at %(port)s: check the stage's cable and its power.")
    if number in (errno.EBUSY, errno.EAGAIN):
        return _("Another program is using %(port)s: close that program.")
    if number == errno.EACCES:
        return _("This account may not use %(port)s: it must be in the group dialout.")
    return _("%(port)s cannot be used as a serial port: choose another port or baud rate.")
