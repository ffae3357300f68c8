"""Cases from the published ChessQA benchmark (github.com/CSSLab/chessqa-benchmark)."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Misfit, fit
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.records import scan_records

# The benchmark's own questions carry placeholders and an answer format. A suite's prompt has those.
_TAG_AND_QUESTION = {
    "Short Tactics": ("tactics", "Find the best move for the side to move."),
    "Position Judgement": (
        "judgement",
        "Estimate the Stockfish evaluation (centipawns, White's perspective).",
    ),
}


class Task(msgspec.Struct, frozen=True):
    """The part of a line of the benchmark that a case is made from. `input` is a FEN."""

    task_id: str
    task_type: str
    task_category: str
    input: str
    correct_answer: str

    def case(self) -> Case:
        tag, question = _TAG_AND_QUESTION[self.task_category]
        fields = {"fen": self.input, "question": question}
        return Case(self.task_id, fields, expected=self.correct_answer, tags=(tag,))


def read_tasks(paths: Iterable[Path]) -> list[Task]:
    """The tasks of the files, in order. Raises `BadInput` with every problem in them."""
    problems = Problems()
    tasks: list[Task] = []
    places: dict[str, str] = {}
    for path in paths:
        with problems.gathering():
            for line, task in _tasks(path, problems):
                if first := places.get(task.task_id):
                    message = f"{excerpt(task.task_id)} is also at {first}"
                    problems.add(Problem(message, str(path), line, "task_id", "Give a file once."))
                places[task.task_id] = f"{path}:{line}"
                tasks.append(task)
    problems.raise_any()
    if not tasks:
        raise BadInput("The files hold no tasks.")
    return tasks


def stratified_sample(tasks: Sequence[Task], size: int, seed: int) -> list[Task]:
    """As even a share of each category as there can be, and within it of each task type."""
    if size > len(tasks):
        raise BadInput(f"--sample is {size}, but the files hold only {len(tasks)} tasks.")
    # Sorted first, so that the order in which the files are named does not matter.
    shuffled = sorted(tasks, key=lambda task: task.task_id)
    random.Random(seed).shuffle(shuffled)
    strata: dict[str, dict[str, list[Task]]] = defaultdict(lambda: defaultdict(list))
    for task in shuffled:
        strata[task.task_category][task.task_type].append(task)
    chosen = set(_in_turn(_in_turn(types.values()) for types in strata.values())[:size])
    return [task for task in tasks if task in chosen]


def _in_turn(groups: Iterable[list[Task]]) -> list[Task]:
    return [task for task in chain.from_iterable(zip_longest(*groups)) if task]


def _tasks(path: Path, problems: Problems) -> Iterator[tuple[int, Task]]:
    for line, record in scan_records(path, (), problems):
        misfits: list[Misfit] = []
        record = fit(record, Task, misfits)
        if not misfits and (category := record["task_category"]) not in _TAG_AND_QUESTION:
            remedy = f"Give the files of {' and '.join(_TAG_AND_QUESTION)}."
            misfits.append(Misfit(("task_category",), f"{excerpt(category)} is not read", remedy))
        problems.extend(misfit.at(path, line) for misfit in misfits)
        if not misfits:
            yield line, msgspec.convert(record, Task)
