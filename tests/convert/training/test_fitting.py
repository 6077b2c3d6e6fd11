import keras
import numpy as np
import pytest

from convert.training.fitting import FitPlan, fit
from convert.training.recipes import Schedule


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    def weights_after(checkpoint, stop_at=None):
        keras.utils.set_random_seed(0)
        stack = [
            keras.layers.BatchNormalization(),
            keras.layers.Dropout(0.5),
            keras.layers.Dense(1),
        ]
        model, served = keras.Sequential([keras.Input((4,)), *stack]), []

        def batch(rng):
            served.append(1)
            if len(served) == stop_at:
                raise KeyboardInterrupt
            return rng.normal(size=(8, 4)), rng.normal(size=(8, 1))

        plan = FitPlan(
            keras.losses.mean_squared_error,
            lambda rng: [lambda: batch(rng)] * 3,
            Schedule(4, 8, 0.1),
        )
        fit(model, plan, 0, checkpoint)
        return np.concatenate([weight.ravel() for weight in model.get_weights()]), len(served)

    with pytest.raises(KeyboardInterrupt):
        weights_after(tmp_path / "saved.npz", stop_at=8)
    resumed, batches = weights_after(tmp_path / "saved.npz")
    assert batches == 6
    assert np.array_equal(resumed, weights_after(None)[0])
