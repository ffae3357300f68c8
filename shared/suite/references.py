"""The names in suite.yaml: that they are safe, and that each one refers to something."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator

from calibrant.shared.cases import Case
from calibrant.shared.files.coercion import Keys, Misfit
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import RecordedTarget

# Suites and targets give their names to queues and metric labels.
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_LIKE_GROUND_TRUTH = (
    *(name for name in Case.__struct_fields__ if name not in ("id", "input")),
    *("answer", "expected_answer", "expected_output", "ground_truth", "ideal", "label", "target"),
)


def name_problems(spec: Suite) -> Iterator[Misfit]:
    """What can be told from suite.yaml alone."""
    names: dict[Keys, str] = {("name",): spec.name, **{("targets", t): t for t in spec.targets}}
    for keys, name in names.items():
        if not _SAFE_NAME.fullmatch(name):
            remedy = "Use up to 100 of A-Z a-z 0-9 . _ - and start with a letter or a digit."
            yield Misfit(keys, f"{excerpt(name)} cannot be used as a name", remedy)
    for index, member in enumerate(spec.judge.chain if spec.judge else ()):
        if isinstance(member, RecordedTarget):
            remedy = "Use a model here. `calibrant agreement` measures scores made elsewhere."
            yield Misfit(("judge", "chain", index), "a recording cannot judge", remedy)
    if gate := spec.gate:
        dimensions = spec.judge.dimensions if spec.judge else {}
        yield from _unknown("target", _items(("gate", "targets"), gate.targets), spec.targets)
        yield from _unknown("dimension", _keys(("gate", "dimensions"), gate.dimensions), dimensions)
        for name, lane in gate.lanes.items():
            required = _items(("gate", "lanes", name, "require"), lane.require)
            yield from _unknown("dimension", required, dimensions)


def check_name_problems(spec: Suite, validator: CaseValidator) -> Iterator[Misfit]:
    """Cases bring checks of their own, so these names can be told only once all are read."""
    groups = {name[:at] for name in validator.results for at, c in enumerate(name) if c == "."}
    known = sorted(validator.results | groups)
    used = list(_keys(("gate", "checks"), spec.gate.checks if spec.gate else ()))
    for name, dimension in spec.judge.dimensions.items() if spec.judge else ():
        if dimension.floor:
            used.append((("judge", "dimensions", name, "floor"), dimension.floor))
    yield from _unknown("check that applies to a case", used, known)


def doubts(spec: Suite, validator: CaseValidator) -> Iterator[Misfit]:
    """What is allowed, but seldom meant."""
    if validator.prompt_ignores_cases:
        remedy = "Write a field in double braces, as in {{ question }} or {{ input }}."
        yield Misfit(("prompt",), "names no field, so every case asks the same", remedy)
    for index, check in enumerate(spec.checks):
        yield from _unknown("tag", _items(("checks", index, "tags"), check.tags), validator.tags)
    locales = {locale for locale in validator.locales if locale}
    for section in ("checks", "dimensions") if spec.gate else ():
        for name, rule in getattr(spec.gate, section).items():
            place = ("gate", section, name)
            yield from _unknown("tag", _keys((*place, "tags"), rule.tags), validator.tags)
            yield from _unknown("locale", _keys((*place, "locales"), rule.locales), locales)
    yield from _spelled_two_ways("tag", validator.tags)
    yield from _spelled_two_ways("locale", locales)
    yield from _sent_unawares(sorted(validator.fields)[:100])


def _spelled_two_ways(what: str, names: Iterable[str]) -> Iterator[Misfit]:
    """A case tagged `Tactics` would silently miss the checks for `tactics`."""
    first: dict[str, str] = {}
    for name in sorted(names):
        plain = re.sub(r"[\s_-]+", " ", name.casefold()).strip(" .")
        if first.setdefault(plain, name) != name:
            message = f"{excerpt(first[plain])} and {excerpt(name)} count as two {what}s"
            yield Misfit(("cases",), message, "If they are one, spell it one way.")


def _sent_unawares(fields: list[str]) -> Iterator[Misfit]:
    """With no prompt, every column that is no field of a case is sent to the targets."""
    for field in fields:
        message = f"{excerpt(field)} is an input field, so with no `prompt` targets see it"
        if difflib.get_close_matches(field.lower(), _LIKE_GROUND_TRUTH, cutoff=0.85):
            yield Misfit(("cases",), message, "If it is ground truth, name it `expected`.")
        elif "input" in fields and field != "input":
            yield Misfit(("cases",), message, 'To send `input` alone, set `prompt: "{{ input }}"`.')


def _unknown(
    what: str, used: Iterable[tuple[Keys, str]], known: Collection[str]
) -> Iterator[Misfit]:
    for keys, name in used:
        if name not in known:
            yield Misfit(keys, f"no {what} is named {excerpt(name)}", suggest(name, sorted(known)))


def _items(place: Keys, names: Iterable[str]) -> Iterator[tuple[Keys, str]]:
    return (((*place, index), name) for index, name in enumerate(names))


def _keys(place: Keys, names: Iterable[str]) -> Iterator[tuple[Keys, str]]:
    return (((*place, name), name) for name in names)
