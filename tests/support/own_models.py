"""A small Keras classifier, such as a user brings."""

import keras
import numpy as np
from keras import layers
from sklearn.linear_model import LogisticRegression

from edge.imaging.scaling import resize


def trained_model(cells, side, activation):
    """A nested base that measures how much of a crop is dark, under a fitted head. Takes 0..1."""
    darkness = layers.Conv2D(2, 1, activation="relu")
    base = keras.Sequential(
        [keras.Input((side, side, 3)), darkness, layers.GlobalAveragePooling2D()]
    )
    darkness.set_weights([np.full((1, 1, 3, 2), -10.0), np.array([8.0, 10.0])])
    crops = np.array([resize(crop, side, side) for crop in cells.crops(None)]) / 255
    features = base.predict(crops, verbose=0)
    solver = LogisticRegression(C=max(100, 1 / features.var())).fit(features, cells.labels)
    pixels, head = keras.Input((side, side, 3)), layers.Dense(2, activation)
    model = keras.Model(pixels, head(base(pixels)))
    head.set_weights([solver.coef_.T * [-0.5, 0.5], solver.intercept_ * [-0.5, 0.5]])
    return model
