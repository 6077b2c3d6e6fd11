"""Reading a sealed backup: each slide as its latest run has it."""

import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from edge.base.errors import DamageError, NoKeyError
from edge.base.i18n import _
from edge.rules.programme_key import typed_key
from edge.store.keys import Keyring
from edge.store.slide_record import FrameRecord, SlideCopy, SlideRecord
from edge.transfer.backup import layout
from edge.transfer.backup.layout import CONTENTS, Contents, Entry, RigSettings, slide_stem
from edge.transfer.record_files import DAMAGE
from edge.transfer.sealed_folders import SealedFolder


class BackupFolder:
    """The latest key opens all of it, since each run holds the keys that came before."""

    is_archive, is_sealed = False, True

    def __init__(self, folder: Path, ring: Keyring) -> None:
        self.folder, self.last = folder, max(layout.runs_in(folder), default=0)
        self._ring, self._runs = ring, dict[int, SealedFolder]()
        self._contents, self._outdated = dict[int, Contents | None](), set[int]()
        self.contents(self.last)  # If that needs another key, nothing can be said of it.
        self.latest = next(filter(None, map(self.contents, range(self.last, 0, -1))), None)
        if self.latest:
            self._ring = ring.with_former(map(typed_key, self.latest.settings.former_keys))
            self._runs.clear()

    def run(self, run: int) -> SealedFolder:
        if run not in self._runs:
            self._runs[run] = layout.run_at(self.folder / layout.run_name(run), run, self._ring)
        return self._runs[run]

    def contents(self, run: int) -> Contents | None:
        """None if it is damaged."""
        if run not in self._contents:
            self._contents[run] = None
            with suppress(DamageError, *DAMAGE, *([NoKeyError] if run < self.last else [])):
                self._contents[run] = self.run(run).get(Contents, CONTENTS)
        return self._contents[run]

    def problems(self) -> list[str]:
        message = _("Its part %(name)s is missing or damaged, so slides may be out of date.")
        runs = (run for run in range(1, self.last + 1) if self.contents(run) is None)
        return [message % {"name": layout.run_name(run)} for run in runs]

    def remarks(self) -> list[str]:
        said = []
        if self.latest:
            when = f"{self.latest.at[:10]} {self.latest.at[11:16]} UTC"
            message = _("This backup is of %(time)s. Results that changed later are not in it.")
            said.append(message % {"time": when})
        if (self.folder / layout.run_name(self.last + 1)).exists():
            said.append(_("A later backup to it was never finished, or has been lost."))
        with suppress(DamageError):
            (run := self.run(self.last)).read(CONTENTS)
            if run.key and run.key != self._ring.current:
                message = _(
                    "It was sealed with key %(name)s, which is no longer the one in use here."
                )
                said.append(message % {"name": run.key.name})
        return said

    @cached_property
    def _entries(self) -> dict[int, list[tuple[int, Entry]]]:
        """Each slide's, the latest run first."""
        found = defaultdict(list)
        for run in range(self.last, 0, -1):
            for entry in self._entries_of(run):
                found[entry.number].append((run, entry))
        return dict(sorted(found.items()))

    def _entries_of(self, run: int) -> Sequence[Entry]:
        """By the slides' own files, which may still be sound, if its contents are not."""
        if contents := self.contents(run):
            return contents.entries
        stems = filter(None, (re.fullmatch(r"\d+/(\d+)", name) for name in self.run(run).names()))
        return [Entry(int(stem[1]), "", f"#{stem[1]}", True) for stem in stems]

    def slides(self) -> dict[int, str]:
        return {number: entries[0][1].barcode for number, entries in self._entries.items()}

    def numbers_of(self, uid: str) -> list[int]:
        return [n for n, entries in self._entries.items() if uid in (e.uid for _, e in entries)]

    def _latest_record(self, number: int) -> SlideRecord:
        for run, entry in self._entries[number]:
            with suppress(DamageError, *DAMAGE):
                record = self.run(run).filed(slide_stem(number)).record
                if entry.uid in ("", record.uid):
                    return record
            self._outdated.add(number)
        raise ValueError("none of its records can be read")

    def doubts(self, number: int) -> list[str]:
        message = _("Its latest state is damaged in the backup. This is an earlier one: check it.")
        return [message] * (number in self._outdated)

    def slide(self, number: int) -> SlideCopy:
        record, stem = self._latest_record(number), slide_stem(number)
        opened: dict[int, Callable[[int], FrameRecord]] = {}

        def from_run(run: int, at: int) -> FrameRecord:
            if run not in opened:
                filed = self.run(run).filed(stem)
                if filed.record.uid != record.uid:
                    raise ValueError("it is another slide's file")
                opened[run] = self.run(run).frames(stem, filed.starts or ())
            return opened[run](at)

        def frame(at: int) -> FrameRecord:
            """The latest that has all its pictures, or else the latest."""
            lacking = []
            for run in (run for run, entry in self._entries[number] if entry.whole):
                with suppress(DamageError, NoKeyError, *DAMAGE):
                    found = from_run(run, at)
                    if not (found.field and found.field.lost_pictures):
                        return found
                    lacking.append(found)
            if not lacking:
                raise ValueError("none of its copies can be read")
            return lacking[0]

        return SlideCopy(record, frame)

    def settings(self) -> RigSettings:
        if self.latest:
            return self.latest.settings
        raise DamageError(_("Its calibrations and models cannot be read."))

    @contextmanager
    def bundle(self, name: str) -> Iterator[Path]:
        for run in range(self.last, 0, -1):
            with suppress(DamageError):
                files = zipfile.ZipFile(self.run(run).read(layout.bundle_stem(name)))
                break
        else:
            raise DamageError(_("Its bundle %(name)s is missing or damaged.") % {"name": name})
        with tempfile.TemporaryDirectory() as folder:
            files.extractall(folder)
            yield Path(folder)

    def unread_files(self) -> Iterator[tuple[SealedFolder, str]]:
        """Those that nothing has needed so far, such as records that later ones replace."""
        for run in map(self.run, range(1, self.last + 1)):
            yield from ((run, name) for name in run.names() if name not in run.read_names)
