"""Peak memory against the number of long episodes, through the real command."""

import json
import shutil

from tests.bench.timing import time_process
from tests.support.cli import COMMAND, clean_environment, write_suite

STEPS = 40
COUNTS = (50, 500, 2000)
LIBRARY = f"""
import random

class Library:
    tools = [{{"name": "read"}}]

    def __init__(self, case):
        self.pages, self.random = 0, random.Random(case["id"])

    def call(self, name, arguments):
        self.pages += 1
        return self.random.randbytes(self.random.randint(500, 1000)).hex(" ", 4)[:2000]

    def state(self):
        return {{"pages": self.pages}}

async def reader(request):
    page = sum(message["role"] == "tool" for message in request["messages"])
    if page < {STEPS - 1}:
        return {{"tool_calls": [{{"name": "read", "arguments": {{"page": page}}}}]}}
    return "I have read it all."
"""


def episodes(folder):
    """Each run is then the baseline of a second, whose new check has it graded again."""
    for count in COUNTS:
        cases = [{"id": f"c{n}", "input": "Read.", "expected": "read it all"} for n in range(count)]
        sections = {
            "environment": {"kind": "python", "function": "library.py:Library"},
            "targets": {
                "reader": {"kind": "python", "function": "library.py:reader", "concurrency": 16}
            },
        }
        suite = write_suite(folder / "s", cases, **sections)
        (suite / "library.py").write_text(LIBRARY)
        first = _peak(suite, count, "run", "--out", "out")
        sizes = {
            name: (suite / "out" / name).stat().st_size for name in ("rows.jsonl", "report.html")
        }
        checks = [{"kind": "contains"}, {"kind": "state", "value": {"pages": STEPS - 1}}]
        write_suite(suite, cases, **sections, checks=checks)
        second = _peak(suite, count, "run", "--baseline", "out", "--out", "next")
        card = json.loads((suite / "next/scorecard.json").read_text())
        assert card["comparison"]["regraded"]
        assert card["targets"]["reader"]["overall"]["passed"] == count
        assert card["targets"]["reader"]["episodes"]["steps"]["total"] == count * STEPS
        files = ", ".join(f"{name} {size / 2**20:.1f} MB" for name, size in sizes.items())
        print(f"{count:6,} episodes  {first}; with a baseline {second}; {files}", flush=True)
        shutil.rmtree(suite)


def _peak(suite, count, *arguments):
    timing = time_process([COMMAND, *arguments], count, suite, clean_environment())
    return f"{timing.peak_mb:.0f} MB in {timing.seconds:.0f} s"
