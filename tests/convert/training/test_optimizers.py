import keras
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from convert.training.optimizers import annealed_muon, orthogonalized


@given(st.integers(0, 999), st.floats(1e-4, 1e4))
def test_a_step_is_as_long_in_every_direction_whatever_the_gradients_size(seed, size):
    matrix = np.random.default_rng(seed).normal(0, size, (8, 24)) * np.logspace(0, -1, 8)[:, None]
    lengths = np.linalg.svd(orthogonalized(np.float32(matrix)), compute_uv=False)
    assert 0.6 < lengths.min() <= lengths.max() < 1.25


def test_muon_learns_a_convolution():
    rng = np.random.default_rng(0)
    pictures, kernel = rng.normal(size=(16, 6, 6, 3)), rng.normal(0, 0.3, (3, 3, 3, 8))
    wanted = keras.ops.conv(np.float32(pictures), np.float32(kernel))
    model = keras.Sequential([keras.layers.Conv2D(8, 3, kernel_initializer="zeros")])
    model.compile(annealed_muon(0.05, 150), "mse", jit_compile=False)
    for _ in range(150):
        model.train_on_batch(pictures, wanted)
    np.testing.assert_allclose(model.get_weights()[0], kernel, atol=0.03)
