from collections import Counter

import msgspec

from calibrant.shared.suite.chessqa import Task, read_tasks, stratified_sample
from tests.support.suite_files import refusal, write

SIZES = {
    ("Short Tactics", "fork"): 30,
    ("Short Tactics", "pin"): 2,
    ("Position Judgement", "even"): 9,
}
TASKS = [
    Task(f"{kind}{number}", kind, category, "8/8", "0")
    for (category, kind), size in SIZES.items()
    for number in range(size)
]


def test_a_sample_is_even_over_categories_and_types_until_one_runs_out():
    sample = stratified_sample(TASKS, 12, seed=1)
    assert Counter(task.task_type for task in sample) == {"even": 6, "fork": 4, "pin": 2}


def test_a_sample_depends_on_the_seed_and_not_on_the_order_of_the_files():
    sample = set(stratified_sample(TASKS, 12, seed=1))
    assert sample == set(stratified_sample(TASKS[::-1], 12, seed=1))
    assert sample != set(stratified_sample(TASKS, 12, seed=2))


def test_a_sample_cannot_be_larger_than_the_files():
    assert "only 41 tasks" in refusal(stratified_sample, TASKS, 42, 0)[0].message


def test_tasks_that_cannot_become_cases_are_refused(tmp_path):
    task = msgspec.to_builtins(TASKS[0])
    lines = [task, task, {**task, "task_category": "Motifs"}, {**task, "input": None}]
    problems = refusal(read_tasks, [write(tmp_path / "tasks.jsonl", lines)])
    places = [(problem.line, problem.field) for problem in problems]
    assert places == [(2, "task_id"), (3, "task_category"), (4, "input")]
