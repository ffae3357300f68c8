"""Warnings about a suite and its cases: what is allowed, but seldom meant."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from calibrant.shared.cases import Case
from calibrant.shared.files.coercion import Misfit
from calibrant.shared.files.problems import excerpt
from calibrant.shared.files.records import is_table
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.data_file import data_file
from calibrant.shared.suite.references import placed_items, placed_keys, unknown_names
from calibrant.shared.suite.spec import Suite

_NO_TRUTH_COLUMNS = ("id", "input", "metadata", "turns", "criteria")
_LIKE_GROUND_TRUTH = (
    *(name for name in Case.__struct_fields__ if name not in _NO_TRUTH_COLUMNS),
    *("answer", "expected_answer", "expected_output", "ground_truth", "ideal", "label", "target"),
)


def suite_warnings(spec: Suite, validator: CaseValidator) -> Iterator[Misfit]:
    for keys in validator.prompts_ignoring_cases:
        remedy = "Write a field in double braces, as in {{ question }} or {{ input }}."
        yield Misfit(keys, "names no field, so every case asks the same", remedy)
    if spec.embeddings and not validator.embeds:
        yield Misfit(
            ("embeddings",), "no check uses it", "Give a `similarity` check `metric: embedding`."
        )
    for index, check in enumerate(spec.checks):
        yield from unknown_names(
            "tag", placed_items(("checks", index, "tags"), check.tags), validator.tags
        )
    locales = {locale for locale in validator.locales if locale}
    for section in ("checks", "dimensions") if spec.gate else ():
        for name, rule in getattr(spec.gate, section).items():
            place = ("gate", section, name)
            yield from unknown_names(
                "tag", placed_keys((*place, "tags"), rule.tags), validator.tags
            )
            yield from unknown_names(
                "locale", placed_keys((*place, "locales"), rule.locales), locales
            )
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
