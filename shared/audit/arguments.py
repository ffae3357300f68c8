"""Arguments for a tool, guessed from its schema and from what the user said."""

import re
from typing import Any

Schema = dict[str, Any]

_TOKEN = re.compile(r"#?\w(?:[\w@.+/:-]*\w)?")
_NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
_FORMATS = {
    "email": (r"[^@]+@[^@]+", "someone@mail.example"),
    "date": (r"\d{4}-\d\d-\d\d", "2030-01-01"),
    "date-time": (r"\d{4}-\d\d-\d\dT.+", "2030-01-01T12:00:00Z"),
    "uri": (r"https?://.+", "https://page.example"),
}
_FORMAT_OF_WORD = {"email": "email", "date": "date", "url": "uri", "uri": "uri"}
_DEEPEST = 8
"""A schema may refer to itself."""
_LONGEST_TEXT = 200


def plausible_arguments(parameters: Schema | None, said: str) -> dict[str, Any]:
    """A value for each required parameter, or for each of them if none is required."""
    schema = parameters or {}
    return _Guesser(schema, said).fields(schema, 0)


class _Guesser:
    def __init__(self, root: Schema, said: str) -> None:
        self._root, self._said = root, said
        self._tokens: list[str] = _TOKEN.findall(said)

    def fields(self, schema: Schema, depth: int) -> dict[str, Any]:
        properties, required = _part(schema, "properties", dict), _part(schema, "required", list)
        return {
            name: self._value(name, properties.get(name), depth + 1)
            for name in required or properties
            if isinstance(name, str)
        }

    def _value(self, name: str, schema: object, depth: int) -> Any:
        if depth > _DEEPEST:
            return None
        schema = schema if isinstance(schema, dict) else {}
        if (inner := self._inner(schema)) is not None:
            return self._value(name, inner, depth + 1)
        if "const" in schema:
            return schema["const"]
        if options := _part(schema, "enum", list):
            said = self._said.casefold()
            named = (each for each in options if str(each).replace("_", " ").casefold() in said)
            return next(named, options[0])
        kinds = _part(schema, "type", list) or [schema.get("type")]
        match next((kind for kind in kinds if kind != "null"), None):
            case "object":
                return self.fields(schema, depth)
            case "array":
                return [self._value(name, schema.get("items"), depth + 1)]
            case "boolean":
                return schema.get("default", True)
            case "integer" | "number" as kind:
                return self._number(name, schema, whole=kind == "integer")
        return self._text(name, schema)

    def _inner(self, schema: Schema) -> object:
        """What the schema refers to, or its first alternative."""
        if reference := _part(schema, "$ref", str):
            found: object = self._root
            for key in reference.split("/")[1:]:
                found = found.get(key, {}) if isinstance(found, dict) else {}
            return found
        choices = (c for key in ("anyOf", "oneOf", "allOf") for c in _part(schema, key, list))
        return next((choice for choice in choices if choice != {"type": "null"}), None)

    def _number(self, name: str, schema: Schema, *, whole: bool) -> float:
        low, high = (_limit(schema.get(key)) for key in ("minimum", "maximum"))
        written = (token.lstrip("#") for token in self._nearest(name))
        said = [float(token) for token in written if _NUMBER.fullmatch(token)]
        fitting = (
            number
            for number in (*said, 1, low, high)
            if number is not None and (low is None or low <= number)
            if (high is None or number <= high) and not (whole and number % 1)
        )
        number = next(fitting, 1)
        return number if number % 1 else int(number)

    def _text(self, name: str, schema: Schema) -> str:
        tokens = self._nearest(name)
        example = next((each for each in _part(schema, "examples", list) if each), None)
        implied = (_FORMAT_OF_WORD.get(word) for word in _words(name))
        if form := _FORMATS.get(_part(schema, "format", str) or next(filter(None, implied), "")):
            return _first_match(form[0], tokens) or str(example or form[1])
        if pattern := _part(schema, "pattern", str):
            bare = [token.lstrip("#") for token in tokens]
            return _first_match(pattern, [*tokens, *bare]) or str(example or name)
        if {"query", "question", "message", "reason", "summary", "text"} & set(_words(name)):
            return self._said[:_LONGEST_TEXT] or name
        # Ids and codes have a digit. Names have a capital, as does the first word of a sentence.
        coded = [token for token in tokens if any(map(str.isdigit, token)) and "@" not in token]
        proper = [token for token in tokens if token.istitle() and token != self._tokens[0]]
        return str(next(iter([*coded, *proper]), example or name))

    def _nearest(self, name: str) -> list[str]:
        """The words said, from where the user names the parameter: "order A7" for `order_id`."""
        words = {word.rstrip("s") for word in _words(name)} - {"id"}
        named = (i for i, token in enumerate(self._tokens) if token.lower().rstrip("s") in words)
        start = next(named, 0)
        return self._tokens[start:] + self._tokens[:start]


def _part(schema: Schema, key: str, kind: type[Any]) -> Any:
    """Nobody has checked that a tool's schema is valid."""
    value = schema.get(key)
    return value if isinstance(value, kind) else kind()


def _limit(value: object) -> float | None:
    return value if isinstance(value, int | float) else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _first_match(pattern: str, tokens: list[str]) -> str | None:
    try:
        return next((token for token in tokens if re.fullmatch(pattern, token)), None)
    except re.error:  # JSON Schema's patterns are JavaScript's.
        return None
