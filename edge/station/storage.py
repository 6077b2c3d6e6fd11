"""Warning of a data folder that will lose results, before work is put into it."""

from pathlib import Path

from edge.base.i18n import _
from edge.upkeep.doctor.finding import Level
from edge.upkeep.doctor.storage import check_persistence, check_space


def storage_warnings(data_folder: Path) -> list[str]:
    warnings = []
    if check_persistence(data_folder, Path("/")).level is Level.FAILED:
        warnings.append(_("Results stored here may vanish at the next restart: export them."))
    if check_space(data_folder).level is not Level.OK:
        warnings.append(_("The disk is nearly full: free some space."))
    return warnings
