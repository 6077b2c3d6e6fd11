import numpy as np

from convert.data.datasets import Dataset
from convert.tuning import triage
from convert.tuning.accepted_fields import locate_in_accepted


def test_triage_clears_normal_cells_and_no_high_grade_one(two_scales, screener, monkeypatch):
    data = Dataset(fields=two_scales.fields[4:10])
    fields = locate_in_accepted(screener, data.fields)
    assert triage.fit_triage(screener, (), fields) is None
    monkeypatch.setattr(triage, "LEAST_CELLS", 5)
    fitted = triage.fit_triage(screener, (), fields)
    cleared = fitted.scores(triage.triage_logits(screener, (), fields)) < fitted.clear_below
    assert set(np.array(data.labels)[cleared]) == {"NILM"}


def test_with_no_field_to_set_it_on_there_is_no_triage(screener):
    assert triage.fit_triage(screener, (), ()) is None
