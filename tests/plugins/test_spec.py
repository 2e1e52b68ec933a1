import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrotex.errors import ParameterError
from entrotex.plugins.spec import Spec, parse_spec

SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(SCALARS, inner, max_size=2)
    ),
    max_leaves=5,
)
PIECES = [*"()[]{},=:'\"\\-+*. \n\x00#", "f", "m", "1", "1e999", "2j", "b''", "lambda", "None", "é"]


@pytest.mark.parametrize(
    ("text", "params"),
    [
        (" f ", {}),
        ("f()", {}),
        ("f(m=[1,2], r=-.5,\n shape=(2, 3),)", {"m": [1, 2], "r": -0.5, "shape": (2, 3)}),
        (
            "f(color=hsv, flag=true, normalize=None)",
            {"color": "hsv", "flag": True, "normalize": None},
        ),
        ("f(color=\u201chsv\u201d)", {"color": "hsv"}),
        ("f(class_weight={'a': 2})", {"class_weight": {"a": 2}}),
    ],
)
def test_specs_as_people_type_them(text, params):
    assert parse_spec(text) == Spec("f", params)


@pytest.mark.parametrize(
    "text",
    [
        *("", "f(", "f(2)", "f(m=1,2)", "f(m=1, m=2)", "f(**x)", "f()()", "f(m=1) or (g)"),
        *("f(m=__import__('os'))", "f(m=9**9**9)", "f(m=a.b)", "f(m={[1]: 2})"),
        "f(m=" + "[" * 4000 + "]" * 4000 + ")",
        "f(m=" + "-" * 9000 + "1)",
        "f(m=0x" + "f" * 9000 + ")",
        "f(m=[" + "1," * 9000 + "])",
    ],
    ids=lambda text: text[:24],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ParameterError, match="SPEC"):
        parse_spec(text)


@given(st.dictionaries(st.sampled_from(["m", "r", "name"]), VALUES))
def test_the_text_of_a_spec_round_trips(params):
    assert parse_spec(str(Spec("my-plugin", params))) == Spec("my-plugin", params)


def test_numpy_values_are_written_as_literals():
    assert str(Spec("f", {"m": np.int64(2), "r": np.array([0.5]), "c": "x"})) == (
        'f(m=2, r=[0.5], c="x")'
    )


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map(lambda parts: f"f(m={''.join(parts)})"))
def test_fuzzed_text_parses_or_gives_a_parameter_error(text):
    try:
        spec = parse_spec(text)
    except ParameterError:
        return
    assert parse_spec(str(spec)) == spec


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("written", "value"),
    [(r'"C:\data\x41\\d\777"', r"C:\dataA\d\777"), (r"r'C:\data\new'", r"C:\data\new")],
)
def test_a_backslash_that_starts_no_escape_is_kept_in_silence(written, value):
    assert parse_spec(f"mamdani(rules={written})").params == {"rules": value}
