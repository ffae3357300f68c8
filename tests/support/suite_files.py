"""Small suites on disk, for tests of what reads them."""

import json
from textwrap import dedent

import pytest

from calibrant.shared.errors import BadInput

CHECKED = "checks: [{kind: contains}]\n"
CASES = [{"id": "a", "input": "2 + 2?", "expected": "4"}]


def write(path, content):
    """Write text as it is, with no translation of newlines, or a list of records as JSONL."""
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_suite(folder, body=CHECKED, cases=CASES, file="cases.jsonl"):
    """A suite.yaml whose `body` starts on line 3."""
    write(folder / file, cases)
    return write(folder / "suite.yaml", f"name: demo\ncases: {file}\n{dedent(body).lstrip()}")


def refusal(function, *arguments):
    """The problems that a call is refused with."""
    with pytest.raises(BadInput) as caught:
        function(*arguments)
    return caught.value.problems
