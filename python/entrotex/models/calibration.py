"""Temperature scaling, which makes a classifier's scores probabilities and changes no label."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from entrotex.extraction.table import Indices
from entrotex.measures.inputs import Floats

_LEAST_SCORE = 1e-300


def tempered(scores: Floats, temperature: float) -> Floats:
    """Flatten each row of scores if `temperature` is above 1, and sharpen it if below."""
    return softmax(np.log(scores.clip(_LEAST_SCORE)) / temperature, axis=1)


def best_temperature(scores: Floats, truth: Indices) -> float:
    """Give the temperature under which held-out scores make the true classes likeliest.

    scikit-learn's CalibratedClassifierCV has this only from version 1.8 on, and could not fit
    the features anew for each fold.
    """
    logs, rows = np.log(scores.clip(_LEAST_SCORE)), np.arange(len(truth))
    rivals = logs.copy()
    rivals[rows, truth] = -np.inf
    # As if one more sample had gone to its likeliest rival, so that a few right ones prove little.
    doubt, rival = 1 / (len(truth) + 2), rivals.argmax(axis=1)

    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logs / np.exp(log_temperature), axis=1)
        return -((1 - doubt) * scaled[rows, truth] + doubt * scaled[rows, rival]).mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 6), method="bounded").x))
