"""Judges, labels and measurements for tests."""

import json
import re

import msgspec

from calibrant.shared.calibration.figures import Measurement
from calibrant.shared.calibration.measure import Item, measure
from calibrant.shared.suite.judge import Design, Judge
from tests.support.cli import write_lines

MEMBER = {"kind": "openai", "base_url": "http://127.0.0.1:9/v1", "model": "judge-model"}


def make_judge(*names, **settings):
    dimensions = {name: {"description": f"Is {name} right?"} for name in names}
    return msgspec.convert({"dimensions": dimensions, "chain": [MEMBER], **settings}, Judge)


def items_of(table, unscored=(0, 0), locale=None):
    """Items, each its own cluster, from a table of fails and passes with a row per reference."""
    pairs = [
        (reference, score)
        for reference, row, missing in zip((1, 5), table, unscored, strict=True)
        for score, count in zip((1, 5, None), (*row, missing), strict=True)
        for _ in range(count)
    ]
    return [
        Item(id=f"{locale}{n}", reference=r, score=s, cluster=f"{locale}{n}", locale=locale)
        for n, (r, s) in enumerate(pairs)
    ]


def measurement_of(items, model="judge-model"):
    return Measurement(**msgspec.structs.asdict(measure(items, Design())), model=model)


def write_suite(folder, judge, labels=(), **settings):
    """A suite of one case, with a `judge:` section and labels. Gives its folder."""
    folder.mkdir(exist_ok=True)
    spec = {"name": "judged", "cases": "cases.jsonl", "judge": judge, **settings}
    (folder / "suite.yaml").write_text(json.dumps(spec))
    if not (folder / "cases.jsonl").exists():
        write_lines(folder / "cases.jsonl", [{"id": "c", "input": "Why?", "expected": "So."}])
    write_lines(folder / "labels.jsonl", labels)
    return folder


def balanced_labels(*dimensions, count=40, prefix="l"):
    """Half `good` answers labelled 5, and half `bad` ones labelled 1."""
    return [
        {
            "id": f"{prefix}{n}",
            "input": f"Question {prefix}{n}",
            "output": f"{'good' if n % 2 else 'bad'} answer {n}",
            "labels": dict.fromkeys(dimensions, 5 if n % 2 else 1),
        }
        for n in range(count)
    ]


def block(prompt, name):
    """The text of one block of a judge's prompt."""
    return re.search(rf"<({name}-\w{{16}})>\n(.*)\n</\1>", prompt, re.DOTALL)[2]


def blocks(prompt):
    """The name and text of each block that has the prompt's own mark, in order."""
    mark = re.search(r"\n<\w+-([0-9a-f]{16})>\n", prompt)[1]
    return re.findall(rf"<(\w+)-{mark}>\n(.*?)\n</\1-{mark}>", prompt, re.DOTALL)


def reply(**scores):
    entries = {name: {"reason": "because", "score": score} for name, score in scores.items()}
    return json.dumps({"scores": entries})


def said(role, content):
    return {"role": role, "content": content}


def calling(*names, content=None, arguments="{}"):
    """An assistant's message whose calls all have one id, as some models' do."""
    calls = [{"id": "1", "function": {"name": name, "arguments": arguments}} for name in names]
    return said("assistant", content) | {"tool_calls": calls}


def result(content, **fields):
    return said("tool", content) | {"tool_call_id": "1", **fields}
