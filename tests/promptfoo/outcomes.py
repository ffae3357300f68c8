"""Each test's outcome after an import, in the form that promptfoo's own are kept in."""

from calibrant.shared.suite.loading import load_spec
from tests.promptfoo.stub import SUITES
from tests.support.cli import read_lines

RECORD = SUITES.with_name("outcomes.json")
"""What the real promptfoo gave: for each suite, provider and prompt, a P or an F a test."""


def after_import(cli, config):
    suite, out = config.parent / "imported", config.parent / "out"
    cli("import", "promptfoo", config, "--out", suite, expect=0)
    cli("run", suite, "--out", out)
    spec, cases = load_spec(suite), [case["id"] for case in read_lines(suite / "cases.jsonl")]
    letters = {(row["target"], row["case"]): _letter(row) for row in read_lines(out / "rows.jsonl")}
    endings = [f".{variant}" for variant in spec.variants] or [""]
    return {
        f"{target}, prompt {number}": "".join(letters[target + ending, case] for case in cases)
        for target in spec.targets
        for number, ending in enumerate(endings, 1)
    }


def _letter(row):
    outcomes = [result["outcome"] for result in row.get("checks", {}).values()]
    scores = [result.get("score") for result in row.get("judge", {}).values()]
    if "error" in outcomes or None in scores or not (outcomes or scores):
        return "E"
    return "F" if "fail" in outcomes or min(scores, default=5) < 3 else "P"
