import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import RESULTS
from edge.rules.diagnosis_names import result_named

SPELLINGS = {
    Result.NILM: [
        *("negative", "Neg.", "Normal", "N.I.L.M.", "WNL", "NILM, reactive changes"),
        *("Negative for intraepithelial lesion", "NILM with candida", "Negative (inflammation)"),
        *("No CIN", "CIN 0", "Negative for dysplasia", "Chronic cervicitis"),
    ],
    Result.ASC_US: ["ASCUS", "asc us", "ASC\N{EN DASH}US", "asc_us"],
    Result.ASC_H: ["ASCH", "Atypical squamous cells - cannot exclude HSIL"],
    Result.LSIL: ["L-SIL", "LGSIL", "low grade", "CIN I", "LSIL/CIN1", "Flat condyloma"],
    Result.HSIL: [
        "H-SIL",
        "HSIL (CIN 2/3)",
        "CIN2-3",
        "High grade SIL",
        "AGC + HSIL",
        "CIN II-III",
        "CIN 2 or 3",
    ],
    Result.SCC: ["Invasive squamous cell carcinoma", "Microinvasive SCC"],
    Result.AGC: ["AGUS", "AGC-NOS"],
    Result.AGC_NEOPLASTIC: ["AGC, favor neoplastic"],
    Result.AIS: ["Adenocarcinoma in situ"],
}


@pytest.mark.parametrize("result", Result)
def test_the_usual_spellings_give_the_result(result):
    full = RESULTS[result]
    spellings = [result, full, f"{full} ({result})", f"{result} - {full}"]
    spellings += SPELLINGS.get(result, [])
    assert {text: result_named(text) for text in spellings} == dict.fromkeys(spellings, result)


def test_what_is_in_doubt_gives_none():
    unclear = [
        *("", "-", "none", "0", "abnormal", "positive", "inflammation", "unsatisfactory", "ASC"),
        *("not HSIL", "HPV negative", "?HSIL", "NILM?", "ASC-US+", "LSIL-H", "ASC-US/LSIL", "CIN"),
        *("LSIL, cannot exclude HSIL", "NILM (HSIL in 2019)", "NILM + AGC", "CIN 1-2", "N/A"),
    ]
    assert [text for text in unclear if result_named(text)] == []


@given(st.sampled_from(Result), st.sampled_from([str.lower, str.upper]), st.sampled_from(" -_"))
def test_letter_case_and_what_stands_between_words_change_nothing(result, case, between):
    assert result_named(case(RESULTS[result]).replace(" ", between)) is result


@given(
    st.sampled_from([text for r, texts in SPELLINGS.items() if r.grade for text in texts]),
    st.sampled_from(SPELLINGS[Result.NILM]),
    st.sampled_from([" ", ", ", "/", " + ", " - ", " (", "; "]),
    st.booleans(),
)
def test_nothing_that_names_an_abnormality_is_read_as_nilm(abnormal, normal, between, first):
    parts = (abnormal, normal) if first else (normal, abnormal)
    assert result_named(between.join(parts)) is not Result.NILM
