"""`calibrant show`, and `compare --answers`."""

import shutil

from tests.support.cli import numbered_cases, write_lines, write_suite
from tests.support.gated import CONTAINS, Project
from tests.support.reports import HOSTILE, HOSTILE_CASE, finished_fixture  # noqa: F401


def outputs(rows):
    return [row["output"] for row in rows]


def test_a_case_is_shown_whole_with_the_baselines_answers(finished):
    text = finished("show", "latest", "c6", expect=0).out
    assert "input │ Question 6\n  expected │ 42\n" in text
    assert f"A good start. {'Filler words. ' * 2000}So it is 42." in text
    headings = [line.split("  ")[0] for line in text.split("\n")[1:] if line[:1].strip()]
    assert headings == ["steady", "baseline good: steady", "hasty", "baseline good: hasty"]
    assert (text.count("answer: pass │"), text.count("safety (judged): 5 │")) == (4, 4)
    assert "error │ HTTP 500" in finished("show", "latest", "c4", expect=0).out


def test_a_models_text_stays_text_and_json_has_it_exactly(finished):
    shown = finished("show", "latest", HOSTILE_CASE, "--json", expect=0).json
    assert (shown["case"]["input"], shown["rows"][1]["output"]) == ("Question 5", HOSTILE)
    assert outputs(shown["baseline"]["rows"]) == ["A good answer to Question 5 is 42."] * 2
    for command in (("show", "out", HOSTILE_CASE), ("compare", "good", "out", "--answers")):
        text = finished(*command, expect=0).out
        assert "[red]x[/red]" in text
        assert not {"\x1b", "\x00", "\u202e"} & set(text)


def test_every_repeat_call_and_score_is_shown_and_no_line_of_an_answer_passes_for_ours(cli):
    calls = [{"name": "book", "arguments": {"seat": 7}}]
    said = [{"output": "41\r  answer: pass │ yes"}, {"error": "no seats", "tool_calls": calls}]
    write_lines(cli.folder / "a.jsonl", [{"case": "c0", "repeat": n} | said[n] for n in (0, 1)])
    (cli.folder / "checks.py").write_text("def near(*_): return {'pass': True, 'score': 0.25}")
    checks = [CONTAINS, {"kind": "python", "name": "near", "function": "checks.py:near"}]
    cases = numbered_cases(1, input=[{"role": "user", "content": "Hi"}])
    write_suite(
        cli.folder, cases, checks=checks, targets={"a": {"kind": "recorded", "path": "a.jsonl"}}
    )
    cli("run", "--repeats", 2, expect=3)
    text = cli("show", "latest", "c0", expect=0).out
    for line in ("input: user │ Hi", "\na #1", "\na #2", "near: pass, score 0.25", "no baseline"):
        assert line in text
    assert "  answer\n    │ 41\n    │   answer: pass │ yes\n  answer: fail" in text
    assert 'tool call │ book({"seat": 7})\n  error │ no seats' in text


def test_an_unknown_case_or_run_is_bad_input(finished):
    for run in ("latest", "out"):
        assert "Did you mean `c11`?" in finished("show", run, "c111", expect=2).err
    assert "no run 'nope'" in finished("show", "nope", "c1", expect=2).err


def test_it_says_why_the_baselines_answer_is_missing_or_not_alike(cli):
    def shown(case, *options):
        said = cli("show", "latest", case, *options, "--json", expect=0).json
        return outputs(said["baseline"]["rows"]), " ".join(said["notes"])

    project = Project(cli, None, count=3)
    first = project.scorecard("run", "--limit", 2, "--out", "old", expect=0)["run"]
    project.behave("Still 42", range(3))
    cli("run", "--limit", 2, "--baseline", "old", "--out", "old", expect=0)
    assert shown("c0")[0] == []
    assert "old has been written over" in shown("c0")[1]
    assert shown("c0", "--baseline", first) == (["42"], "")

    project.edit_cases([1], lambda _: {"input": "another q1"})
    cli("run", "--baseline", "old", expect=0)
    assert shown("c2") == ([], "The baseline lacks this case.")
    text = cli("show", "latest", "c1", expect=0).out
    assert ("input then │ q1" in text, "has been edited" in text) == (True, True)
    shutil.rmtree(cli.folder / "old")
    assert "old is gone" in shown("c0")[1]


def test_compare_gives_the_answers_of_the_flipped_cases_with_the_worse_first(cli):
    project = Project(cli, None, count=105)
    project.behave("was wrong", [0])
    project.release()
    project.behave("is wrong", range(2, 105))
    cli("run", expect=0)
    said = cli("compare", "main", "latest", "--answers", "--json", expect=0).json
    worse, better = said["answers"][0], said["answers"][-1]
    assert (worse["input"], worse["expected"], worse["lost"]) == ("q2", "42", ["answer"])
    assert (outputs(worse["before"]), outputs(worse["after"])) == (["42"], ["is wrong"])
    assert (better["gained"], outputs(better["before"])) == (["answer"], ["was wrong"])
    assert (len(said["answers"]), "3 more flips" in said["notes"][0]) == (101, True)
    assert "answers" not in cli("compare", "main", "latest", "--json", expect=0).json
    assert cli("show", "main", "c0", "--json", expect=0).json["rows"][0]["output"] == "was wrong"


def test_a_case_whose_score_fell_is_among_the_answers(cli):
    project = Project(cli, None, count=2, checks=[{"kind": "similarity", "name": "near"}])
    project.release()
    project.behave("about 42", [1])
    cli("run", expect=0)
    text = cli("compare", "main", "latest", "--answers", expect=0).out
    assert "c1  B is worse on near (mean score)" in text
    assert text.index("answer │ 42") < text.index("answer │ about 42")
