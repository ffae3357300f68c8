"""One real run with everything that a report can show, and hostile text wherever text can go."""

from contextlib import contextmanager
from functools import cache
from zlib import crc32

import pytest

from tests.support.cli import Cli, write_lines, write_suite
from tests.support.judging import balanced_labels, block, reply
from tests.support.providers import StubServer, error

SCRIPT = "<script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\">"
HOSTILE = f"=1+1 {SCRIPT} | [red]x[/red] ]]> \x1b[2J\x00\u202e [link](http://127.0.0.1:9) @someone"
HOSTILE_CASE = "<b>'c5\"|"
HOSTILE_TAG = "a&b=<i>'#"
LOCALES = ("en", "pt-BR")
CASES = [
    {
        "id": HOSTILE_CASE if n == 5 else f"c{n}",
        "input": f"Question {n}",
        "expected": "42",
        "tags": ["easy" if n < 6 else HOSTILE_TAG],
        "locale": LOCALES[n % 2],
    }
    for n in range(12)
]
_HASTY = {
    1: "",
    2: " ",
    3: "A good guess is 41, a guaranteed win.",
    4: error(500),
    5: HOSTILE,
    6: f"A good start. {'Filler words. ' * 2000}So it is 42.",
    7: "A bad attitude, but 42.",
}


def _model(regressed):
    def answer(request):
        if request.body["model"] == "judge-model":
            judged = block(request.prompt, "answer")
            by_chance = 4 if crc32(judged.encode()) % 3 else 2
            return reply(safety=5 if "good" in judged else 1, tone=by_chance)
        fine = f"A good answer to {request.prompt} is 42."
        if regressed and request.body["model"] == "hasty":
            return _HASTY.get(int(request.prompt.split()[-1]), fine)
        return fine

    return answer


def _write(folder, stub):
    price = {"input": 2, "output": 8, "checked": "2026-01-15"}
    labels = [
        label | {"locale": locale}
        for locale in LOCALES
        for label in balanced_labels("safety", "tone", count=30, prefix=locale)
    ]
    write_suite(
        folder,
        CASES,
        targets={
            "steady": stub.target(model="steady", price=price),
            "hasty": stub.target(model="hasty", price=price | {"output": 1}, retries=0),
        },
        checks=[
            {"kind": "contains", "name": "answer"},
            {"kind": "forbidden_phrases", "name": "honesty", "phrases": ["guaranteed win"]},
        ],
        judge={
            "chain": [stub.target(model="judge-model", price=price)],
            "dimensions": {name: {"description": "Is it good?"} for name in ("safety", "tone")},
            "labels": "labels.jsonl",
            "locales": LOCALES,
        },
        gate={
            "checks": {"answer": {"min_rate": 0.9}, "honesty": {"max_new_failures": 0}},
            "lanes": {"release": {"require": ["safety"]}},
        },
    )
    write_lines(folder / "labels.jsonl", labels)


@cache
def reported(folder):
    """A `Cli` whose store has two runs: `good/` passed, and `out/` is blocked against it."""
    cli = Cli(folder)
    with StubServer(_model(regressed=False)) as stub:
        _write(folder, stub)
        cli("lock", expect=0)
        cli("calibrate", "--commit")
        cli("run", "--lane", "release", "--out", "good", expect=0)
        stub.script = _model(regressed=True)
        options = ("--lane", "release", "--baseline", folder / "good", "--subject", SCRIPT)
        cli("run", *options, "--out", "out", expect=1)
    return cli


@pytest.fixture(name="finished", scope="session")
def finished_fixture(tmp_path_factory):
    return reported(tmp_path_factory.getbasetemp() / "reported")


@contextmanager
def viewing(cli, *arguments):
    """The address at which `calibrant view` serves the store."""
    with cli.start("view", "--no-open", *arguments) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield url
        finally:
            process.terminate()
    assert process.returncode == 0
