"""The files that were chosen for a slide, and which of them have arrived.

Each has a source of its own, under which its frames are stored. Its state follows from those frames
alone, so it cannot disagree with the slide's tally.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from edge.base.i18n import N_
from edge.base.records import Status

NOT_ARRIVED = N_("This file was chosen, but has not arrived: add it again.")
# The source of a tile, or of a video's frame, is its file's, then this, and then its place.
PART = "#"


def file_of(part: str) -> str:
    """The source of the file that a tile or a video's frame is from."""
    return part.rpartition(PART)[0]


@dataclass(frozen=True)
class ChosenFile:
    """`crc` is of samples of its bytes, and None if the browser could not read them."""

    name: str
    size: int
    crc: int | None

    def __post_init__(self) -> None:
        if not (0 <= self.size < 2**53 and 0 <= (self.crc or 0) < 2**32):
            raise ValueError("the size or checksum of a file is out of range")

    @property
    def content(self) -> tuple[int, int] | None:
        """The same for copies of one file. Two empty files are no copies: each is a lost field."""
        return (self.size, self.crc) if self.size and self.crc is not None else None


@dataclass(frozen=True)
class ListedFile:
    """A source has a second one once its file is replaced.

    One that was `offered_for` another source was not good enough to replace that.
    """

    source: str
    file: ChosenFile
    offered_for: str | None = None


@dataclass(frozen=True)
class Arrival:
    """As much of a stored frame as bears on its file."""

    source: str
    status: Status
    withdrawn: bool


class FileState(StrEnum):
    AWAITED = "awaited"
    """It has no frame yet. Finishing the slide gives it an unreadable one."""
    UNREAD = "unread"
    READ = "read"
    DISMISSED = "dismissed"
    """It was never read, and its frames have been withdrawn."""


class FileList:
    """`states` is by source. It has those of frames that no browser chose too, as `run` stores."""

    def __init__(self, listed: Iterable[ListedFile], arrivals: Iterable[Arrival]) -> None:
        self.listed, self.arrivals = list(listed), list(arrivals)
        self.states = {each.source: FileState.AWAITED for each in self.listed}
        self._places: dict[str, list[int]] = {}
        self._copies: Counter[str] = Counter()
        for at, arrival in enumerate(self.arrivals):
            self._places.setdefault(arrival.source, []).append(at)
        files = set(self.states)
        for source, places in self._places.items():
            if source in files or file_of(source) not in files:
                self.states[source] = _state_after([self.arrivals[at] for at in places])

    def sources(self, *states: FileState) -> list[str]:
        return [source for source, state in self.states.items() if state in states]

    @property
    def missing(self) -> list[str]:
        """The sources that keep the slide incomplete."""
        return self.sources(FileState.AWAITED, FileState.UNREAD)

    def places(self, source: str) -> list[int]:
        """Of its frames among the slide's."""
        return self._places.get(source, [])

    def has_parts(self, source: str) -> bool:
        return any(file_of(other) == source for other in self._places)

    def unreadable_places(self, source: str) -> list[int]:
        return [at for at in self.places(source) if self.arrivals[at].status is Status.UNREADABLE]

    def copies_of(self, file: ChosenFile) -> list[str]:
        """The sources that have its content, under whatever name."""
        content = file.content
        return [each.source for each in self.listed if content and each.file.content == content]

    def choose(self, files: Iterable[ChosenFile]) -> list[ListedFile]:
        """List those that are not listed yet, and return them."""
        contents = {each.file.content for each in self.listed}
        unclaimed = Counter(each.file for each in self.listed)
        new = []
        for file in files:
            if unclaimed[file]:
                unclaimed[file] -= 1
            elif file.content is None or file.content not in contents:
                contents.add(file.content)
                new.append(self.add(file))
        return new

    def add(self, file: ChosenFile, offered_for: str | None = None) -> ListedFile:
        """Under a source that is unused: a phone calls every picture `image.jpg`."""
        source = file.name
        while source in self.states:
            self._copies[file.name] += 1
            source = f"{file.name} ({self._copies[file.name] + 1})"
        self.states[source] = FileState.AWAITED
        self.listed.append(listed := ListedFile(source, file, offered_for))
        return listed


def _state_after(arrivals: list[Arrival]) -> FileState:
    """As in `Ledger`, the latest frame that counts decides."""
    if counted := [arrival for arrival in arrivals if not arrival.withdrawn]:
        return FileState.UNREAD if counted[-1].status is Status.UNREADABLE else FileState.READ
    never_read = any(arrival.status is Status.UNREADABLE for arrival in arrivals)
    return FileState.DISMISSED if never_read else FileState.READ
