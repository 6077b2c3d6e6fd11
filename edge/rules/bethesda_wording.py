"""A signed statement in words. Each constant is translated where it is shown."""

from edge.base.i18n import N_, _
from edge.rules.bethesda import GLANDULAR, Adequacy, Finding, GlandularOrigin, Result, Statement

ADEQUACIES = {
    Adequacy.SATISFACTORY: N_("Satisfactory for evaluation"),
    Adequacy.SATISFACTORY_TZ_PRESENT: N_("Satisfactory, transformation zone present"),
    Adequacy.SATISFACTORY_TZ_ABSENT: N_("Satisfactory, transformation zone absent"),
    Adequacy.UNSATISFACTORY_SCANT: N_("Unsatisfactory: too few squamous cells"),
    Adequacy.UNSATISFACTORY_OBSCURED: N_("Unsatisfactory: over three quarters obscured"),
    Adequacy.UNSATISFACTORY_OTHER: N_("Unsatisfactory for another reason"),
    Adequacy.REJECTED: N_("Specimen rejected, and not processed"),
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
ORIGINS = {
    GlandularOrigin.ENDOCERVICAL: N_("endocervical"),
    GlandularOrigin.ENDOMETRIAL: N_("endometrial"),
    GlandularOrigin.EXTRAUTERINE: N_("extrauterine"),
}
FINDINGS = {
    Finding.SUSPICIOUS_FOR_INVASION: N_("Features suspicious for invasion"),
    Finding.ENDOMETRIAL_CELLS: N_("Endometrial cells, at age 45 or over"),
    Finding.TRICHOMONAS: N_("Trichomonas vaginalis"),
    Finding.CANDIDA: N_("Fungi consistent with Candida"),
    Finding.BACTERIAL_VAGINOSIS: N_("Shift in flora suggestive of bacterial vaginosis"),
    Finding.ACTINOMYCES: N_("Bacteria consistent with Actinomyces"),
    Finding.HERPES: N_("Changes consistent with herpes simplex virus"),
    Finding.CYTOMEGALOVIRUS: N_("Changes consistent with cytomegalovirus"),
    Finding.INFLAMMATION: N_("Reactive changes of inflammation or repair"),
    Finding.FOLLICULAR_CERVICITIS: N_("Lymphocytic (follicular) cervicitis"),
    Finding.RADIATION: N_("Reactive changes of radiation"),
    Finding.INTRAUTERINE_DEVICE: N_("Reactive changes of an intrauterine device"),
    Finding.ATROPHY: N_("Atrophy"),
    Finding.SQUAMOUS_METAPLASIA: N_("Squamous metaplasia"),
    Finding.KERATOTIC_CHANGES: N_("Keratotic changes"),
    Finding.TUBAL_METAPLASIA: N_("Tubal metaplasia"),
    Finding.PREGNANCY_CHANGES: N_("Changes of pregnancy"),
    Finding.GLANDULAR_AFTER_HYSTERECTOMY: N_("Glandular cells after hysterectomy"),
}
_SPELT_OUT = {
    Result.ADENOCARCINOMA: N_("Adenocarcinoma"),
    Result.OTHER_MALIGNANT: N_("Other malignant"),
}


def short_name(result: Result) -> str:
    return _(_SPELT_OUT[result]) if result in _SPELT_OUT else str(result)


def full_name(result: Result, statement: Statement) -> str:
    """With the origin of glandular cells, if the statement gives one."""
    origin = statement.glandular_origin if result in {*GLANDULAR} - {Result.AIS} else None
    return f"{_(RESULTS[result])} ({_(ORIGINS[origin])})" if origin else _(RESULTS[result])


def headline(statement: Statement) -> str:
    """`HSIL + AGC`, or the word that stands in place of a result."""
    none = _("Rejected") if statement.adequacy is Adequacy.REJECTED else _("Unsatisfactory")
    return " + ".join(map(short_name, statement.results)) or none
