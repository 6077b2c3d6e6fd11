"""The words that pages and reports share. Each is translated where it is shown."""

from edge.base.i18n import N_, _
from edge.base.records import Outcome, Specimen, Status
from edge.rules.signoff import NOT_A_CELL, OTHER_ABNORMAL, Adequacy, Result, State

NOTICE = N_("This is a screening aid, not a diagnosis.")
NOT_ASSESSED = N_(
    "The models assess squamous cells in the area examined only. They do not assess glandular"
    " cells or organisms, and have not been clinically validated."
)
SYNTHETIC = N_("SYNTHETIC: from the simulated rig, not a patient's slide.")

OUTCOMES = {
    Outcome.PRIORITY_REVIEW: N_("Priority review"),
    Outcome.INCOMPLETE: N_("Incomplete"),
    Outcome.UNFAMILIAR: N_("Unfamiliar"),
    Outcome.INSUFFICIENT: N_("Too few cells"),
    Outcome.ROUTINE_REVIEW: N_("Routine review"),
}
MEANINGS = {
    Outcome.PRIORITY_REVIEW: N_("More suspicious cells than a healthy slide of this size shows."),
    Outcome.INCOMPLETE: N_("The scan did not finish, or some frames could not be read."),
    Outcome.UNFAMILIAR: N_("This material is unlike the training data: read the glass."),
    Outcome.INSUFFICIENT: N_(
        "Too few cells were seen, or too much was obscured, to judge this slide."
    ),
    Outcome.ROUTINE_REVIEW: N_("Not ranked as a priority. This does not exclude disease."),
}
SPECIMENS = {
    Specimen.CONVENTIONAL: N_("Conventional smear"),
    Specimen.LIQUID_BASED: N_("Liquid-based"),
}
STATUSES = {
    Status.SCREENED: N_("Screened"),
    Status.REJECTED: N_("Rejected"),
    Status.DUPLICATE: N_("Seen before"),
    Status.UNREADABLE: N_("Unreadable"),
}
STATES = {
    State.UNSIGNED: N_("Not signed"),
    State.SIGNED: N_("Signed"),
    State.AMENDED: N_("Amended"),
    State.OUTDATED: N_("Scanned further since signing"),
    State.DISPUTED: N_("Signatures disagree"),
    State.CONTESTED: N_("Signed without seeing an abnormal mark"),
}
ADEQUACIES = {
    Adequacy.SATISFACTORY: N_("Satisfactory for evaluation"),
    Adequacy.SATISFACTORY_TZ_PRESENT: N_("Satisfactory, transformation zone present"),
    Adequacy.SATISFACTORY_TZ_ABSENT: N_("Satisfactory, transformation zone absent"),
    Adequacy.UNSATISFACTORY_SCANT: N_("Unsatisfactory: too few squamous cells"),
    Adequacy.UNSATISFACTORY_OBSCURED: N_("Unsatisfactory: over three quarters obscured"),
    Adequacy.UNSATISFACTORY_OTHER: N_("Unsatisfactory for another reason"),
}
RESULTS = {
    Result.NILM: N_("Negative for intraepithelial lesion or malignancy"),
    Result.ASC_US: N_("Atypical squamous cells of undetermined significance"),
    Result.LSIL: N_("Low-grade squamous intraepithelial lesion"),
    Result.ASC_H: N_("Atypical squamous cells, cannot exclude HSIL"),
    Result.HSIL: N_("High-grade squamous intraepithelial lesion"),
    Result.SCC: N_("Squamous cell carcinoma"),
    Result.AGC: N_("Atypical glandular cells"),
    Result.AGC_NEOPLASTIC: N_("Atypical glandular cells, favour neoplastic"),
    Result.AIS: N_("Endocervical adenocarcinoma in situ"),
    Result.ADENOCARCINOMA: N_("Invasive glandular carcinoma"),
    Result.OTHER_MALIGNANT: N_("A malignant neoplasm of another kind"),
}
_SPELT_OUT: dict[str, str] = {
    OTHER_ABNORMAL: N_("Other abnormal"),
    NOT_A_CELL: N_("Not a cell"),
    Result.ADENOCARCINOMA: N_("Adenocarcinoma"),
    Result.OTHER_MALIGNANT: N_("Other malignant"),
}


def label_text(label: str) -> str:
    """A cell's label or a slide's result. Abbreviations and a bundle's classes stay as they are."""
    return _(_SPELT_OUT[label]) if label in _SPELT_OUT else str(label)
