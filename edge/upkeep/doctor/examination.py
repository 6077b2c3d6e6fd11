"""Every check in turn. One that breaks is reported, and the rest still run."""

from collections.abc import Callable, Iterator
from pathlib import Path

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.capture.rigs import Rig
from edge.store.stage_files import StageFiles
from edge.store.store import Store
from edge.upkeep.doctor import board, microscope, models, storage, time_of_day
from edge.upkeep.doctor.finding import Finding, Level

SYSTEM = Path("/")


def examine(store: Store, rig: Rig) -> Iterator[tuple[str, Finding]]:
    data = store.folder
    checks: dict[str, Callable[[], Finding]] = {
        "camera": lambda: microscope.check_camera(rig, SYSTEM),
        "calibration": lambda: microscope.check_calibration(store),
        "interpreter": models.check_interpreter,
        "bundle": lambda: models.check_bundle(data),
        "xnnpack": lambda: models.check_xnnpack(data),
        "data-folder": lambda: storage.check_writing(data),
        "free-space": lambda: storage.check_space(store),
        "persistence": lambda: storage.check_persistence(data, SYSTEM),
        "clock": lambda: time_of_day.check_clock(store),
        "temperature": lambda: board.check_temperature(SYSTEM),
        "power": lambda: board.check_power(SYSTEM),
    }
    if rig.own_stage is None and StageFiles(data).exist:
        from edge.upkeep.doctor.stage import check_stage  # It loads pyserial.

        checks["stage"] = lambda: check_stage(data)
    for name, check in checks.items():
        try:
            finding = check()
        except EdgeError as error:
            # Such a message says what to do.
            finding = Finding(Level.FAILED, _("It does not work."), str(error))
        except OSError as error:
            finding = Finding(
                Level.FAILED,
                _("%(path)s cannot be read (%(cause)s).")
                % {"path": error.filename or data, "cause": error.strerror},
                _("Check its disk, and run this as the user who owns the data folder."),
            )
        yield name, finding
