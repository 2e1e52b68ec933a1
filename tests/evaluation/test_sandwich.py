import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from entrotex.evaluation.sandwich import Sandwich, span


def twin(design, unit, values, scatter):
    """CR2 of the last coefficient, with every matrix written out."""
    weights = np.linalg.pinv(design)[-1]
    leaving = np.eye(len(unit)) - design @ np.linalg.pinv(design)
    parts = []
    for rows in (unit == each for each in np.unique(unit)):
        roots, vectors = np.linalg.eigh(leaving[np.ix_(rows, rows)])
        parts.append(vectors / np.sqrt(roots) @ vectors.T @ weights[rows])
    form = block_diag(*parts) @ leaving
    among = form * scatter @ form.T
    bias, df = weights**2 @ scatter / among.trace(), among.trace() ** 2 / np.sum(among**2)
    return weights @ values, np.sum((form @ values) ** 2), bias, df


@given(st.lists(st.integers(1, 6), min_size=6, max_size=10), st.integers(0, 2), st.integers(0, 99))
def test_agrees_with_its_twin(sizes, covariates, seed):
    rng, unit = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    design = np.column_stack([np.ones(len(unit)), rng.normal(size=(len(unit), covariates + 1))])
    values, scatter = rng.normal(size=(len(unit), 2)), rng.uniform(0.1, 5, (len(unit), 2))
    others, x = span(design[:, :-1]), design[:, -1]
    ours = Sandwich(x - others @ (others.T @ x), others, unit)
    found = ours.weights @ values, ours.variance(ours.residuals(values)), *ours.calibration(scatter)
    for column in (0, 1):
        expected = twin(design, unit, values[:, column], scatter[:, column])
        np.testing.assert_allclose(np.array(found)[:, column], expected, rtol=1e-6)
