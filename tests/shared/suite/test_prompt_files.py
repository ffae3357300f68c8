import datetime

import pytest

from calibrant.services.engine.suites import approve
from calibrant.shared.suite.loading import load_suite
from tests.support.suite_files import CHECKED, refusal, write, write_suite

NOW = datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)
IN_FILES = CHECKED + "system: {file: system.md}\nprompt: {file: prompt.md}\n"


@pytest.mark.parametrize(
    "saved", ["Sê breve.\n{{ no }}", "\ufeffSê breve.\r\n{{ no }}\r\n", "Sê breve.\n{{ no }}\n \n"]
)
def test_moving_prompts_into_files_keeps_the_approval_however_they_are_saved(tmp_path, saved):
    inline = CHECKED + 'system: "Sê breve.\\n{{ no }}"\nprompt: "Q: {{ input }}"\n'
    before, approval = approve(write_suite(tmp_path, inline), "Someone", NOW)
    write(tmp_path / "system.md", saved)
    write(tmp_path / "prompt.md", "Q: {{ input }}\n")
    after = load_suite(write_suite(tmp_path, IN_FILES))
    assert (after.spec, after.approval) == (before.spec, approval)


@pytest.mark.parametrize("edited", ["system.md", "prompt.md", "steps.md"])
def test_editing_a_prompts_file_voids_the_approval(tmp_path, edited):
    for name in ("system.md", "prompt.md", "steps.md"):
        write(tmp_path / name, "{{ input }}")
    suite = write_suite(tmp_path, IN_FILES + "variants: {steps: {prompt: {file: steps.md}}}")
    approve(suite, "Someone", NOW)
    assert load_suite(suite).approval
    write(tmp_path / edited, "{{ input }} Say 4.")
    assert load_suite(suite).approval is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "suite.yaml:5: prompt.file: no file `prompt.md`"),
        (" \n", "prompt.md: is empty"),
        ("{{ input }}".encode("utf-16"), "prompt.md: is not in UTF-8"),
        ("Q:\n{{ input", "suite.yaml:5: prompt: line 2 of the template"),
        ("{{ question }}", "needs a field that the input lacks"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, content, said):
    write(tmp_path / "system.md", "Be brief.")
    if content is not None:
        write(tmp_path / "prompt.md", content)
    [problem] = refusal(load_suite, write_suite(tmp_path, IN_FILES))
    assert said in str(problem)
