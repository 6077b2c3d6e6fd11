"""The Bethesda result that a laboratory's own words for a diagnosis mean.

Every word must be understood, so that "not HSIL" or "HPV negative" is never taken for a result.
"""

import re

from edge.base.i18n import _
from edge.rules.bethesda import GLANDULAR, SQUAMOUS, Result
from edge.rules.bethesda_wording import RESULTS, short_name
from edge.rules.class_names import canonical, class_key, plain
from edge.rules.diagnoses import Basis

# Far more than the longest full name with its abbreviation and a finding.
_MAX_LENGTH = 200
# Bethesda's LSIL takes in mild dysplasia and CIN 1, and its HSIL the graver ones and CIS.
_OTHER_NAMES = {
    Result.NILM: r"neg(ative)?|normal|benign|wnl|withinnormallimits"
    r"|(negativefor|no)(intraepitheliallesions?(ormalignancy)?|malignancy|dysplasia|cin)"
    r"|cin0|nolesion|((acute|chronic)?cervicitis)",
    Result.ASC_US: r"atypicalsquamouscells(of)?undeterminedsignificance",
    Result.ASC_H: r"atypicalsquamouscellscannot(exclude|ruleout)a?"
    r"(hsil|highgrade(sil|(squamousintraepithelial)?lesion))",
    Result.LSIL: r"lgsil|lowgrade(sil)?|cin(1|i)|milddysplasia|(flat)?condyloma|koilocytosis",
    Result.HSIL: r"hgsil|highgrade(sil)?|cin(2|3|2(/|or)?(cin)?3|ii|iii|ii/?iii)"
    r"|(moderate|severe)dysplasia|carcinomainsitu|cis",
    Result.SCC: r"((micro)?invasive)?(squamous(cell)?carcinoma|scc)|sqcc",
    Result.AGC: r"agus|(agc|atypical(glandular|endocervical|endometrial)cells)"
    r"(nos|nototherwisespecified)?",
    Result.AGC_NEOPLASTIC: r"(agc|atypical(glandular|endocervical)cells)favou?rneoplas(tic|ia)",
    Result.AIS: r"adenocarcinomainsitu",
    Result.ADENOCARCINOMA: r"(invasive|endocervical|endometrial)?adenocarcinoma",
    Result.OTHER_MALIGNANT: r"othermalignan(cy|tneoplasms?)",
}
# What may stand beside a result without changing it.
_FINDING = re.compile(
    r"nos|inflammat(ion|ory)|reactive((cellular)?changes?)?|repair|atroph(y|ic)|candida"
    r"|trichomonas|bacterialvaginosis|bv|actinomyces|herpes|(squamous)?metaplasia"
)
_BETWEEN_PARTS = re.compile(r"[()\[\]:;+&]|\s[-\u2010-\u2015/]\s|\b(?:with|and)\b")
_BASES = {
    Basis.GLASS: r"glass|cytology|smear|pap|",
    Basis.HISTOLOGY: r"histo(logy|pathology)?|biopsy|leep|lletz|cone|excision|hysterectomy",
}
_UNSATISFACTORY = re.compile(r"(unsat|inadequate|insufficient|rejected|notsatisfactory).*")


def _key(text: str) -> str:
    return class_key(text).replace(".", "")


def _one_result(text: str) -> Result | None:
    key = _key(canonical(_key(text)))
    for result in Result:
        own = (result, short_name(result), RESULTS[result], _(RESULTS[result]))
        if key in map(_key, own) or re.fullmatch(_OTHER_NAMES[result], key):
            return result
    return None


def result_named(text: str) -> Result | None:
    """None unless it is clear. Of a squamous and a glandular result, it is the graver."""
    if len(text) > _MAX_LENGTH or text.rstrip().endswith("+"):  # "ASC-US+" is that or worse.
        return None
    if whole := _one_result(text):
        return whole
    results = set()
    for part in filter(_key, _BETWEEN_PARTS.split(plain(text))):
        pieces = [part] if _one_result(part) else filter(_key, re.split("[,/]", part))
        results |= {_one_result(each) for each in pieces if not _FINDING.fullmatch(_key(each))}
    two_lineages = len(results) == 2 and results & {*SQUAMOUS} and results & {*GLANDULAR}
    if len(results) != 1 and not two_lineages:
        return None
    return max(filter(None, results), key=lambda result: result.grade, default=None)


def basis_named(text: str) -> Basis | None:
    """With no word, it is the glass."""
    return next((basis for basis in Basis if re.fullmatch(_BASES[basis], _key(text))), None)


def is_unsatisfactory(text: str) -> bool:
    return bool(_UNSATISFACTORY.fullmatch(_key(text)))
