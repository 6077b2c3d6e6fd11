import pytest

from edge.base.errors import CallError
from edge.rules.bethesda import Statement, check_consistent
from edge.rules.marks import NOT_A_CELL, OTHER_ABNORMAL
from edge.rules.signing import is_milder

ABNORMAL = ("ASC-US", "LSIL", "HSIL", "koilocyte")


def test_the_graver_of_two_results_leads_in_whichever_order_they_are_given():
    one = Statement("satisfactory", "ASC-US", second_result="AIS")
    assert one == Statement("satisfactory", "AIS", second_result="ASC-US")
    assert one.result == "AIS"


@pytest.mark.parametrize(
    ("adequacy", "result", "more", "complaint"),
    [
        ("satisfactory", "NILM", {"second_result": "AGC"}, "one is squamous"),
        ("satisfactory", "LSIL", {"second_result": "HSIL"}, "one is squamous"),
        ("satisfactory", "LSIL", {"glandular_origin": "endometrial"}, "origin"),
        ("satisfactory", "AIS", {"glandular_origin": "endometrial"}, "origin"),
        ("satisfactory", "LSIL", {"findings": ["suspicious-for-invasion"]}, "only with HSIL"),
        ("satisfactory", "LSIL", {"recommendation": "a\nb"}, "one line"),
        ("rejected", None, {}, "why"),
        ("rejected", None, {"note": "Broken", "findings": ["candida"]}, "not examined"),
        ("rejected", None, {"note": "Broken", "glass_read": True}, "not rejected"),
    ],
)
def test_a_statement_that_contradicts_itself_is_refused(adequacy, result, more, complaint):
    with pytest.raises(CallError, match=complaint):
        check_consistent(Statement(adequacy, result, **more))


@pytest.mark.parametrize(
    ("results", "milder_than"),
    [
        ((None, None), {*ABNORMAL, OTHER_ABNORMAL}),
        (("NILM", None), {*ABNORMAL, OTHER_ABNORMAL}),
        (("ASC-US", None), {"LSIL", "HSIL"}),
        (("HSIL", None), set()),
        (("AIS", None), {"ASC-US", "LSIL", "HSIL"}),
        (("AIS", "LSIL"), {"HSIL"}),
    ],
)
def test_which_marks_a_result_is_milder_than(results, milder_than):
    statement = Statement("satisfactory", results[0], second_result=results[1])
    labels = (*ABNORMAL, OTHER_ABNORMAL, NOT_A_CELL, "NILM", None)
    assert {label for label in labels if is_milder(statement, label, ABNORMAL)} == milder_than
