import pytest

from calibrant.services.engine.scaffold import suite_around
from calibrant.shared.suite.data_file import DataFile
from calibrant.shared.suite.loading import load_suite
from tests.support.suite_files import refusal, write
from tests.support.workbooks import write_workbook


def test_init_writes_a_suite_that_runs_and_shows_what_a_target_sees(cli):
    rows = [["Sums"], ["Asked", "Answer", "Working"], ["What is 2 + 2?", 4, "secret"]]
    write_workbook(cli.folder / "my sums.xlsx", Notes=[["x"]], Sums=rows)
    start = ("init", "new", "--from", "my sums.xlsx", "--field", "input=Asked")
    assert "several sheets: `Notes`, `Sums`" in cli(*start, expect=2).err
    shown = cli(*start, "--sheet", "Sums", expect=0).out
    assert "user: What is 2 + 2?" in shown
    assert "Expected: `4`" in shown
    assert "kept from targets: `Working`" in shown
    assert "secret" not in shown
    with (cli.folder / "new/suite.yaml").open("a") as file:
        file.write("targets: {echo: {kind: command, argv: [echo, 'FINAL ANSWER: 4']}}")
    cli("run", "new", "--out", "out", expect=0)
    assert cli.scorecard()["targets"]["echo"]["checks"]["final_answer"]["passed"] == 1


@pytest.mark.parametrize("name", ["no", "007", "a: b", "#x", "1e3", "null", "it's", "a.b"])
def test_any_name_of_a_column_survives_the_written_suite(tmp_path, name):
    source = write(tmp_path / "f.jsonl", [{name: "Two and two?", "answer": "So #### 4"}])
    suite_around(source, tmp_path / "new", DataFile(path=source.name))
    [case] = load_suite(tmp_path / "new").cases
    assert (case.input, case.expected) == ("Two and two?", "4")


def test_an_instruction_is_asked_together_with_its_input(tmp_path):
    source = write(tmp_path / "f.jsonl", [{"instruction": "Add.", "input": "2, 2", "output": "4"}])
    suite_around(source, tmp_path, DataFile(path=source.name))
    assert [case.input for case in load_suite(tmp_path).cases] == ["Add.\n\n2, 2"]


def test_init_works_beside_the_file_and_overwrites_nothing(tmp_path):
    source = write(tmp_path / "f.csv", "question\nWhy?\n")
    suite_around(source, tmp_path, DataFile(path=source.name))
    assert [case.input for case in load_suite(tmp_path).cases] == ["Why?"]
    [problem] = refusal(suite_around, source, tmp_path, DataFile(path=source.name))
    assert problem.message == "already exists"
