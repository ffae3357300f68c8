"""A first mapping for a file of cases, from its first record. A person reads it before it runs."""

import io
import json
import re
from typing import Any

import msgspec
from msgspec.structs import replace
from ruamel.yaml import YAML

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
        columns = ("question", *middle, "answer")[: len(record)]
        file, record = replace(file, columns=columns), dict(zip(columns, record, strict=True))
    return replace(file, fields=_fields(record))


def as_yaml(settings: dict[str, Any]) -> str:
    yaml = YAML(pure=True)
    yaml.width = 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(msgspec.json.decode(msgspec.json.encode(settings)), text := io.StringIO())
    return text.getvalue()


def _usual(record: Record, field: str) -> str | None:
    names = {plain_name(key): key for key in record}
    return next((names[name] for name in _USUAL[field].split() if name in names), None)


def _is_no_header(row: Record) -> bool:
    named = any(_usual(row, field) for field in _USUAL)
    return not named and any(map(_LIKE_A_VALUE.fullmatch, row))


def _fields(record: Record) -> dict[str, Any]:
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
    if question and isinstance(record[question], str):
        # Beside a question or an instruction, `input` is what it asks about.
        about = "input" if question != "input" and isinstance(record.get("input"), str) else None
        parts = [f"{{{{ {_variable(name)} }}}}" for name in (context, question, about) if name]
        if options and isinstance(record[options], list):
            parts.append(
                f"{{% for option in {_variable(options)} %}}"
                f"{{{{ '{_LETTERS}'[loop.index0] }}}}. {{{{ option }}}}\n{{% endfor %}}"
            )
            if answer and type(value) is int:
                fields["expected"] = f"{{{{ '{_LETTERS}'[{_variable(answer)}] }}}}"
        if len(parts) > 1:
            fields["input"] = "\n\n".join(parts)
    return {field: source for field, source in fields.items() if source}


def _variable(name: str) -> str:
    return name if name.isidentifier() else f"record[{json.dumps(name, ensure_ascii=False)}]"
