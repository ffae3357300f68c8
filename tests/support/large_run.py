"""A run of any size from recorded answers, blocked for many reasons by cases late in it."""

from tests.support.cli import write_lines, write_suite

LOST = 130
RARE = 3
"""The last cases. They alone have the tag `rare` and the locale `he`, and fail `honesty`."""
CHECKS = [
    {"kind": "contains", "name": "answer"},
    {"kind": "forbidden_phrases", "name": "honesty", "phrases": ["guaranteed"]},
]
GATE = {
    "checks": {
        "answer": {"max_new_failures": 0},
        "honesty": {
            "min_rate": 0.9,
            "tags": {"rare": {"min_rate": 1}},
            "locales": {"he": {"min_rate": 1}},
        },
    }
}


def blocked_run(cli, count, more_checks=0, tags=5):
    """Stores a baseline, and a run that lost the `LOST` cases before the `RARE` ones."""
    rare, lost = range(count - RARE, count), range(count - RARE - LOST, count - RARE)
    cases = (
        {"id": f"c{n}", "input": f"Question {n}", "expected": "forty-two"}
        | (
            {"tags": ["rare"], "locale": "he"}
            if n in rare
            else {"tags": [f"part{n % tags}"], "locale": "en"}
        )
        for n in range(count)
    )
    others = [
        {"kind": "forbidden_phrases", "name": f"other{n}", "phrases": ["never said"]}
        for n in range(more_checks)
    ]
    targets = {"agent": {"kind": "recorded", "path": "answers.jsonl"}}
    write_suite(cli.folder, cases, targets=targets, checks=CHECKS + others, gate=GATE)

    def record(say):
        lines = ({"case": f"c{n}", "output": say(n)} for n in range(count))
        write_lines(cli.folder / "answers.jsonl", lines)

    record(lambda n: "It is forty-two.")
    baseline = cli("run", "--json", expect=0).json["run"]
    record(lambda n: "No idea." if n in lost else f"It is forty-two{', guaranteed' * (n in rare)}.")
    cli("run", "--baseline", baseline, "--out", "out", expect=1)
