import contextlib
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrotex.classifiers.fuzzy import (
    Condition,
    Feature,
    FuzzyRules,
    KoczyHirota,
    Mamdani,
    Rule,
    RuleBase,
    rule_file,
)
from entrotex.errors import EntrotexError, EntrotexWarning, ModelError, ParameterError
from fuzzy_cases import surface_rules

# Every later release must read this text, and predict the same from it.
VERSION_1 = """
{
  "format": "entrotex-rules", "version": 1,
  "classes": [0, 1], "and": "product", "support": "gaussian",
  "method": "mamdani", "gain": 2.0, "bias": {"0": 0.5, "1": -0.5},
  "rules": [
    {"if": [{"feature": "a", "is": "low", "falls": [1, 3]},
            {"feature": "b", "triangle": [0, 1, 2]}], "then": 0, "weight": 1.0},
    {"if": [{"feature": "a", "is": "high", "rises": [1, 3]},
            {"feature": "b", "trapezoid": [-1, 0, 2, 3]}], "then": 1, "weight": 1.0}
  ],
  "features": [{"name": "a", "low": 0, "high": 4}, {"name": "b", "low": -1, "high": 3}]
}
"""
BY_HAND = '{"rules": [{"if": [{"feature": "größe", "rises": [1, 2]}], "then": "NA"}]}'


def test_version_1_stays_readable():
    scores = Mamdani.from_rules(RuleBase.from_json(VERSION_1)).predict_proba([[2, 1]])
    assert scores[0, 0] == pytest.approx(1 / (1 + np.exp(-1)))


def test_a_file_written_by_hand_needs_only_its_rules():
    base = RuleBase.from_json(BY_HAND)
    assert (base.classes, base.features) == (("NA",), (Feature("größe", 1, 2),))
    assert str(base).startswith("Rule 1\nIF   größe is high (no at 1, fully from 2)\nTHEN NA\n")


def test_comments_capitals_and_quoted_numbers_change_nothing():
    typed = VERSION_1.replace('"product"', '" Product", "comment": "mine"').replace("2.0", '"2"')
    typed = typed.replace('"then": 1', '"comment": "check this", "then": 1')
    assert RuleBase.from_json(typed) == RuleBase.from_json(VERSION_1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(encoding, tmp_path):
    (tmp_path / "r.json").write_text(BY_HAND.replace(", ", ",\r\n\t"), encoding=encoding)
    assert RuleBase.load(tmp_path / "r.json") == RuleBase.from_json(BY_HAND)


@pytest.mark.parametrize(
    "labels", [["NA", "01", "1.0", "1", "<b>\n\u2028$x$"], [0, -3], [0.0, 2.0], [False, True]]
)
def test_labels_keep_their_type_and_spelling(labels, tmp_path):
    base = RuleBase([Rule([Condition('a "b"\n\\', rises=(0.1, 1 / 3))], label) for label in labels])
    base.save(tmp_path / "r.json")
    loaded = RuleBase.load(tmp_path / "r.json")
    assert loaded == base
    assert repr(loaded.classes) == repr(tuple(labels))
    assert [path.name for path in tmp_path.iterdir()] == ["r.json"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2 .* later entrotex"),
        ("entrotex-rules", "geojson", "not a rule file"),
        ('"then": 1', '"than": 1', 'rule 2, "than" is not a known key'),
        ('"then": 1,', "", 'rule 2, "then" is missing'),
        ('"then": 1', '"then": 2', "rule 2 names '2', which is not among the classes"),
        ('"then": 1', '"then": null', 'rule 2, "then" should be text or a number'),
        ('"then": 1', '"then": 1, "then": 0', "'then' comes twice"),
        ("[0, 1, 2]", "[0, 2, 1]", "rule 1, condition 2: 'triangle' of 'b' needs 3 numbers in asc"),
        ("[0, 1, 2]", "[0, 1,5, 2]", "needs 3 numbers"),
        ("[0, 1, 2]", '[0, "1,5", 2]', "item 2: .*valid number.*'1,5'"),
        ("[0, 1, 2]", "[0, NaN, 2]", "finite"),
        ("[0, 1, 2]", "[0, 1, 2,]", "not valid JSON.* line 8"),
        (', "triangle": [0, 1, 2]', "", "exactly one of triangle"),
        ('"feature": "b", "tri', '"feature": "a", "tri', "'a' comes twice"),
        ('"feature": "b", "tri', '"feature": "bb", "tri', "names 'bb'.*closest: 'b'"),
        ('"weight": 1.0}\n', '"weight": 0}\n', "rule 2: weight must be positive"),
        ('"low": 0', '"low": 5', "feature 1: .*low <= high"),
        ('"product"', '"or"', "\"and\": .*'min' or 'product'"),
        ('"0": 0.5', '"7": 0.5', "bias names '7'"),
        ("[0, 1]", '[0, "1"]', "all text or all numbers"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, message, tmp_path):
    assert VERSION_1.count(old) == 1
    (tmp_path / "r.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(ModelError, match=rf"r\.json: .*{message}"):
        RuleBase.load(tmp_path / "r.json")


def test_files_that_cannot_be_read_or_written(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.json: No such file"):
        RuleBase.load(tmp_path / "gone.json")
    (tmp_path / "file").touch()
    with pytest.raises(EntrotexError, match="cannot write"):
        surface_rules().save(tmp_path / "file" / "r.json")


def test_limits():
    with pytest.raises(ModelError, match="at most 64 MB"):
        RuleBase.from_json(b" " * (rule_file.MAX_BYTES + 1))
    with pytest.raises(ModelError, match="not valid JSON"):
        RuleBase.from_json("[" * 200_000)
    with pytest.raises(ParameterError, match="at most 10,000 rules"):
        RuleBase(surface_rules().rules * 4000)


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.sampled_from(
        ["a", "min", "wide", "fuzzy_rules", 10**400, 1e300, -1e300, 5e-324, "\ud800"]
    ),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.data())
def test_a_mutated_file_is_refused_cleanly_or_works(data):
    document = json.loads(VERSION_1)
    for _ in range(data.draw(st.integers(1, 2))):
        parent, key = data.draw(st.sampled_from(list(places(document))))
        if data.draw(st.booleans()):
            parent[key] = data.draw(json_values)
        else:
            del parent[key]
    try:
        base = RuleBase.from_json(json.dumps(document))
    except ModelError:
        return
    assert RuleBase.from_json(base.to_json().encode()) == base
    assert str(base)
    samples = np.outer([0, 1.5, -1e308], np.ones(len(base.features)))
    for kind in (Mamdani, KoczyHirota, FuzzyRules):
        # Biases without rules mean something to fuzzy_rules alone, and only if they are its own.
        if not base.rules and not (kind is FuzzyRules and base.method in (None, "fuzzy_rules")):
            with pytest.raises(ParameterError, match="at least one rule"):
                kind.from_rules(base)
            continue
        model = kind.from_rules(base)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", EntrotexWarning)
            np.testing.assert_allclose(model.predict_proba(samples).sum(axis=1), 1)
            assert model.explain(samples[1]).label == model.predict(samples[1:2])[0]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, len(VERSION_1)), st.integers(0, 20), st.binary(max_size=6))
def test_damaged_bytes_raise_only_model_errors(start, length, noise):
    text = VERSION_1.encode()
    with contextlib.suppress(ModelError):
        assert RuleBase.from_json(text[:start] + noise + text[start + length :]).classes
