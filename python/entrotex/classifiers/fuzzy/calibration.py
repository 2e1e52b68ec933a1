"""Fitting the gain and the biases that turn the classes' evidence into log-odds."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.threshold import best_threshold

_PENALTY = 0.01  # keeps the fit finite on separable classes


def fit_gain_and_bias(evidence: Floats, codes: Codes) -> tuple[float, Floats]:
    """Maximise the likelihood, with the classes weighted equally.

    For two classes the bias then moves to where the Matthews correlation is highest.
    """
    # Each class's evidence less the best; a class with none is put below all others.
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    evidence = np.maximum(evidence, 2 * evidence[np.isfinite(evidence)].min() - 1)
    scale = np.median(-evidence[evidence < 0]) if evidence.any() else 1.0
    # A few far samples would otherwise flatten the scores of all.
    scaled = np.maximum(evidence, -20 * scale) / scale
    classes = evidence.shape[1]
    truth = np.eye(classes)[codes]
    weights = (len(codes) / classes / np.bincount(codes)[codes])[:, None]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_shares = log_softmax(parameters[0] * scaled + parameters[1:], axis=1)
        errors = weights * (np.exp(log_shares) - truth)
        gradient = np.r_[np.vdot(errors, scaled), errors.sum(axis=0)] + _PENALTY * parameters
        penalty = _PENALTY * float(parameters @ parameters) / 2
        return penalty - float(np.vdot(weights * truth, log_shares)), gradient

    bounds = [(1e-2, None)] + [(None, None)] * classes
    start = np.r_[1.0, np.zeros(classes)]
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    gain = float(np.clip(best[0] / scale, 1e-100, 1e100))
    return gain, threshold_bias(gain * evidence, codes) if classes == 2 else best[1:]


def threshold_bias(logits: Floats, codes: Codes) -> Floats:
    """Return what to add to two classes' log-odds so that they meet at the best threshold."""
    threshold = best_threshold(logits[:, 1] - logits[:, 0], codes == 1)
    return np.array([threshold, -threshold]) / 2
