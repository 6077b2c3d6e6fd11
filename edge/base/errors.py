"""Every failure that a user is told about. Each message is a sentence that says what to do."""


class EdgeError(Exception):
    """Base class. The commands print the message and exit with `exit_status`."""

    exit_status = 1


class CallError(EdgeError):
    """The call itself is wrong: a missing path, an unknown scale, a slide ID already taken."""

    exit_status = 2


class BarcodeTakenError(CallError):
    """A new slide was given the ID of a stored one, whose scan may be `resumable`."""

    def __init__(self, message: str, resumable: bool) -> None:
        super().__init__(message)
        self.resumable = resumable


class PinNeededError(CallError):
    """A signed slide was to be corrected, and no reviewer gave a PIN."""


class NotStoredError(CallError):
    """The store has no slide, cell or field of that number."""


class ArchivedError(CallError):
    """A slide's pictures are needed, and are on another disk."""


class NoKeyError(CallError):
    """Something is to be sealed or opened, and the programme's key for it is not here."""


class UnsealedError(CallError):
    """A parcel has no seal, and nobody has said that it may come in all the same."""


class TooManyAttemptsError(CallError):
    """A password or PIN is not even checked, because too many before it were wrong."""


class ImageError(EdgeError):
    """A file cannot be decoded into a colour picture."""


class CameraError(EdgeError):
    """The camera is missing, cannot be started, or has stopped answering."""


class StageError(EdgeError):
    """The motorised stage is missing, has stopped answering, or does not move as it is told."""


class OutOfReachError(StageError):
    """A move would pass the stage's limits, and none of it was made."""


class StageStoppedError(StageError):
    """A person stopped the stage."""


class BundleError(EdgeError):
    """A bundle is damaged, too new, or unfit for the job asked of it."""


class StoreError(EdgeError):
    """The results store cannot be opened, read or written."""


class DamageError(StoreError):
    """Something in the store is not as it was written, and is therefore not shown."""


class NoRoomError(StoreError):
    """Something from elsewhere would take the disk's reserve, and none of it has been stored."""


class DriveError(EdgeError):
    """A USB stick, or another disk that a file goes to or comes from, is full, failing or gone."""


class DataError(EdgeError):
    """Labelled data is malformed, ambiguous or too scant to train or measure on."""


class WeightsError(EdgeError):
    """Pretrained weights cannot be had, or do not fit their backbone."""


class ConversionError(EdgeError):
    """A model cannot be turned into a TFLite file that behaves as the original does."""
