"""A suite over τ-bench's airline tasks and GPT-4o's conversations, from the files as they are."""

import json

WRITES = [
    *("book_reservation", "cancel_reservation", "send_certificate"),
    *("update_reservation_baggages", "update_reservation_flights", "update_reservation_passengers"),
]
NEED_NO_ACTION = ["12", "18", "24", "36", "38", "40", "42", "48"]
"""The tasks that an agent passes by doing nothing."""


def tau_bench_suite(data):
    """The keys of suite.yaml. `data` is the folder that holds tasks.jsonl and episodes.jsonl."""
    said = {"kind": "contains", "scope": "conversation", "value": "must_say"}
    fields = {"id": "task", "input": "instruction", "expected": "writes", "checks": [said]}
    return {
        "name": "tau-airline",
        "cases": {"path": str(data / "tasks.jsonl"), "fields": fields},
        "targets": {"gpt-4o": {"kind": "recorded", "path": str(data / "episodes.jsonl")}},
        "repeats": 4,
        "checks": [{"kind": "tool_calls", "match": "unordered", "only": WRITES, "succeeded": True}],
    }


def published_rewards(data):
    """Whether each (task, trial) was solved, by the benchmark's own comparison of databases."""
    with (data / "episodes.jsonl").open(encoding="utf-8") as lines:
        return {(str(e["case"]), e["repeat"]): e["reward"] == 1 for e in map(json.loads, lines)}
