"""Keeping two scans off one camera, stage or slide, across processes and threads.

A lock ends with its process, so that a crash or a power cut leaves nothing locked.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from edge.base.durable import make_folder
from edge.base.errors import CallError, StoreError
from edge.base.i18n import N_, _

# Long enough to outlast `is_held`, which takes a lock for an instant.
PATIENCE_S = 0.2
STAGE_IN_USE = N_("The stage is in use: wait for its move to end, or stop the scan first.")


@contextmanager
def _lock(path: Path, complaint: str, patience_s: float = PATIENCE_S) -> Iterator[None]:
    try:
        make_folder(path.parent.parent)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        held = FileLock(path, mode=0o600, thread_local=False).acquire(patience_s)
    except Timeout as error:
        raise CallError(complaint) from error
    except OSError as error:
        raise StoreError(
            _("%(path)s cannot be locked (%(cause)s): its disk is full, read-only or not yours.")
            % {"path": path, "cause": error.strerror}
        ) from error
    with held:
        yield


def _slide_file(folder: Path, slide_id: int) -> Path:
    return folder / "locks" / f"slide-{slide_id}"


def camera_lock(folder: Path) -> AbstractContextManager[None]:
    complaint = _("The camera is in use: finish or stop the other scan or calibration first.")
    return _lock(folder / "locks" / "camera", complaint)


def stage_lock(folder: Path) -> AbstractContextManager[None]:
    return _lock(folder / "locks" / "stage", _(STAGE_IN_USE))


def is_stage_held(folder: Path) -> bool:
    return is_held(folder / "locks" / "stage")


def slide_lock(folder: Path, slide_id: int, barcode: str) -> AbstractContextManager[None]:
    complaint = _("Slide %(slide)s is being scanned already: finish or stop that scan first.") % {
        "slide": barcode
    }
    return _lock(_slide_file(folder, slide_id), complaint)


def discard_slide_lock(folder: Path, slide_id: int) -> None:
    """For a slide that can take no more frames, whose lock therefore guards nothing."""
    with suppress(OSError):
        _slide_file(folder, slide_id).unlink()


def bundles_lock(folder: Path) -> AbstractContextManager[None]:
    complaint = _("Another program is changing the bundles: try again when it has finished.")
    return _lock(folder / "locks" / "bundles", complaint)


def keys_lock(folder: Path) -> AbstractContextManager[None]:
    complaint = _("Another program is changing the key: try again when it has finished.")
    return _lock(folder / "locks" / "keys", complaint, patience_s=5)


def pictures_lock(folder: Path) -> AbstractContextManager[None]:
    """Held while pictures go to an archive, or come back from one."""
    complaint = _("Slides are being archived or brought back: try again when that has finished.")
    return _lock(folder / "locks" / "archive", complaint)


def working_in(path: Path) -> AbstractContextManager[None]:
    """Marks unfinished work as not abandoned, for `is_held`."""
    return _lock(path, f"{path.parent} is in use by another program.")


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with _lock(path, "", patience_s=0):
            return False
    except CallError:
        return True
    except StoreError:  # On a read-only disk, nobody is at work.
        return False


def is_being_scanned(folder: Path, slide_id: int) -> bool:
    return is_held(_slide_file(folder, slide_id))
