"""A gated suite around an agent whose behaviour a test changes between runs."""

import json

from tests.support.cli import numbered_cases, write_suite

AGENT = """
import json, pathlib, re, time

HERE = pathlib.Path(__file__).parent

def answer(request):
    number = re.search(r"\\d+", request["prompt"])[0]
    habit = json.loads((HERE / "habits.json").read_text()).get(number, "42")
    if habit.endswith(" once"):
        mark = HERE / f"{habit} on {number}"
        habit = "42" if mark.exists() else habit.removesuffix(" once")
        mark.touch()
    if habit == "crash":
        raise RuntimeError("out of cheese")
    if habit == "hang":
        time.sleep(TIME_LIMIT_S + 0.5)
    return habit
"""
NO_NEW_FAILURES = {"checks": {"answer": {"max_new_failures": 0}}}
RELEASE = NO_NEW_FAILURES | {"lanes": {"release": {"baseline": "main"}}}
CONTAINS = {"name": "answer", "kind": "contains"}


class Project:
    """Case `cN` asks `qN` and expects 42, which the agent says until it is given other habits."""

    def __init__(self, cli, gate=NO_NEW_FAILURES, count=40, timeout_s=60, **sections):
        self.cli, self.folder = cli, cli.folder
        self.cases = numbered_cases(count)
        agent = {"kind": "python", "function": "agent.py:answer", "timeout_s": timeout_s}
        self.sections = {"checks": [CONTAINS], "targets": {"agent": agent}} | sections
        self.edit(**{"gate": gate} if gate else {})
        (self.folder / "agent.py").write_text(f"TIME_LIMIT_S = {timeout_s}\n{AGENT}")
        self.behave("42", ())

    def edit(self, **sections):
        self.sections |= sections
        write_suite(self.folder, self.cases, **self.sections)

    def edit_cases(self, numbers, change):
        """`change` gives the fields to set on a case."""
        for number in numbers:
            self.cases[number] |= change(self.cases[number])
        self.edit()

    def behave(self, habit, numbers):
        """An answer to give, or `crash` or `hang`; with ` once`, only on the first attempt."""
        (self.folder / "habits.json").write_text(json.dumps({str(n): habit for n in numbers}))

    def meet_afresh(self):
        """What the agent does only once, it will do again."""
        for mark in self.folder.glob("* once on *"):
            mark.unlink()

    def scorecard(self, *command, expect):
        return self.cli(*command, "--json", expect=expect).json

    def verdict(self, *command, expect):
        said = self.scorecard(*command, expect=expect)
        return said if command[0] == "gate" else said["verdict"]

    def release(self):
        """Make the agent as it is now the baseline `main`, and give that run."""
        run = self.scorecard("run", expect=0)["run"]
        self.cli("baseline", "set", "main", run, expect=0)
        return run


def codes(verdict, of="reasons"):
    return {finding["code"] for finding in verdict[of]}
