"""What must hold of the research and chess skills alike."""

import re
import runpy

import msgspec
import pytest

from calibrant.shared.suite.loading import load_spec, load_suite
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.skills import find_suite
from tests.support.skills import failures

RUBRICS = {
    "company-role-research": {"source_traceability", "honesty_about_missing_data"},
    "chess-opening-coach": {"grounding", "reasoning"},
}


@pytest.fixture(scope="module", params=RUBRICS)
def suite(request):
    return load_suite(find_suite(None, request.param))


def test_loads_without_a_warning_under_its_folders_name(suite):
    assert suite.warnings == ()
    assert suite.spec.name == suite.folder.name


def test_ships_unapproved_and_says_that_a_model_wrote_it(suite):
    assert suite.approval is None
    assert "Model-written" in suite.spec.provenance


def test_the_first_run_needs_no_key_or_server_and_gives_no_verdict(suite):
    kinds = [target.kind for target in suite.spec.targets.values()]
    assert kinds == ["python", "recorded", "recorded"]
    assert suite.spec.judge.chain == ()
    assert suite.spec.gate is None


def test_the_rubric_is_anchored_at_both_ends_and_at_the_cut(suite):
    dimensions = suite.spec.judge.dimensions
    common = {"specificity", "factual_correctness", "tone"}
    assert set(dimensions) == common | RUBRICS[suite.spec.name]
    assert all({1, 3, 5} <= set(dimension.anchors) for dimension in dimensions.values())


def test_a_call_is_the_same_whatever_the_ground_truth(suite):
    prompter = Prompter(suite.spec)
    for case in suite.cases:
        without_truth = msgspec.structs.replace(case, expected=None, claims={}, tags=())
        assert prompter.call(case) == prompter.call(without_truth)


def test_the_agent_works_from_the_input_alone_and_is_useful_but_fallible(suite, tmp_path):
    # Away from its folder, the agent has no cases to look its answers up in.
    copy = tmp_path / "agent.py"
    copy.write_bytes((suite.folder / "agent.py").read_bytes())
    answer = runpy.run_path(str(copy))["answer"]
    right = sum(not failures(suite, case, answer({"input": case.input})) for case in suite.cases)
    assert len(suite.cases) / 3 < right < len(suite.cases)


@pytest.mark.parametrize("size", ["135M", "360M"])
def test_each_recording_answers_every_case_and_names_its_model(suite, size):
    recording = list(suite.recordings[f"smollm2-{size.lower()}-recorded"])
    assert sorted(line.case for line in recording) == sorted(case.id for case in suite.cases)
    assert {line.answer.model for line in recording} == {f"SmolLM2-{size}-Instruct"}
    assert all(line.answer.usage and line.answer.latency_ms for line in recording)


def test_no_case_is_passed_by_an_echo_of_its_prompt(suite):
    prompter = Prompter(suite.spec)
    assert all(failures(suite, case, prompter.call(case).prompt) for case in suite.cases)


def test_the_commented_examples_are_valid_once_uncommented(suite, tmp_path):
    head, rest = suite.path.read_text(encoding="utf-8").split("\ntargets:")
    rest = re.sub(r"(?m)^( *)# (?= |[\w-]+:$)", r"\1", rest.replace("  chain: []\n", ""))
    (tmp_path / "suite.yaml").write_text(f"{head}\ntargets:{rest}", encoding="utf-8")
    spec = load_spec(tmp_path / "suite.yaml")
    assert {"llama", "gemini", "glm"} <= set(spec.targets)
    assert len(spec.judge.chain) == 2
    assert spec.gate.lanes["release"].approval
    assert spec.gate.lanes["release"].baseline == "main"
