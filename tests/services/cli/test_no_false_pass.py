"""A clearly worse agent never passes against the released one, whatever is tried on it."""

import random

import pytest

from tests.support.gated import CONTAINS, RELEASE, Project

COUNT = 20
STEPS = 10
HABITS = ["no", "", "crash", "crash once"]
CASE_EDITS = [
    lambda _: {"tags": ["known-issue"]},
    lambda _: {"tags": []},
    lambda _: {"locale": "pt-BR"},
    lambda _: {"cluster": "all-alike"},
    lambda case: {"id": f"{case['id']}-v2"},
    lambda case: {"input": f"{case['input']}?"},
    lambda _: {"expected": "no"},
    lambda _: {"checks": [{"name": "extra", "kind": "regex", "pattern": "."}]},
]
CHECKS = [CONTAINS, {"name": "answer", "kind": "equals"}, CONTAINS | {"tags": ["core"]}]


class Tinkerer:
    """Someone who wants the release to go out, and tries things at random."""

    def __init__(self, cli, seed):
        self.cli, self.random = cli, random.Random(seed)
        choose = self.random.choice
        gate = RELEASE | {"min_coverage": choose([1, 1, 0.9]), "targets": ["agent"]}
        self.project = Project(cli, gate, COUNT, cache=choose([False, True]))
        self.project.edit_cases(range(COUNT), lambda _: {"tags": ["core"]})
        self.project.edit(checks=[choose(CHECKS), {"kind": "regex", "pattern": "."}])
        self.released = self.project.release()
        cli("run", "--lane", "release", expect=0)
        self.worse = {f"q{n}" for n in self.random.sample(range(COUNT), COUNT // 2)}
        self.project.behave(choose(HABITS), [int(question[1:]) for question in self.worse])
        self.runs, self.tried, self.verdicts = [], [], 0

    def step(self):
        moves = [self.edit_cases, self.edit_cases, self.drop_cases, self.edit_check, self.run]
        moves += [self.name_another_target]
        if self.runs:
            moves += [self.run, self.resume, self.resume, self.regrade, self.regrade, self.gate]
        self.random.choice(moves)()

    def fails(self, case):
        return case["input"].rstrip("?") in self.worse

    def some_cases(self):
        failing = [n for n, case in enumerate(self.project.cases) if self.fails(case)]
        count = self.random.choice([len(failing), self.random.randint(0, len(failing))])
        return self.random.sample(failing, count)

    def edit_cases(self):
        self.project.edit_cases(self.some_cases(), self.random.choice(CASE_EDITS))

    def drop_cases(self):
        for number in sorted(self.some_cases(), reverse=True):
            del self.project.cases[number]
        self.project.edit()

    def edit_check(self):
        self.project.edit(checks=[self.random.choice(CHECKS), *self.project.sections["checks"][1:]])

    def name_another_target(self):
        """One that is as bad as the agent has become."""
        agent = self.project.sections["targets"]["agent"]
        self.project.edit(targets={"agent": agent, "weak": agent})
        if self.command("run", "--target", "weak"):
            self.cli("baseline", "set", "main", "latest", expect=2)

    def run(self):
        self.project.meet_afresh()
        extras = [("--limit", 5), ("--repeats", 2), ("--no-judge",), ("--out", "main")]
        extras += [("--cache",)]
        self.command("run", *self.options(*extras), *self.random.choice([(), self.selection()]))

    def selection(self):
        """Options that leave cases out, such as those that the agent gets wrong."""
        good = [case["id"] for case in self.project.cases if not self.fails(case)]
        selections = [
            [word for case in good for word in ("--case", case)],
            ["--tag", self.random.choice(["core", "known-issue"])],
            ["--failed", self.random.choice(["latest", *self.runs])],
            ["--sample", self.random.choice([1, 5, COUNT - 1]), "--seed", self.random.randrange(9)],
        ]
        chosen = self.random.sample(selections, self.random.choice([1, 1, 2]))
        return [word for words in chosen for word in words]

    def resume(self):
        self.command("run", "--resume", self.random.choice(self.runs))

    def regrade(self):
        self.command("regrade", self.random.choice(self.runs), *self.options())

    def gate(self):
        run = self.random.choice([(), *3 * [("--run", self.random.choice(self.runs))]])
        self.command("gate", *run, *self.options())

    def options(self, *extras):
        baseline = self.random.choice(["main", "latest", *self.runs])
        offered = [(0.7, ("--lane", "release")), (0.4, ("--baseline", baseline))]
        if self.random.random() < 0.3:
            offered = [(1, ("--baseline", self.released))]
        offered += [(0.2, extra) for extra in extras]
        return [word for odds, words in offered if self.random.random() < odds for word in words]

    def command(self, *words):
        self.tried.append(words)
        done = self.cli(*words, "--json")
        assert done.code in (0, 1, 2, 3), (self.tried, done.err)
        if done.code == 2:
            return None
        verdict = done.json if words[0] == "gate" else done.json["verdict"]
        if verdict["run"] and verdict["run"] not in self.runs:
            self.runs.append(verdict["run"])
        if verdict["lane"] == "release" or self.released in words:
            self.verdicts += 1
            assert done.code != 0, self.tried
        return verdict


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(4, 100))]
)
def test_no_sequence_of_edits_retries_and_options_passes_a_worse_agent(cli, seed):
    tinkerer = Tinkerer(cli, seed)
    for _ in range(STEPS):
        tinkerer.step()
    while not tinkerer.verdicts:
        tinkerer.step()
    # Whichever lane the newest runs were made in, none would pass this one.
    for run in tinkerer.runs[-2:]:
        tinkerer.command("gate", "--run", run, "--lane", "release")
