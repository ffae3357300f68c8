"""promptfoo's assertions as checks that keep promptfoo's meaning, and as criteria for the judge."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from calibrant.shared.checks.kinds import parse_check
from calibrant.shared.files.problems import excerpt
from calibrant.shared.promptfoo.findings import Findings, Place, Unsupported, entries, mapping
from calibrant.shared.promptfoo.names import slug, unused
from calibrant.shared.promptfoo.nunjucks import SPACE, is_template, json_of, render, text_of
from calibrant.shared.promptfoo.patterns import SPACES, literal, translated
from calibrant.shared.promptfoo.schemas import schema_of
from calibrant.shared.promptfoo.sources import DATA, data_in, file_named, is_file, text_in

Check = dict[str, Any]

LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
_OF_TEXT = ("equals", "contains", "icontains", "starts-with", "regex", *LISTS)
_CARRIED = (*_OF_TEXT, "is-json", "word-count", "latency", "cost", "llm-rubric")
_KEYS = ("type", "value", "threshold", "weight", "metric", "provider")
_WHY_NOT = {
    **dict.fromkeys(("javascript", "python", "ruby"), "is code, which is never run or copied"),
    "contains-json": "also accepts text that is not JSON. The nearest check is `json_schema`",
    "is-refusal": "has a word list of its own. The nearest check is `refusal`",
    **dict.fromkeys(
        ("similar", "levenshtein", "rouge-n", "bleu", "gleu", "meteor"),
        "has a measure of its own. The nearest check is `similarity`",
    ),
}


@dataclass
class Rubric:
    text: str
    metric: str | None
    grader: tuple[Any, Place] | None
    place: Place


@dataclass
class Asserted:
    """What one test asks of an answer."""

    variables: Mapping[str, Any]
    config: Path
    findings: Findings
    checks: dict[str, Check] = field(default_factory=dict)
    rubrics: list[Rubric] = field(default_factory=list)
    whole: bool = True

    @contextmanager
    def losing(self, what: str, place: Place) -> Iterator[None]:
        """Leaves out what is unsupported, and remembers that the test now asks for less."""
        with self.findings.leaving_out(what, place):
            try:
                yield
            except Unsupported:
                self.whole = False
                raise

    def add(self, assertion: Any, place: Place) -> None:
        with self.losing("the assertion", place):
            self._add(mapping(assertion, place), place)

    def _add(self, assertion: dict[str, Any], place: Place) -> None:
        written = str(assertion.get("type"))
        kind = written.removeprefix("not-")
        if assertion.get("weight") == 0:
            raise Unsupported("with a weight of 0 it cannot fail, and every check can")
        if written == "assert-set":
            mapping(assertion, place, ("type", "assert", "weight", "metric"))
            for each in entries(assertion.get("assert"), place / "assert"):
                self.add(*each)
            return
        if kind not in _CARRIED:
            raise Unsupported(f"{excerpt(written)} {_WHY_NOT.get(kind, 'has no counterpart')}")
        mapping(assertion, place, _KEYS)
        value = self._value(assertion.get("value"), kind, place.document.path == self.config)
        if kind == "llm-rubric":
            self.rubrics.append(_rubric(assertion, value, place))
            return
        check = _check(kind, value, assertion.get("threshold"))
        if kind != written:
            check = {"kind": "not", "check": check}
        try:
            parse_check(check)
        except msgspec.ValidationError as error:
            raise Unsupported(str(error)) from None
        if kind == "cost":
            self.findings.note(place, "this check errs for a target with no list price or `price`")
        self.checks[unused(slug(assertion.get("metric"), written), self.checks)] = check

    def _value(self, value: Any, kind: str, inline: bool) -> Any:
        if is_file(value):
            path = file_named(value, self.config.parent, (".txt", *DATA))
            read = data_in(path)[0] if path.suffix.lower() in DATA else text_in(path)
            trimmed = read.strip(SPACE) if path.suffix.lower() == ".txt" else read
            # For a test that is in a file of its own, promptfoo may keep the spaces and fill it in.
            if not inline and (
                (kind in _OF_TEXT and read != trimmed) or is_template(json_of(read))
            ):
                raise Unsupported(f"{path.name} ends in a line break, or is a template: inline it")
            return trimmed
        if isinstance(value, list):
            return [self._value(v, kind, inline) if isinstance(v, str) else v for v in value]
        if isinstance(value, dict) and not inline and '"file://' in json_of(value):
            raise Unsupported("a file is named inside the value")
        if isinstance(value, str) and value.startswith("package:"):
            raise Unsupported("the value comes from code, which is never run")
        return render(value, self.variables) if isinstance(value, str) else value


def _rubric(assertion: dict[str, Any], value: Any, place: Place) -> Rubric:
    if not (isinstance(value, str) and value.strip()):
        raise Unsupported("the rubric is not text")
    if "threshold" in assertion:
        raise Unsupported("the judge has a scale and a pass mark of its own", place / "threshold")
    text = value.strip()
    if assertion["type"] != "llm-rubric":
        text = f"This must NOT be true of the answer: {text}"
    grader = (assertion["provider"], place / "provider") if "provider" in assertion else None
    return Rubric(text, assertion.get("metric"), grader, place)


def _check(kind: str, value: Any, threshold: Any) -> Check:
    if kind in ("latency", "cost"):
        if type(threshold) not in (int, float) or not math.isfinite(threshold):
            raise Unsupported("it has no `threshold`")
        if kind == "cost":
            return {"kind": "max_cost", "usd": threshold}
        return {"kind": "max_latency", "ms": math.floor(threshold)}
    if kind == "is-json":
        schema = {"schema": schema_of(_parsed(value))} if value not in (None, "") else {}
        return {"kind": "json_schema", **schema, "bare": True}
    if kind == "equals" and isinstance(value, dict | list):
        return {
            "kind": "json_schema",
            "schema": {"const": json.loads(json_of(value))},
            "bare": True,
        }
    if kind == "word-count":
        return {"kind": "regex", "pattern": _word_count(value)}
    if kind == "regex" and isinstance(value, str) and value:
        return {"kind": "regex", "pattern": translated(value), "utf16": True}
    if kind.startswith("icontains"):
        return {"kind": "regex", "pattern": _pattern(kind[1:], value, True), "lower_case": True}
    return {"kind": "regex", "pattern": _pattern(kind, value, False)}


def _pattern(kind: str, value: Any, lower: bool) -> str:
    def wanted(item: Any) -> str:
        if item in (None, "") or isinstance(item, list):
            raise Unsupported("a value is empty, or is not text")
        return literal(text_of(item).lower() if lower else text_of(item))

    if kind in LISTS:
        items = split_list(value) if isinstance(value, str) else value
        if not (isinstance(items, list) and items):
            raise Unsupported("the value is not a list")
        if kind == "contains-any":
            return "|".join(map(wanted, items))
        return r"(?s)\A" + "".join(f"(?=.*?{wanted(item)})" for item in items)
    text = wanted(value)
    if kind != "equals" and isinstance(value, bool):
        raise Unsupported("the value is not text: put it in quotes")
    if kind in ("regex", "starts-with") and not isinstance(value, str):
        raise Unsupported("the value is not text: put it in quotes")
    return {"equals": rf"\A{text}\Z", "starts-with": rf"\A{text}"}.get(kind, text)


def split_list(text: str) -> list[str]:
    if '"' in text:
        raise Unsupported("quotes in a comma-separated value are not read: write a list")
    return [item for part in text.split(",") if (item := part.strip(SPACE))]


def _word_count(value: Any) -> str:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 9:
        value = int(value)
    limits = value if isinstance(value, dict) else {"min": value, "max": value}
    if not limits or any(
        key not in ("min", "max") or type(count) is not int or count < 0
        for key, count in limits.items()
    ):
        raise Unsupported("the value is not a count, or a `min` and a `max`")
    between = f"{limits.get('min', 0)},{limits.get('max', '')}"
    return rf"\A[{SPACES}]*+(?:[^{SPACES}]++[{SPACES}]*+){{{between}}}\Z"


def _parsed(schema: Any) -> Any:
    try:
        return msgspec.json.decode(schema) if isinstance(schema, str) else schema
    except (msgspec.DecodeError, RecursionError):
        raise Unsupported("a schema that is given as text must be JSON") from None
