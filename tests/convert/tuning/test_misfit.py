from types import SimpleNamespace

import pytest

from convert.evaluation.diagnosed import Judged
from convert.tuning.misfit import refuse_a_misfit
from edge.base.errors import ConversionError


def evaluated(flagged, cells=325, abnormal=False):
    field = Judged("a", "a", "NILM", abnormal, 0.9, True, cells, flagged)
    figures = SimpleNamespace(cells=SimpleNamespace(specificity=0.97))
    return SimpleNamespace(figures=figures, judged={"fields": [field], "nuclei in fields": []})


def test_members_that_flag_most_of_a_healthy_field_are_refused():
    for fitting in (evaluated(100), evaluated(233, abnormal=True), evaluated(9, cells=10)):
        refuse_a_misfit(fitting)
    with pytest.raises(ConversionError, match="3% of the normal images, but 233 of 325"):
        refuse_a_misfit(evaluated(233))
