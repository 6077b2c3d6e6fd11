import numpy as np
import pytest

from convert.data.layouts import read_datasets
from convert.training.learners import LEARNERS
from convert.training.learners.base import TrainingInputs
from convert.training.recipes import RECIPES


@pytest.mark.parametrize("recipe", ["mid-level", "paper"])
def test_a_head_on_cached_features_answers_as_the_whole_member(
    recipe, labelled, narrow_weights, tmp_path
):
    data, chosen = read_datasets([labelled / "cells"]), RECIPES[recipe].adjusted(["resnet18"], 2)
    crops = [np.resize(crop, (128, 128, 3)) for crop in data.crops(None)][::3]
    labels = np.arange(len(crops)) % 2
    inputs = TrainingInputs(chosen, crops, labels, [True, False], narrow_weights, tmp_path)
    everyone = np.arange(len(crops))
    fitted = LEARNERS[chosen.learner]("resnet18", inputs).fit(everyone[4:], everyone[:4], 0, None)
    whole = fitted.model()(np.float32(crops[:4]))
    np.testing.assert_allclose(whole, fitted.logits(everyone[:4]), atol=1e-2)
    assert len(fitted.curve.validation) == 2
