"""Writing a suite around a file of cases."""

import re
import shutil
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.expected import texts_of
from calibrant.shared.errors import BadInput, Problem, writing
from calibrant.shared.files.problems import Problems
from calibrant.shared.files.records import is_table, scan_records
from calibrant.shared.suite.case_records import read_cases
from calibrant.shared.suite.data_file import DataFile
from calibrant.shared.suite.field_mapping import listing
from calibrant.shared.suite.mapping_guess import as_yaml, guess_mapping

_SAMPLE = 200
_SHORT_WORDS = 5
_ASK_FOR_MARKER = "End your reply with a line of the form FINAL ANSWER: <answer>"
_TARGETS = """\
# Name what is to be tested, for example:
# targets:
#   local: {kind: openai, base_url: "http://127.0.0.1:8000/v1", model: my-model}
"""


def suite_around(source: Path, folder: Path, given: DataFile) -> DataFile:
    """Copy the file and write suite.yaml beside it, or nothing if its cases cannot be read.

    What `given` leaves unset is guessed. Returns the `cases` that were written.
    """
    file = _completed(source, given)
    problems = Problems()
    with problems.gathering():
        cases = (case for _, case in read_cases(source, problems, file=file))
        sample = list(islice(cases, _SAMPLE))
    problems.raise_any()
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("._-")[:100] or "suite"
    text = as_yaml({"name": name, "cases": file, **_grading(sample)}) + _TARGETS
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
    return file


def _completed(source: Path, given: DataFile) -> DataFile:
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
    return replace(guessed, fields=fields)


def _grading(sample: list[Case]) -> dict[str, Any]:
    """A check that errs towards failing. `contains` would find `A` or `no` in any answer."""
    answers = [text for case in sample for text in texts_of(case.expected)]
    if not answers:
        return {"checks": [{"name": "not-blank", "kind": "regex", "pattern": r"\S"}]}
    if any(len(text.split()) > _SHORT_WORDS for text in answers):
        return {"checks": [{"kind": "similarity", "metric": "token_f1", "min_score": 0.8}]}
    if isinstance(sample[0].input, list):  # A chat has its own instructions.
        return {"checks": [{"kind": "one_of"}]}
    numbers = all(re.fullmatch(r"-?\d+(,\d{3})*(\.\d+)?", text) for text in answers)
    check = {"kind": "final_answer", "compare": "number" if numbers else "text"}
    return {"system": _ASK_FOR_MARKER, "checks": [check]}
