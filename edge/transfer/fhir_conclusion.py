"""The text of a FHIR report, which may be all of it that a clinician is shown."""

from collections.abc import Iterator

from edge.base.i18n import _
from edge.rules import bethesda_wording, wording
from edge.rules.bethesda import Adequacy, Statement
from edge.rules.signoff import Signoff
from edge.transfer import fhir_codes
from edge.transfer.summary import SlideSummary


def rejected_unscanned(summary: SlideSummary) -> bool:
    """The models saw nothing, so their counts and doubts would only mislead."""
    signoff, slide = summary.standing.final, summary.slide
    rejected = signoff is not None and signoff.statement.adequacy is Adequacy.REJECTED
    return rejected and not (slide.area_mm2 or slide.cell_count)


def _statement_lines(statement: Statement) -> Iterator[str]:
    yield from (fhir_codes.result(result, statement)["text"] for result in statement.results)
    yield _(bethesda_wording.ADEQUACIES[statement.adequacy])
    if statement.findings:
        findings = "; ".join(_(bethesda_wording.FINDINGS[each]) for each in statement.findings)
        yield _("Findings: %(findings)s") % {"findings": findings}
    if statement.recommendation.strip():
        yield _("Recommendation: %(recommendation)s") % {"recommendation": statement.recommendation}
    if statement.note.strip():
        yield _("Note: %(note)s") % {"note": statement.note}
    if statement.glass_read:
        yield _("The glass slide was read.")
    if statement.amendment_reason:
        yield _("Amended: %(reason)s") % {"reason": statement.amendment_reason}


def _replaces(earlier: Signoff, statement: Statement) -> str:
    """The earlier result is not named: a skimming eye or a text search would take it as today's."""
    if earlier.statement.results == statement.results:
        sentence = _("This replaces the report signed by %(reviewer)s at %(time)s.")
    else:
        sentence = _(
            "This replaces the report signed by %(reviewer)s at %(time)s, and changes its result."
        )
    return sentence % {"reviewer": earlier.reviewer, "time": earlier.signed_at}


def _review_lines(summary: SlideSummary) -> Iterator[str]:
    if summary.stored.synthetic:
        yield _(wording.SYNTHETIC)
    if signoff := summary.standing.final:
        yield from _statement_lines(signoff.statement)
        yield from (_replaces(each, signoff.statement) for each in summary.standing.superseded)
        for read in summary.second_reads:
            said = {
                "reader": read.reader,
                "time": read.at,
                "result": bethesda_wording.headline(read.statement),
            }
            yield (
                _("Read a second time, blind, by %(reader)s (%(time)s), who gave %(result)s.")
                % said
            )
        # FHIR has no way to mark `issued` as doubtful.
        if not signoff.clock_trusted:
            yield _("The clock may have been wrong.")
    elif summary.stored.history.voided:
        yield _(wording.VOID)
    else:
        yield from (_(wording.STATES[summary.standing.state]), _("Awaiting review: no result yet."))
    yield from map(wording.correction_text, summary.stored.history.corrections)


def _software_lines(summary: SlideSummary) -> Iterator[str]:
    if not rejected_unscanned(summary):
        yield _("About the software's scan (these are not findings):")
        yield from wording.causes(summary.slide)
        yield _("The models examined %(area).2f mm² of the slide.") % {
            "area": summary.slide.area_mm2
        }
        yield _(wording.NOT_ASSESSED)
    yield _(wording.NOTICE)


def conclusion_of(summary: SlideSummary) -> str:
    """What people said, then a blank line, then what the software has to say of itself."""
    return "\n".join([*_review_lines(summary), "", *_software_lines(summary)])
