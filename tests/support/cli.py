"""Writes suites and runs the `calibrant` command on them, in a folder of the test's own."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.forks import Fork

COMMAND = str(Path(sys.executable).with_name("calibrant"))


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def numbered_cases(count, **fields):
    """Cases c0, c1, … whose input is "q0", "q1", … and whose expected answer is "42"."""
    return [{"id": f"c{n}", "input": f"q{n}", "expected": "42", **fields} for n in range(count)]


def write_suite(folder, cases, **sections):
    """A suite named `example` with a `contains` check, unless the sections say otherwise."""
    folder.mkdir(parents=True, exist_ok=True)
    write_lines(folder / "cases.jsonl", cases)
    suite = {"name": "example", "cases": "cases.jsonl", "checks": [{"kind": "contains"}]}
    (folder / "suite.yaml").write_text(json.dumps(suite | sections, indent=1))
    return folder


def clean_environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("CALIBRANT_")}
    # An installed package has its bytecode. Without it, each start would compile the source.
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    return {**inherited, "NO_COLOR": "1", "COLUMNS": "120", **variables}


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    """`cli("run", "--out", "out")` runs to the end; `cli.start(...)` executes the real script."""

    patience_s = 200

    def __init__(self, folder, **variables):
        self.folder = folder
        self.env = clean_environment(**variables)

    def __call__(self, *arguments, expect=None):
        with tempfile.TemporaryDirectory() as scratch:
            files = Path(scratch, "out"), Path(scratch, "err")
            process = self.fork(arguments, *files)
            try:
                code = process.wait(self.patience_s)
            finally:
                process.kill()
            out, err = (file.read_text() for file in files)
        assert "Traceback" not in err, err
        assert expect in (None, code), f"exit {code}\n{out}\n{err}"
        return Result(code, out, err)

    @contextmanager
    def killed(self, *arguments):
        """The command runs during the block, and then gets SIGKILL."""
        with tempfile.TemporaryDirectory() as scratch:
            process = self.fork(arguments, Path(scratch, "out"), Path(scratch, "err"))
            try:
                yield
            finally:
                process.kill()
                process.wait()

    def fork(self, arguments, out, err, **variables):
        return Fork(arguments, self.folder, self.env | variables, out, err)

    def start(self, *arguments):
        return subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def rows(self, out="out"):
        return read_lines(self.folder / out / "rows.jsonl")

    def scorecard(self, out="out"):
        return json.loads((self.folder / out / "scorecard.json").read_text())
