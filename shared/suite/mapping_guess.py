"""A first mapping for a file of cases, from its first record. A person reads it before it runs."""

import json
import re
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from calibrant.shared.files.coercion import as_text
from calibrant.shared.files.layout import plain_name
from calibrant.shared.files.records import Record
from calibrant.shared.suite.data_file import DataFile

_USUAL = {
    "id": "id task_id question_id case_id unique_id uid",
    "input": "question instruction input prompt problem query messages",
    "expected": (
        "expected expected_answer expected_output answer ideal target correct_answer best_answer "
        "reference reference_answer ground_truth gold label solution canonical_solution output"
    ),
    "tags": "tags category subject topic type",
    "options": "choices options",
    "context": "context passage",
}
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_OPTION_COLUMNS = ("", "option", "choice", "opt", "op")
_LIKE_A_VALUE = re.compile(r"[-+$]?[\d.,]+|.{40,}|.* .* .*[?.]|.*[？。]", re.DOTALL)


def guess_mapping(file: DataFile, record: Record, table: bool) -> DataFile:
    """`file` with `fields`, and with `records` or `columns` if it seems to need them."""
    record = as_text(record)
    if file.records is None and not _usual(record, "input"):
        for key, value in record.items():
            first = value[0] if isinstance(value, list) and value else None
            if isinstance(first, dict) and "role" not in first:
                return guess_mapping(replace(file, records=key), first, table)
    if table and not (file.columns or file.header) and _is_no_header(record):
        middle = [f"column_{number}" for number in range(2, len(record))]
        if len(middle) > 1 and [*record][-1] in [*_LETTERS[: len(middle)]]:
            middle = [*_LETTERS[: len(middle)]]
        columns = ("question", *middle, "answer")[: len(record)]
        file, record = replace(file, columns=columns), dict(zip(columns, record, strict=True))
    fields = _fields(record, own_input="input" in (file.fields or ()))
    rest = {*record} - {*fields.values()}
    if table and len(record) == 2 and len(rest) == 1 and not _has_usual_name(record):
        fields.setdefault("expected", rest.pop())
    return replace(file, fields=fields)


def _usual(record: Record, field: str) -> str | None:
    names = {plain_name(key): key for key in record}
    return next((names[name] for name in _USUAL[field].split() if name in names), None)


def _has_usual_name(record: Record) -> bool:
    return any(_usual(record, field) for field in _USUAL)


def _is_no_header(row: Record) -> bool:
    return not _has_usual_name(row) and any(map(_LIKE_A_VALUE.fullmatch, row))


def _option_columns(record: Record) -> list[str]:
    """Such as A to D, option_a to option_d, or choice1 to choice4."""
    names = {plain_name(key).replace("_", ""): key for key in record}
    # Columns `a` and `b` may be a sum's terms, unless the answer is a letter.
    lettered = str(record.get(_usual(record, "expected") or "")).strip() in [*_LETTERS]
    for prefix in _OPTION_COLUMNS:
        for marks in (_LETTERS.lower(), "0123456789", "123456789"):
            run = list(takewhile(names.__contains__, (prefix + mark for mark in marks)))
            if len(run) > 1 and (prefix or names[run[0]] == "A" or lettered):
                return [names[name] for name in run]
    return []


def _fields(whole: Record, own_input: bool) -> dict[str, Any]:
    columns = _option_columns(whole)
    record = {key: value for key, value in whole.items() if key not in columns}
    if not any(isinstance(value, str | list) for value in record.values()):
        record, columns = whole, []
    found = {field: _usual(record, field) for field in _USUAL}
    for field, word in (("input", "question"), ("expected", "answer")):
        free = (key for key in record if key not in found.values())
        found[field] = found[field] or next((key for key in free if word in key.lower()), None)
    # The question nearly always stands before its answer.
    texts = [k for k, v in record.items() if k not in found.values() and isinstance(v, str | list)]
    worded = (key for key in texts if " " in str(record[key]))
    question = found["input"] or next(worded, texts[0] if texts else None)
    answer, options, context = found["expected"], found.pop("options"), found.pop("context")
    fields: dict[str, Any] = found | {"input": question}
    value = record[answer] if answer else None
    if answer and isinstance(value, str) and "####" in value:
        fields["expected"] = f"{{{{ {_variable(answer)}.split('####')[-1] | trim }}}}"
    elif answer and isinstance(value, dict) and "text" in value:
        fields["expected"] = f"{answer}.text"
    elif answer and isinstance(value, list) and value and _has_span(value[0]):
        fields["expected"] = f"{{{{ {_variable(answer)} | map(attribute='text') | list }}}}"
    if question and isinstance(record[question], str):
        # Beside a question or an instruction, `input` is what it asks about.
        about = "input" if question != "input" and isinstance(record.get("input"), str) else None
        parts = [f"{{{{ {_variable(name)} }}}}" for name in (context, question, about) if name]
        listed, shown = f"[{', '.join(map(_variable, columns))}]", [whole[c] for c in columns]
        if options and isinstance(record[options], list):
            listed, shown, columns = _variable(options), record[options], []
        if shown:
            parts.append(
                f"{{% for option in {listed} %}}"
                f"{{{{ '{_LETTERS}'[loop.index0] }}}}. {{{{ option }}}}\n{{% endfor %}}"
            )
            index = answer and _index(_variable(answer), value, listed, shown, columns)
            if index and (type(value) is int or not own_input):
                fields["expected"] = f"{{{{ '{_LETTERS}'[:{listed} | length][{index}] }}}}"
        if len(parts) > 1:
            fields["input"] = "\n\n".join(parts)
    return {field: source for field, source in fields.items() if source}


def _has_span(answer: object) -> bool:
    return isinstance(answer, dict) and {"text", "answer_start"} <= answer.keys()


def _index(
    answer: str, value: Any, listed: str, shown: list[Any], columns: list[str]
) -> str | None:
    """An expression for the place of the right option, unless the answer is its letter."""
    text = str(value).strip()
    number = re.fullmatch(r"-?\d+", text)
    if text in [*_LETTERS[: len(shown)]]:
        return None
    if number and columns and columns[0].endswith("1"):
        return f"{answer} | int - 1"
    if type(value) is not int and text in (str(option).strip() for option in shown):
        return f"({listed} | map('trim') | list).index({answer} | trim)"
    return f"{answer} | int" if number else None


def _variable(name: str) -> str:
    return name if name.isidentifier() else f"record[{json.dumps(name, ensure_ascii=False)}]"
