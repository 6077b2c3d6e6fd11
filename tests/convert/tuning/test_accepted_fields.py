import numpy as np

from convert.tuning.accepted_fields import accepted_fields, locate_in_accepted
from convert.tuning.debris_threshold import debris_threshold
from convert.tuning.familiar_ranges import familiar_ranges
from edge.rules.familiarity import ZOOM
from tests.support.labelled_data import blurred


def test_only_fields_that_the_rig_would_screen_shape_the_settings(two_scales, screener, tmp_path):
    fine, *_, coarse = two_scales.fields
    fields = fine, blurred(fine, tmp_path), coarse
    located = locate_in_accepted(screener, fields)
    assert [each.field for each in located] == accepted_fields(fields) == [fine, coarse]
    assert all(np.mean(each.partners >= 0) > 0.6 for each in located)


def test_with_no_accepted_field_nothing_is_debris_and_only_the_scale_is_checked(screener):
    assert debris_threshold(screener, ()) is None
    assert list(familiar_ranges(())) == [ZOOM]
