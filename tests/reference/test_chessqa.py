from collections import Counter

import msgspec
import pytest

from calibrant.shared.cases import Case
from calibrant.shared.suite.chessqa import read_tasks, stratified_sample


@pytest.fixture(scope="module")
def tasks(reference):
    return read_tasks(sorted((reference / "chessqa").glob("*.jsonl")))


def test_the_whole_benchmark_is_imported(tasks):
    assert Counter(task.case().tags for task in tasks) == {("tactics",): 900, ("judgement",): 500}


def test_the_cases_of_a_published_run_are_among_those_imported(tasks, reference):
    imported = {task.task_id: task.case() for task in tasks}
    lines = (reference / "chess-run" / "cases.jsonl").read_bytes()
    published = msgspec.json.Decoder(Case).decode_lines(lines)
    assert len(published) == 40
    assert [imported[case.id] for case in published] == published


def test_a_sample_of_forty_is_half_tactics_and_four_of_each_band(tasks):
    cases = [task.case() for task in stratified_sample(tasks, 40, seed=0)]
    bands = Counter(case.expected for case in cases if case.tags == ("judgement",))
    assert len(cases) == 40
    assert bands == dict.fromkeys(["-400", "-200", "0", "200", "400"], 4)
