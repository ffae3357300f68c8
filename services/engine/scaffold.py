"""Writing a suite around a file of cases."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.choices import expected_choice
from calibrant.shared.checks.expected import texts_of
from calibrant.shared.checks.normalize import unstyled
from calibrant.shared.errors import BadInput, Problem, writing
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.records import is_table, scan_records
from calibrant.shared.files.yaml_writer import as_yaml
from calibrant.shared.suite.case_records import read_cases
from calibrant.shared.suite.data_file import DataFile
from calibrant.shared.suite.field_mapping import listing
from calibrant.shared.suite.mapping_guess import guess_mapping
from calibrant.shared.suite.prices import LIST

_SAMPLE = 200
_SHORT_WORDS = 5
_ASK_FOR_MARKER = "End your reply with a line of the form FINAL ANSWER: <answer>"
_ASK_FOR_ANSWER = "Reply with the answer alone."
_PADDED_NUMERAL = re.compile(r"0\d+|\d+\.\d+0")
_OPTIONS = re.compile(r"^\(?A[.)] .*\n\(?B[.)] ", re.MULTILINE)
_TARGETS = """\
# Name what is to be tested, for example:
# targets:
#   local: {kind: openai, base_url: "http://127.0.0.1:8000/v1", model: my-model}
"""


def suite_around(
    source: Path, folder: Path, given: DataFile, surely_quoted: bool = False
) -> list[str]:
    """Copy the file and write suite.yaml beside it, or nothing if its cases cannot be read.

    What `given` leaves unset is guessed. Returns the guesses for a person to confirm.
    """
    notes: list[str] = []
    file = _completed(source, given, notes)
    problems = Problems()
    with problems.gathering():
        cases = (case for _, case in read_cases(source, problems, file=file))
        grading = _grading(cases, notes)
    if not surely_quoted:
        remedy = "Give --no-quoted if the file quotes no cells, or --quoted if it is one row."
        problems.extend(replace(warning, remedy=remedy) for warning in problems.warnings)
    problems.raise_any()
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("._-")[:100] or "suite"
    text = as_yaml({"name": name, "cases": file, "prices": LIST, **grading}) + _TARGETS
    suite, copy = folder / "suite.yaml", folder / file.path
    with writing(folder):
        in_place = copy.exists() and copy.samefile(source)
        if suite.exists() or copy == suite or (copy.exists() and not in_place):
            taken, remedy = suite if suite.exists() else copy, "Choose another folder."
            raise BadInput(Problem("already exists", str(taken), remedy=remedy))
        folder.mkdir(parents=True, exist_ok=True)
        if not in_place:
            shutil.copyfile(source, copy)
        suite.write_text(text, encoding="utf-8")
    return notes


def _completed(source: Path, given: DataFile, notes: list[str]) -> DataFile:
    problems, chosen = Problems(), given.fields or {}
    layout = given.layout(map(str, chosen.values()))
    first = next(scan_records(source, (), problems, layout), None)
    problems.raise_any()
    if first is None:
        raise BadInput(Problem("there are no cases", str(source)))
    guessed = guess_mapping(given, first[1], is_table(source))
    fields = {k: v for k, v in (guessed.fields or {}).items() if v not in chosen.values()} | chosen
    if "input" not in fields:
        message = f"which field is the input cannot be told: it has {listing(first[1])}"
        raise BadInput(Problem(message, str(source), remedy="Name it with --field input=NAME."))
    if guessed.columns and not given.columns:
        notes.append(
            "The first row is taken for a case. If it is a header, start again with --header 1."
        )
    elif is_table(source) and not (given.columns or given.header):
        notes.append(
            f"The row {listing(first[1])} is taken for the header. If it is a case, "
            "start again with a name for each column, as in --columns question,answer."
        )
    return replace(guessed, fields=fields)


def _grading(cases: Iterable[Case], notes: list[str]) -> dict[str, Any]:
    """A check that errs towards failing. `contains` would find `A` or `no` in any answer."""
    answers: list[str] = []
    asked, several = None, False
    for case in cases:
        answers += texts_of(case.expected)
        asked, several = asked or case.input, several or isinstance(case.expected, list)
    if not answers:
        return {"checks": [{"name": "not-blank", "kind": "regex", "pattern": r"\S"}]}
    if any(len(text.split()) > _SHORT_WORDS for text in answers[:_SAMPLE]):
        return {"checks": [{"kind": "similarity", "metric": "token_f1", "min_score": 0.8}]}
    chat = isinstance(asked, list)  # It has its own instructions.
    if literal := next(filter(_is_literal, answers), None):
        if not several:  # `equals` would ask for the whole list.
            notes.append(
                f"The check is `equals`, as each character of {excerpt(literal)} may count."
            )
            return ({} if chat else {"system": _ASK_FOR_ANSWER}) | {"checks": [{"kind": "equals"}]}
        notes.append(f"The check may pass {excerpt(literal)} without its zeros or marks.")
    if chat:
        return {"checks": [{"kind": "one_of"}]}
    compare = "text"
    if _OPTIONS.search(str(asked)) and all(map(expected_choice, answers)):
        compare = "choice"
    elif not literal and all(re.fullmatch(r"-?\d+(,\d{3})*(\.\d+)?", text) for text in answers):
        compare = "number"
    system = _ASK_FOR_MARKER.replace("<answer>", "<letter>" if compare == "choice" else "<answer>")
    return {"system": system, "checks": [{"kind": "final_answer", "compare": compare}]}


def _is_literal(text: str) -> bool:
    """A lenient check takes 00501 for 501, 3.10 for 3.1, and __init__ for init in bold."""
    marked = any(text.count(mark) != unstyled(text).count(mark) for mark in "_*`")
    return marked or bool(_PADDED_NUMERAL.fullmatch(text))
