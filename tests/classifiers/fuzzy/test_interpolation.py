import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from entrotex.classifiers.fuzzy import KoczyHirota, interpolate
from entrotex.errors import ParameterError
from fuzzy_cases import blobs

EXAMPLE = [(0, 5, 6), (11, 13, 14)], [(0, 2, 4), (10, 11, 13)]
examples = settings(max_examples=60, deadline=None, derandomize=True)


def sets(*shape):
    return arrays(float, (*shape, 3), elements=st.floats(-1e6, 1e6, width=32)).map(np.sort)


@st.composite
def systems(draw):
    rules, features = draw(st.integers(1, 5)), draw(st.sampled_from([1, 2, 5, 99, 1000]))
    return draw(sets(rules, features)), draw(sets(rules)), draw(sets(features))


def corners(conclusion):
    return np.array([conclusion.support[0], *conclusion.core, conclusion.support[1]])


def test_the_worked_example():
    raw = interpolate(*EXAMPLE, (7, 8, 9), ordered=False)
    np.testing.assert_allclose(corners(raw), [70 / 11, 5.375, 5.375, 7.375])
    conclusion = interpolate(*EXAMPLE, (7, 8, 9))
    np.testing.assert_allclose(corners(conclusion), np.sort(corners(raw)))
    np.testing.assert_allclose(conclusion.cut(0.5), (conclusion.support + conclusion.core) / 2)


def test_it_equals_the_equations_as_printed():
    rng = np.random.default_rng(0)
    premises, outcomes = np.sort(rng.random((4, 3, 4))), np.sort(rng.random((4, 4)))
    observed, ranges = np.sort(rng.random((5, 3, 4))), np.array([1, 2, 0.5])
    weights = np.linalg.norm((observed[:, None] - premises) / ranges[:, None], axis=2) ** -3.0
    expected = (weights * outcomes).sum(axis=1) / weights.sum(axis=1)
    result = interpolate(premises, outcomes, observed, ranges=ranges, ordered=False)
    np.testing.assert_allclose(result.support, expected[:, [0, 3]])
    np.testing.assert_allclose(result.core, expected[:, [1, 2]])


def test_a_crisp_observation_is_a_set_of_no_width():
    crisp, fuzzy = interpolate(*EXAMPLE, 8), interpolate(*EXAMPLE, (8, 8, 8))
    np.testing.assert_array_equal(corners(crisp), corners(fuzzy))


def test_rules_at_no_distance_share_the_weight():
    conclusion = interpolate([(0, 1, 2), (0, 1, 2), (5, 6, 7)], [2, 4, 100], (0, 1, 2))
    assert corners(conclusion).tolist() == [3] * 4


@examples
@given(systems(), st.data())
def test_an_observation_equal_to_a_rule_gives_its_consequent(system, data):
    premises, outcomes, _ = system
    premises[:, 0] += 4e6 * np.arange(len(premises))[:, None]  # distinct at every corner
    rule = data.draw(st.integers(0, len(premises) - 1))
    conclusion = interpolate(premises, outcomes, premises[rule])
    np.testing.assert_array_equal(corners(conclusion), outcomes[rule, [0, 1, 1, 2]])


@examples
@given(systems())
def test_a_conclusion_is_a_fuzzy_set_within_the_consequents_hull(system):
    result = corners(interpolate(*system))
    assert (np.diff(result) >= 0).all()
    assert system[1].min() <= result[0] <= result[-1] <= system[1].max()


@examples
@given(systems())
def test_the_order_of_the_rules_is_irrelevant(system):
    premises, outcomes, observed = system
    backwards = interpolate(premises[::-1], outcomes[::-1], observed)
    np.testing.assert_allclose(corners(backwards), corners(interpolate(*system)), atol=1e-6)


@pytest.mark.parametrize("defuzzify", ["core", "centroid"])
@pytest.mark.parametrize("width", [0, 0.7])
def test_the_classifiers_outputs_are_the_functions_conclusions(defuzzify, width):
    X, y = blobs(size=8, spread=2)
    X = X.to_numpy()
    model = KoczyHirota(defuzzify=defuzzify).fit(X, y)
    premises = [[c.triangle for c in rule.when] for rule in model.rule_base_.rules]
    observed = X[..., None] + [-width, 0, width]
    outputs = model.outputs(observed if width else X)
    for code in range(3):
        outcomes = np.add([-0.5, 0, 0.5], np.eye(3)[code][:, None])
        support, core = interpolate(
            premises, outcomes, observed, ranges=np.ptp(X, 0), ordered=False
        )
        expected = core[:, 0] if defuzzify == "core" else (support.sum(axis=1) + core[:, 0]) / 3
        np.testing.assert_allclose(outputs[:, code], expected, atol=1e-12)
    assert model.predict(observed).shape == y.shape


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation": (9, 8, 7)}, "ascending"),
        ({"observation": (7, 8)}, "1, 3 or 4 corners"),
        ({"observation": np.nan}, "finite"),
        ({"observation": [[1], [2]]}, "1 features and the observation has 2"),
        ({"consequents": [1, 2, 3]}, "2 antecedents but 3 consequents"),
        ({"antecedents": [(0, 1, 2), (3, 4)]}, "regular array"),
        ({"exponent": 0}, "exponent must"),
        ({"ranges": [0]}, "positive width"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    arguments = {"antecedents": EXAMPLE[0], "consequents": EXAMPLE[1], "observation": 8}
    with pytest.raises(ParameterError, match=message):
        interpolate(**arguments | change)
