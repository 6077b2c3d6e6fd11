"""Known diagnoses, which teach the site or test it, and are never a slide's result.

Entries are only ever added. What stands follows from the set of them, never from their order.
"""

from dataclasses import dataclass
from enum import StrEnum

from edge.base.names import MAX_NAME_LENGTH
from edge.rules.bethesda import Result
from edge.rules.corrections import History
from edge.rules.entries import check_time, check_uid


class Basis(StrEnum):
    """What a diagnosis was made from."""

    GLASS = "glass"
    HISTOLOGY = "histology"


# These say that cells are in doubt, and tissue is never given them.
CYTOLOGY_ONLY = (Result.ASC_US, Result.ASC_H, Result.AGC, Result.AGC_NEOPLASTIC)


@dataclass(frozen=True)
class DiagnosisEntry:
    """With no `result`, it takes the diagnosis back.

    It `replaces` the entries that were current when it was made. `renames` has the uid of each
    correction that had changed the slide's ID by then.
    """

    uid: str
    result: Result | None
    by: str | None
    at: str
    replaces: tuple[str, ...] = ()
    renames: tuple[str, ...] = ()
    basis: Basis = Basis.GLASS

    def __post_init__(self) -> None:
        check_time(self.at, "a known diagnosis")
        check_uid(self.uid, "a known diagnosis")
        if len(self.by or "") > MAX_NAME_LENGTH:
            raise ValueError("the name on a known diagnosis is malformed")


@dataclass(frozen=True)
class KnownDiagnosis:
    """All of a slide's entries, each after those that it replaces, and what they come to."""

    entries: tuple[DiagnosisEntry, ...] = ()

    @property
    def current(self) -> tuple[DiagnosisEntry, ...]:
        """More than one, if two stores each made an entry unknown to the other."""
        replaced = {uid for entry in self.entries for uid in entry.replaces}
        return tuple(entry for entry in self.entries if entry.uid not in replaced)

    @property
    def given(self) -> bool:
        """Whether there is a diagnosis to take back, standing or not."""
        return any(entry.result for entry in self.current)

    @property
    def basis(self) -> Basis:
        from_tissue = any(entry.basis is Basis.HISTOLOGY for entry in self.current)
        return Basis.HISTOLOGY if from_tissue else Basis.GLASS

    @property
    def disputed(self) -> bool:
        return len({entry.result for entry in self.current}) > 1

    def renamed_since(self, history: History) -> bool:
        """A diagnosis is looked up by ID, so one given under a wrong ID is another slide's."""
        return any(
            entry.result and not {*history.renames} <= {*entry.renames} for entry in self.current
        )

    def result(self, history: History) -> Result | None:
        """None while it is in any doubt, so that the slide goes back to the worklist."""
        if not self.given or self.disputed or history.voided or self.renamed_since(history):
            return None
        return self.current[-1].result
