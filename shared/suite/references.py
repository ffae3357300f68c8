"""The names in suite.yaml: that they are safe, and that each one refers to something."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from calibrant.shared.cases import Case
from calibrant.shared.files.coercion import Keys, Misfit
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.files.records import is_table
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.data_file import data_file
from calibrant.shared.suite.gate import Rule
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import ChatTarget, RecordedTarget
from calibrant.shared.suite.variants import split, variant_doubts

# Suites and targets give their names to queues and metric labels.
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_LONGEST_NAME = 100
_NO_TRUTH_COLUMNS = ("id", "input", "metadata", "turns", "criteria")
_LIKE_GROUND_TRUTH = (
    *(name for name in Case.__struct_fields__ if name not in _NO_TRUTH_COLUMNS),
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
    models = [name for name, target in spec.targets.items() if isinstance(target, ChatTarget)]
    made = {f"{name}.{label}": label for name in models for label in spec.variants}
    yield from _variant_name_problems(spec, made)
    if gate := spec.gate:
        dimensions = spec.judge.dimensions if spec.judge else {}
        gated = _items(("gate", "targets"), gate.targets)
        yield from _unknown("target", gated, {*spec.targets, *made})
        yield from _unknown("dimension", _keys(("gate", "dimensions"), gate.dimensions), dimensions)
        for name, lane in gate.lanes.items():
            required = _items(("gate", "lanes", name, "require"), lane.require)
            yield from _unknown("dimension", required, dimensions)


def _variant_name_problems(spec: Suite, made: dict[str, str]) -> Iterator[Misfit]:
    """`made` has the variant behind each name that expanding the suite will make."""
    for label in spec.variants:
        if "." in label or not _SAFE_NAME.fullmatch(label):
            remedy = "Use A-Z a-z 0-9 _ - and start with a letter or a digit."
            yield Misfit(("variants", label), f"{excerpt(label)} cannot name a variant", remedy)
    for name, label in made.items():
        if len(name) > _LONGEST_NAME:
            message = f"the name {excerpt(name)} would be over {_LONGEST_NAME} characters long"
            yield Misfit(("variants", label), message, "Shorten the target's or the variant's.")
    for name, target in spec.targets.items():
        ending = split(spec, name)[1]
        if ending and (name in made or not isinstance(target, RecordedTarget)):
            message = f"{excerpt(name)} would be taken for a target's variant {excerpt(ending)}"
            yield Misfit(("targets", name), message, "Rename the target or the variant.")


def check_name_problems(spec: Suite, validator: CaseValidator) -> Iterator[Misfit]:
    """Cases bring checks of their own, so these names can be told only once all are read."""
    groups = {name[:at] for name in validator.results for at, c in enumerate(name) if c == "."}
    known = sorted(validator.results | groups)
    used = list(_keys(("gate", "checks"), spec.gate.checks if spec.gate else ()))
    for name, dimension in spec.judge.dimensions.items() if spec.judge else ():
        if dimension.floor:
            used.append((("judge", "dimensions", name, "floor"), dimension.floor))
    yield from _unknown("check that applies to a case", used, known)
    if validator.embeds and spec.embeddings is None:
        remedy = "Name one under `embeddings:`."
        yield Misfit(("checks",), "`metric: embedding` needs an embedding model", remedy)
    for name, rule in spec.gate.checks.items() if spec.gate else ():
        if rule.needs_scores and name in known:
            yield from _mean_problems(name, rule, validator)


def _mean_problems(name: str, rule: Rule, validator: CaseValidator) -> Iterator[Misfit]:
    keys = ("gate", "checks", name)
    covered = (each for each in validator.scales if f"{each}.".startswith(f"{name}."))
    if not (scales := {scale for each in covered for scale in validator.scales[each]}):
        remedy = "Use `min_rate` or `max_drop`, or a check that scores, such as `similarity`."
        yield Misfit(keys, f"{excerpt(name)} gives no scores, so it has no mean", remedy)
    elif None not in scales:
        ends = [end for scale in scales if scale for end in scale]
        low, high = min(ends), max(ends)
        if not all(low <= least <= high for least in rule.min_means):
            remedy = f"Its scores run from {low:g} to {high:g}."
            yield Misfit(keys, f"`min_mean` is off the scale of {excerpt(name)}", remedy)
        if rule.max_mean_drop is not None and rule.max_mean_drop > high - low:
            remedy = f"Give it on the check's scale, {low:g} to {high:g}, and not in percent."
            yield Misfit(keys, f"`max_mean_drop` is more than {excerpt(name)} can fall", remedy)


def doubts(spec: Suite, validator: CaseValidator) -> Iterator[Misfit]:
    """What is allowed, but seldom meant."""
    yield from variant_doubts(spec)
    for keys in validator.prompts_ignoring_cases:
        remedy = "Write a field in double braces, as in {{ question }} or {{ input }}."
        yield Misfit(keys, "names no field, so every case asks the same", remedy)
    if spec.embeddings and not validator.embeds:
        yield Misfit(
            ("embeddings",), "no check uses it", "Give a `similarity` check `metric: embedding`."
        )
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
    if case := validator.answered_chat:
        message = f"the chat of case {excerpt(case)} ends with the assistant's message"
        remedy = (
            "Targets see it. If it is the answer, set in `fields`: "
            'input: "{{ messages[:-1] }}" and expected: messages.-1.content'
        )
        yield Misfit(("cases",), message, remedy)
    if validator.has_criteria and not (spec.judge and spec.judge.needing_criteria):
        remedy = "Set `needs_criteria: true` on a dimension of the judge."
        yield Misfit(("cases",), "no answer is judged against the cases' `criteria`", remedy)
    file = data_file(spec.cases)
    if is_table(Path(file.path)) and file.fields is None and validator.first:
        yield from _taken_for_metadata(validator.first, validator.columns)
    if is_table(Path(file.path)) and "turns" not in (file.fields or ()) and validator.first:
        yield from _unsaid_turns(validator.first, validator.columns)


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


def _taken_for_metadata(row: Case, used: Collection[str]) -> Iterator[Misfit]:
    for column in row.input if isinstance(row.input, dict) else ():
        if column.lower().partition(".")[0] == "metadata" and column not in used:
            message = f"in a table, {excerpt(column)} is an input field, which targets can see"
            yield Misfit(("cases",), message, "For a case's `metadata`, use JSONL, JSON or YAML.")


def _unsaid_turns(row: Case, used: Collection[str]) -> Iterator[Misfit]:
    columns = {**row.metadata, **(row.input if isinstance(row.input, dict) else {})}
    for column, cell in columns.items():
        is_script = isinstance(cell, str) and cell.lstrip()[:1] in ("[", "")
        if column.lower() == "turns" and column not in used and is_script:
            remedy = f"To play them, set `fields: {{turns: {column}}}` beside `path`."
            yield Misfit(("cases",), f"the user will not say what is in {excerpt(column)}", remedy)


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
