"""The JSON form of a rule base, which people read, edit and write."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from entrotex.classifiers.fuzzy.rules import Condition, Feature, Rule, check_distinct, json_key
from entrotex.errors import ModelError

_Record = TypeVar("_Record")

FORMAT = "entrotex-rules"
VERSION = 1
MAX_BYTES = 64 * 2**20

_PLAIN_MESSAGES = {
    "unexpected_keyword_argument": 'is not a known key; a note goes under "comment"',
    "missing": "is missing",
    "dataclass_type": "should be an object in { }",
    "tuple_type": "should be a list in [ ]",
}
_ITEM_NAMES = {"rules": "rule", "if": "condition", "features": "feature", "classes": "class"}


def dumps(settings: dict[str, Any], rules: Iterable[Rule], features: Iterable[Feature]) -> str:
    """Return the text of a rule file."""
    header = {"format": FORMAT, "version": VERSION, **settings}
    entries = [f'"{json_key(name)}": {_line(value)}' for name, value in header.items()]
    entries.append('"rules": ' + _block("[]", [_rule_text(rule) for rule in rules]))
    entries.append('"features": ' + _block("[]", [_line(vars(feature)) for feature in features]))
    return _block("{}", entries) + "\n"


def _rule_text(rule: Rule) -> str:
    conditions = _block("[]", [_condition_text(condition) for condition in rule.when])
    conclusion = f'"then": {_line(rule.then)}, "weight": {_line(rule.weight)}'
    return _block("{}", [f'"if": {conditions}', conclusion])


def _condition_text(condition: Condition) -> str:
    word = {"is": condition.word} if condition.word else {}
    return _line({"feature": condition.feature, **word, condition.shape: condition.points})


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=float)


def _block(brackets: str, entries: list[str]) -> str:
    body = ",\n".join(entries).replace("\n", "\n  ")
    return f"{brackets[0]}\n  {body}\n{brackets[1]}"


def loads(text: str | bytes, kind: type[_Record]) -> _Record:
    """Parse and check the text of a rule file, giving the dataclass `kind`."""
    from pydantic import TypeAdapter, ValidationError

    if len(text) > MAX_BYTES:
        raise ModelError(f"a rule file may hold at most {MAX_BYTES // 2**20} MB")
    try:
        document = json.loads(text, object_pairs_hook=_record)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"not valid JSON: {error}") from None
    _take_header(document)
    for key in ("and", "support", "method"):
        if isinstance(document.get(key), str):
            document[key] = document[key].strip().lower()
    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as error:
        raise ModelError(_describe(error.errors(include_url=False))) from None


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return an object without its comments. A repeated key would silently lose a value."""
    kept = [pair for pair in pairs if not (pair[0] == "comment" and isinstance(pair[1], str))]
    check_distinct("keys of one object", [key for key, _ in kept])
    return dict(kept)


def _take_header(document: Any) -> None:
    """Check and remove the format's name and version. A file written by hand needs neither."""
    if not isinstance(document, dict) or document.pop("format", FORMAT) != FORMAT:
        raise ModelError('not a rule file: it should be an object in { } with a list of "rules"')
    version = document.pop("version", VERSION)
    if version not in (VERSION, str(VERSION)):
        raise ModelError(
            f"the rule file has format version {version!r} and this entrotex reads version "
            f"{VERSION}; a later version needs a later entrotex"
        )


def _describe(errors: list[Any]) -> str:
    """Word one error. A misspelt key also shows as a missing one, so it goes first."""
    error = min(errors, key=lambda e: e["type"] != "unexpected_keyword_argument")
    place: list[str] = []
    for step in error["loc"]:
        if isinstance(step, int) and place[-1].strip('"') in _ITEM_NAMES:
            place[-1] = f"""{_ITEM_NAMES[place[-1].strip('"')]} {step + 1}"""
        else:
            place.append(f"item {step + 1}" if isinstance(step, int) else f'"{step}"')
    if error["type"] == "bool_type":  # the first branch of the union of label types
        return f"{', '.join(place[:-1])} should be text or a number"
    if error["type"] in _PLAIN_MESSAGES:
        return f"{', '.join(place)} {_PLAIN_MESSAGES[error['type']]}"
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    else:
        cause = f"{error['msg']}, got {error['input']!r:.80}"
    return f"{', '.join(place)}: {cause}" if place else cause
