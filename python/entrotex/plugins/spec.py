"""SPEC: a plugin's name, or a call to it with literal arguments. Parsed, never evaluated."""

import ast
import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from entrotex.errors import ParameterError

MAX_LENGTH = 10_000
MAX_DEPTH = 8

_NAME_AND_ARGUMENTS = re.compile(r"\s*([^\W\d][\w.-]*)\s*(\(.*\))?\s*", re.DOTALL)
_STRING = re.compile(r"""(\w{,2})("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""", re.DOTALL)
_ESCAPE = re.compile(r"""\\([\n\\'"abfnrtvxNuU0-3]|[4-7](?![0-7]{2}))?""")
_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": math.inf}
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u00a0", "''\"\" ")
_EXAMPLE = "a name, or a call such as 'fuzzy_entropy(m=[1, 2], scales=10)'"


@dataclass(frozen=True)
class Spec:
    """A plugin's name and parameters. ``parse_spec(str(spec)) == spec``."""

    name: str
    params: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        arguments = ", ".join(f"{key}={_write(value)}" for key, value in self.params.items())
        return f"{self.name}({arguments})" if arguments else self.name

    def __hash__(self) -> int:
        return hash((self.name, frozenset(self.params)))


def parse_spec(text: str) -> Spec:
    """Parse a name, or a call with keyword arguments.

    Values are numbers, strings, True, False, None, and lists, tuples or dicts of these.
    A bare word is a string, so ``color=hsv`` survives a shell that eats quotes.

    Examples
    --------
    >>> parse_spec("fuzzy_entropy(m=[1, 2], scales=10)")
    Spec(name='fuzzy_entropy', params={'m': [1, 2], 'scales': 10})
    """
    if len(text) > MAX_LENGTH:
        raise ParameterError(f"a SPEC has at most {MAX_LENGTH:,} characters; got {len(text):,}")
    match = _NAME_AND_ARGUMENTS.fullmatch(text)
    try:
        if match is None:
            raise ValueError(f"it must be {_EXAMPLE}")
        return Spec(match[1], _arguments(match[2]) if match[2] else {})
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error) or "it is too deep"
        raise ParameterError(f"cannot read the SPEC {text[:200]!r}: {cause}") from None


def is_literal(value: object) -> bool:
    """Tell whether a SPEC can hold this value."""
    if isinstance(value, np.ndarray | np.generic):
        return is_literal(value.tolist())
    if isinstance(value, dict):
        return all(map(is_literal, (*value, *value.values())))
    if isinstance(value, list | tuple | range):
        return all(map(is_literal, value))
    return value is None or (isinstance(value, str | int | float) and value == value)


def _arguments(text: str) -> dict[str, Any]:
    if not re.search("['\"]", text):  # typographic quotes, as pasted from a document
        text = text.translate(_PLAIN_QUOTES)
    call = ast.parse(f"f{_STRING.sub(_keep_backslashes, text)}", mode="eval").body
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise ValueError(f"it must be {_EXAMPLE}")
    params = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in params:
            raise ValueError(f"{keyword.arg or '**'} is not allowed twice or without a name")
        params[keyword.arg] = _read(keyword.value, 0)
    if call.args:
        raise ValueError("every argument needs its name, as in m=2; lists need brackets: m=[1, 2]")
    return params


def _keep_backslashes(string: re.Match[str]) -> str:
    """Double each backslash that starts no escape, as in a Windows path; Python would warn."""
    if "r" in string[1].lower():
        return string[0]
    return _ESCAPE.sub(lambda escape: escape[0] if escape[1] else r"\\", string[0])


def _read(node: ast.expr | None, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"lists nest at most {MAX_DEPTH} deep")
    match node:
        case ast.Constant(value=None | str() | int() | float() as value):
            if isinstance(value, int) and value.bit_length() > 64:
                raise ValueError("a whole number is too large")
            return value
        case ast.Name(id=word):
            return _WORDS.get(word.lower(), word)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            if isinstance(number := _read(operand, depth + 1), int | float):
                return -number if isinstance(sign, ast.USub) else number
        case ast.List(elts=items):
            return [_read(item, depth + 1) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_read(item, depth + 1) for item in items)
        case ast.Dict(keys=keys, values=values):
            names = [_read(key, depth + 1) for key in keys]
            if not any(isinstance(name, list | tuple | dict) for name in names):
                return dict(zip(names, (_read(item, depth + 1) for item in values), strict=True))
    shown = "**" if node is None else ast.unparse(node)[:60]
    raise ValueError(f"{shown} is not a number, a string, True, False, None or a list of these")


def _write(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | range):
        return f"[{', '.join(map(_write, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_write, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_write(key)}: {_write(item)}' for key, item in value.items())}}}"
    text = repr(value)
    # Double quotes let the whole SPEC stand in a shell's single quotes.
    if isinstance(value, str) and text[0] == "'" and '"' not in value:
        return f'"{text[1:-1]}"'
    return text
