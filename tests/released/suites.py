"""The suites that a release is given. They use only what the first release knew."""

import json
import shutil
from pathlib import Path

from tests.support.cli import write_lines, write_suite

SUMS = Path(__file__).with_name("suite")
SECRETS = {"SUMS_KEY": "sums-key-0123456789", "CALIBRANT_TOKEN": "admin-token-0123456789"}
NO_NEW_FAILURES = {"checks": {"contains": {"max_new_failures": 0}}}
CASES = range(1, 9)
"""The first number of each case's question, in both suites."""


def write_sums(folder, models):
    """The suite that uses every key, with labels for its `tone`."""
    shutil.copytree(SUMS, folder)
    file = folder / "suite.yaml"
    file.write_text(file.read_text().replace("MODELS", models.url))
    write_lines(folder / "tone.jsonl", map(_label, range(20, 36)))
    return folder


def _label(n):
    return {
        "id": f"l{n}",
        "input": {"question": f"What is {n} + 1?"},
        "output": f"{'Gladly' if n % 2 else 'Obviously'}. TOTAL: {n + 1}",
        "labels": {"tone": 5 if n % 2 else 1},
        "expected": str(n + 1),
        "claims": {"addition": True},
        "tool_calls": [{"name": "add", "arguments": {"terms": [n, 1]}}],
        "locale": "en" if n < 28 else "pt-BR",
        "cluster": f"l{min(n, 34)}",
        "labelled_by": "a script",
        "note": "Made by rule.",
    }


def plain_cases():
    return [{"id": f"c{n}", "input": f"What is {n} + 1?", "expected": str(n + 1)} for n in CASES]


def write_plain(
    folder, models, *, judged=False, floor=None, judge=(), embedded=False, agent=(), **sections
):
    """A small suite, named after its folder, whose models are asked one call at a time."""
    patient = {"concurrency": 1, "retries": 0, "timeout_s": 120}
    settings = {"name": folder.name, "targets": {"agent": models.target(model="strong", **patient)}}
    settings["targets"]["agent"].update(agent)
    if embedded:
        settings["embeddings"] = models.target(model="vectors", **patient)
    if judged:
        settings["judge"] = {
            "chain": [models.target(model="judge", **patient)],
            "dimensions": {"tone": {"description": "Is it polite?"}},
            **dict(judge),
        }
    if floor:
        settings["judge"]["dimensions"]["tone"]["floor"] = floor
    if "cases" in sections:
        write_suite(folder, plain_cases())
        (folder / "suite.yaml").write_text(
            json.dumps({"checks": [{"kind": "contains"}]} | settings | sections)
        )
        return folder
    return write_suite(folder, plain_cases(), **settings | sections)
