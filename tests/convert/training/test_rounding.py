import keras
import numpy as np
from keras import layers

from convert.networks.tflite import exporter
from convert.training.rounding import filters_rounded
from edge.bundle.interpreter import TfliteModel


def test_rounded_filters_stay_put_and_lose_nothing_to_the_converter():
    keras.utils.set_random_seed(0)
    rng, norm = np.random.default_rng(0), layers.BatchNormalization()
    convolution = layers.Conv2D(32, 3, use_bias=False)
    model = keras.Sequential([keras.Input((4, 4, 16)), convolution, norm])
    # Whole numbers that span int8, so that the weights alone are rounded.
    sample = rng.integers(-127, 128, (1, 4, 4, 16)).astype(np.float32)
    sample.flat[:2] = -128, 127

    def error():
        with exporter("it", lambda x: {"y": model(x)}, (4, 4, 16)) as export:
            return (
                abs(TfliteModel(export("dynamic-range"))(sample[0])["y"] - model(sample)[0])
                .numpy()
                .max()
            )

    before = error()
    with filters_rounded(model):
        kernel = convolution.kernel.numpy()
        model.compile("adam", "mse")
        model.train_on_batch(sample / 100, np.ones((1, 2, 2, 32)))
    assert (convolution.kernel.numpy() == kernel).all()
    assert (norm.gamma.numpy() != 1).any()
    assert convolution.trainable
    assert error() < before / 20
