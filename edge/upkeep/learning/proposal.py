"""What `learn` answers, and the same in words. Each sentence is translated when it is asked for."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from edge.base.i18n import N_, _
from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import short_name
from edge.rules.rates import Rate
from edge.screening.site import Site
from edge.upkeep.learning.needs import Needs
from edge.upkeep.learning.trial import Trial


class Refusal(StrEnum):
    TOO_FEW_SLIDES = "too-few-slides"
    DOUBTFUL_DIAGNOSES = "doubtful-diagnoses"
    NO_CONTRAST = "no-contrast"
    LOSES_SLIDES = "loses-slides"
    LOSES_CELLS = "loses-cells"
    NO_GAIN = "no-gain"


class Note(StrEnum):
    NO_HIGH_GRADE = "no-high-grade"
    SMALL_SLIDES = "small-slides"
    TRIAGE_OFF = "triage-off"
    WITHDRAWN = "withdrawn"


_SENTENCES = {
    Refusal.TOO_FEW_SLIDES: N_("Nothing is learnt until there are enough slides of both kinds."),
    Refusal.DOUBTFUL_DIAGNOSES: N_(
        "Too many slides do not look like their diagnoses. Check those, or add more slides."
    ),
    Refusal.NO_CONTRAST: N_(
        "Too few of the abnormal slides stand out from the normal ones. Check their diagnoses, and"
        " that the scans include their lesions, or add abnormal slides."
    ),
    Refusal.LOSES_SLIDES: N_(
        "The change would take priority from abnormal slides. Check their diagnoses, and that the"
        " scans include their lesions, or add more slides like them."
    ),
    Refusal.LOSES_CELLS: N_(
        "The change would take the flags from too many abnormal cells. Check that no abnormal"
        " slide is recorded as NILM."
    ),
    Refusal.NO_GAIN: N_("The change would do no better than the bundle alone."),
    Note.NO_HIGH_GRADE: N_(
        "None of the slides is high-grade, so the change was not tried on one of yours. Add one."
    ),
    Note.SMALL_SLIDES: N_(
        "Most of these slides have too few cells to be adequate. Whole slides may fare differently."
    ),
    Note.TRIAGE_OFF: N_(
        "Triage is switched off, since it cleared a cell that was signed as abnormal."
    ),
    Note.WITHDRAWN: N_(
        "The version in use takes priority from abnormal slides, or flags from cells that are"
        " signed as abnormal, so it is not safe to keep."
    ),
}
_MEASURES = {
    "false_priorities": N_("Normal slides with priority"),
    "misses": N_("Abnormal slides without priority"),
    "high_grade_misses": N_("High-grade slides without priority"),
    "false_flags": N_("Cells flagged on normal slides"),
    "marked": N_("Cells signed as abnormal, flagged"),
    "reference": N_("The bundle's abnormal cells, flagged"),
    "restained": N_("The same in your stain"),
}


@dataclass(frozen=True)
class Doubt:
    """A slide that does not look like its diagnosis. A normal one is not learnt from."""

    slide: str
    diagnosis: Result

    @property
    def sentence(self) -> str:
        if self.diagnosis is Result.NILM:
            said = _(
                "Slide %(slide)s is recorded as %(diagnosis)s but looks abnormal, so it was not"
                " learnt from. Have it read again."
            )
        else:
            said = _(
                "Slide %(slide)s is recorded as %(diagnosis)s but looks normal. Check its"
                " diagnosis, and that the scan includes its lesion."
            )
        return said % {"slide": self.slide, "diagnosis": short_name(self.diagnosis)}


def _in_words(rate: Rate) -> str:
    shares = {"share": rate.share, "low": rate.low, "high": rate.high}
    percents = {name: f"{share:.0%}" for name, share in shares.items()}
    return _("%(count)d of %(of)d, %(share)s (%(low)s to %(high)s)") % (vars(rate) | percents)


@dataclass(frozen=True)
class Proposal:
    """It has a `site`, or else a `refusal`. There is a `trial` if one could be made.

    The `lost` slides are abnormal, and had priority in the trial only by the bundle alone.
    `unread` are the slides whose pictures are damaged, or that have no cell to learn from.
    """

    needs: Needs
    site: Site | None = None
    refusal: Refusal | None = None
    trial: Trial | None = None
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[Note, ...] = ()
    lost: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()

    @property
    def accepted(self) -> bool:
        return self.site is not None

    @property
    def table(self) -> list[tuple[str, str, str]]:
        """The trial: headings, then a row for each measure. With no trial it is empty."""
        if not self.trial:
            return []
        changes = ((words, getattr(self.trial, name)) for name, words in _MEASURES.items())
        return [(_("Measure (95% interval)"), _("The bundle alone"), _("With the change"))] + [
            (_(words), _in_words(change.before), _in_words(change.after))
            for words, change in changes
            if change.before.of
        ]

    @property
    def sentences(self) -> list[str]:
        """All that a person should read beside the table, but whether the change was kept."""
        said = self.needs.sentences
        if self.trial:
            said.append(
                _(
                    "Each slide was tried with what the others taught. They also set the priority"
                    " line, so the figures err on the good side. This is not a validation."
                )
            )
        unread = _("Slide %(slide)s has damaged or unusable pictures, and was left out.")
        said += [unread % {"slide": slide} for slide in self.unread]
        said += [doubt.sentence for doubt in self.doubts]
        lost = _("Slide %(slide)s is abnormal, and lost its priority when it was held back.")
        said += [lost % {"slide": slide} for slide in self.lost]
        return said + [_(_SENTENCES[code]) for code in (self.refusal, *self.notes) if code]

    def as_json(self) -> dict[str, Any]:
        return {
            "accepted": self.accepted,
            "refusal": self.refusal,
            "needs": asdict(self.needs),
            "trial": self.trial and asdict(self.trial),
            "lines": self.site and self.site.lines,
            "doubts": [*map(asdict, self.doubts)],
            "lost": self.lost,
            "unread": self.unread,
            "notes": self.sentences,
        }
