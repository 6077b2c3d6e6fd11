"""The fusions that Manna et al. compare fuzzy rank with."""

import numpy as np

from edge.rules.fusion import winners

FUZZY_RANK = "fuzzy rank"


def fusions(probabilities: np.ndarray, validation_accuracy: np.ndarray) -> dict[str, np.ndarray]:
    """Each scheme's class for each cell, from probabilities of shape (members, cells, classes)."""
    average = probabilities.mean(axis=0)
    votes = np.eye(average.shape[1])[probabilities.argmax(axis=2)].sum(axis=0)
    # Log-odds of being right, the best weights for independent voters; never below nothing.
    right = np.clip(validation_accuracy, 0.01, 0.99)
    weights = np.maximum(np.log((average.shape[1] - 1) * right / (1 - right)), 1e-6)
    return {
        FUZZY_RANK: winners(probabilities),
        # Half the average is less than a vote, so it only breaks ties.
        "majority vote": (votes + average / 2).argmax(axis=1),
        "average": average.argmax(axis=1),
        "weighted average": np.tensordot(weights, probabilities, 1).argmax(axis=1),
    }
