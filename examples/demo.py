"""`make demo`: an agent's first version becomes the baseline, and its second is blocked.

    python examples/demo.py [SUITE]

SUITE is a copy of the order-desk skill. The runs go to a store of their own, in out/demo.
"""

import os
import subprocess
import sys
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path

import calibrant
from calibrant.client import Row

OUT = Path("out/demo")
STORE = f"sqlite:///{OUT}/demo.db"
CHECKS = {"told": "says the right thing", "actions": "right calls", "state": "right state"}


def main(suite: str | None) -> str | None:
    """Gives the reason if the story did not hold."""
    use_own_store()
    warnings.filterwarnings("ignore", "No baseline was given")  # Version 1 is about to be it.
    first = release("Version 1", suite, "agent.py", lane=None)
    if not first:
        return "version 1 did not pass."
    set_baseline(first.run)
    print(f"  Run {first.run} is now the baseline `main`.\n")

    second = release("Version 2", suite, "agent_v2.py", lane="release")
    second.write(OUT)
    if second.verdict.verdict != "blocked":
        return "version 2 was not blocked."

    before = {row.case: replies(row) for row in first.rows()}
    fluent = [row for row in second.rows() if replies(row) == before[row.case]]
    wrong = [row for row in fluent if row.checks["state"].outcome == "fail"]
    row = next((row for row in wrong if row.checks["actions"].step), None)
    if row is None:
        return "version 2 has no task with the same replies, the wrong state and a step at fault."
    print(f"\nIn {len(wrong)} tasks it says just what version 1 said, and does otherwise. One:\n")
    for label, text in conversation(row):
        say(label, text)
    say("wrong state", row.checks["state"].reason.removeprefix("the state differs "))
    print(
        f"\nAll its conversations are in {OUT / 'report.html'}. To see both versions side by side:"
    )
    print(f"  CALIBRANT_DATABASE_URL={STORE} .venv/bin/calibrant view --against main")
    return None


def use_own_store() -> None:
    for name in [name for name in os.environ if name.startswith("CALIBRANT_")]:
        del os.environ[name]
    os.environ["CALIBRANT_DATABASE_URL"] = STORE


def release(title: str, suite: str | None, file: str, lane: str | None) -> calibrant.Result:
    """Both versions run under one name, as they would from one commit to the next."""
    desk = {"kind": "python", "function": f"{file}:answer"}
    skill = None if suite else "order-desk"
    result = calibrant.evaluate(suite, {"desk": desk}, skill=skill, lane=lane, subject=file)
    card, verdict = result.scorecard, result.verdict
    where = f"in the {lane} lane" if lane else f"on the {card.cases} tasks of {card.suite}"
    print(f"{title} of a shop's agent, {where}: {verdict.verdict.upper()}")
    rates = {words: card.targets["desk"].checks[name] for name, words in CHECKS.items()}
    print("  " + "    ".join(f"{words} {r.passed}/{r.rows}" for words, r in rates.items()))
    for reason in verdict.reasons:
        say(reason.code, reason.detail)
    return result


def set_baseline(run: str) -> None:
    command = [Path(sys.executable).with_name("calibrant"), "baseline", "set", "main", run]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def replies(row: Row) -> list[str]:
    return [message.text for message in row.messages or () if message.role == "assistant"]


def conversation(row: Row) -> Iterator[tuple[str, str]]:
    """Of the tools' results, only that of the step at fault."""
    step, fault = 0, row.checks["actions"]
    for message in row.messages:
        if message.role == "user":
            yield "customer", message.text
        elif message.role == "assistant":
            step += 1
            calls = [f"{c.function.name}({c.function.arguments})" for c in message.tool_calls]
            yield f"step {step}", " ".join([message.text, *calls]).strip()
        elif step == fault.step:
            yield "result", message.text
            yield "AT FAULT", fault.reason.partition("; called")[0]


def say(label: str, text: str) -> None:
    for line in textwrap.wrap(text, 85, break_on_hyphens=False):
        print(f"  {label:<11}  {line}")
        label = ""


if __name__ == "__main__":
    if failure := main(sys.argv[1] if len(sys.argv) > 1 else None):
        sys.exit(f"The demo's story did not hold: {failure}")
