"""Listing the serial ports, and reaching the board on the one that a person chose."""

from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from edge.capture.stages.board import Board, NotThatKindError
from edge.capture.stages.grbl import Grbl
from edge.capture.stages.line import Check, Line, carry_on
from edge.capture.stages.marlin import Marlin
from edge.capture.stages.sangaboard import Sangaboard
from edge.capture.stages.settings import Kind, StageSettings

DRIVERS: dict[Kind, type[Board]] = {
    Kind.SANGABOARD: Sangaboard,
    Kind.GRBL: Grbl,
    Kind.MARLIN: Marlin,
}
DEVICES = Path("/dev")


@dataclass(frozen=True)
class Port:
    path: str
    description: str


def serial_ports() -> list[Port]:
    """None is opened. USB ones come first, by names that do not change when they are replugged."""
    found = {port.device: port for port in comports()}
    # serial0 is a Raspberry Pi's own pins, on which a Sangaboard may sit.
    links = [*sorted(DEVICES.glob("serial/by-id/*")), DEVICES / "serial0"]
    names = {str(link.resolve()): str(link) for link in links if link.exists()}
    ports = []
    for device in names.keys() | found.keys():
        path = names.get(device, device)
        product = found[device].product if device in found else None
        ports.append(Port(path, f"{product} ({Path(device).name})" if product else Path(path).name))
    return sorted(ports, key=lambda port: ("by-id" not in port.path, port.path))


def connect(settings: StageSettings, check: Check) -> tuple[Line, Board]:
    driver = DRIVERS[settings.kind]
    bauds = [settings.baud] if settings.baud else list(driver.BAUDS)
    while True:
        line = Line(settings.port, bauds.pop(0))
        try:
            return line, driver(line, settings, check)
        except BaseException as error:
            line.close()
            if not (bauds and isinstance(error, NotThatKindError)):
                raise


def greet(settings: StageSettings) -> Board:
    """Its facts, from a connection that is closed again. Nothing moves."""
    line, board = connect(settings, carry_on)
    try:
        board.leave()
    finally:
        line.close()
    return board
