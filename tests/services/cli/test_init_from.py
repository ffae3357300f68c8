import pytest

from calibrant.services.engine.scaffold import suite_around
from calibrant.shared.rows import Answer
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


def started(tmp_path, name, content, **given):
    source = write(tmp_path / name, content)
    notes = suite_around(source, tmp_path / "new", DataFile(path=name, **given))
    return load_suite(tmp_path / "new"), " ".join(notes)


def passes(suite, output):
    [check] = suite.spec.checks
    return (
        check.grade(next(iter(suite.cases)), Answer(status="ok", output=output)).outcome == "pass"
    )


STRAY = 'question\tanswer\n"To be\tHamlet\nPeru\tLima\n12"\tfoot\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.tsv", STRAY),
        ("f.csv", STRAY.replace("\t", ",")),
        ("f.csv", 'question,answer\n"a,b\nc,1"\n'),
    ],
)
def test_rows_that_a_quote_swallows_stop_init_and_are_warned_of(tmp_path, name, text):
    source, file = write(tmp_path / name, text), DataFile(path=name)
    [problem] = refusal(suite_around, source, tmp_path / "new", file)
    assert (problem.line, "--no-quoted" in problem.remedy) == (2, True)
    suite_around(source, tmp_path / "new", file, surely_quoted=True)
    [warning] = load_suite(tmp_path / "new").warnings
    assert "look like rows" in warning.message


def test_a_cell_of_prose_on_several_lines_is_no_cause_for_a_warning(tmp_path):
    suite, _ = started(tmp_path, "f.csv", 'question,answer\n"Hi, Al\nSo, who?\nSay",Bo\n')
    assert not suite.warnings


def test_init_reads_quotes_as_text_when_told_and_prints_warnings(cli):
    write(cli.folder / "f.tsv", 'question\tanswer\n"Emma" author\tAusten\n')
    error = cli("init", "a", "--from", "f.tsv", expect=2).err
    assert "--no-quoted" in error
    assert "�" not in error
    assert '"Emma" author' in cli("init", "a", "--from", "f.tsv", "--no-quoted", expect=0).out
    chat = [{"role": "user", "content": "Peru?"}, {"role": "assistant", "content": "Lima"}]
    write(cli.folder / "f.jsonl", [{"messages": chat}])
    assert "ends with the assistant's" in cli("init", "b", "--from", "f.jsonl", expect=0).err


def test_the_mapping_advised_for_an_answered_chat_keeps_the_answer_from_targets(tmp_path):
    chat = [{"role": "user", "content": "Peru?"}, {"role": "assistant", "content": "Lima"}]
    fields = {"input": "{{ messages[:-1] }}", "expected": "messages.-1.content"}
    suite, _ = started(tmp_path, "f.jsonl", [{"messages": chat}], fields=fields)
    assert [(case.input, case.expected) for case in suite.cases] == [(chat[:1], "Lima")]
    assert not suite.warnings


def test_init_names_the_row_that_it_took_for_the_header(tmp_path):
    suite, notes = started(tmp_path, "f.tsv", "capital of France\tParis\ncapital of Peru\tLima\n")
    assert "`capital of France`, `Paris` is taken for the header" in notes
    assert "--columns" in notes
    assert not passes(suite, "FINAL ANSWER: garbage")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.csv", "question,A,B,C,answer\nWhat is 2 + 2?,3,4,5,B\n"),
        ("f.csv", "question,Option A,Option B,Option C,answer\nWhat is 2 + 2?,3,4,5,4\n"),
        ("f.csv", "question,choice_1,choice_2,choice_3,answer\nWhat is 2 + 2?,3,4,5,2\n"),
        ("f.csv", "What is 2 + 2?,3,4,5,B\nWhat is 1 + 2?,3,4,5,A\n"),
        ("f.jsonl", [{"question": "What is 2 + 2?", "choices": ["3", "4", "5"], "answer": "4"}]),
        ("f.jsonl", [{"question": "What is 2 + 2?", "choices": [3, 4, 5], "answer": 1}]),
    ],
)
def test_options_are_lettered_in_the_question_and_graded_by_letter(tmp_path, name, content):
    suite, _ = started(tmp_path, name, content)
    case = next(iter(suite.cases))
    assert (case.input, case.expected) == ("What is 2 + 2?\n\nA. 3\nB. 4\nC. 5", "B")
    assert suite.spec.checks[0].compare == "choice"
    assert passes(suite, "FINAL ANSWER: B")


@pytest.mark.parametrize("index", [-1, 2])
def test_an_index_that_is_no_option_is_refused(tmp_path, index):
    records = [{"question": "Which?", "choices": ["x", "y"], "answer": index}]
    [problem] = refusal(started, tmp_path, "f.jsonl", records)
    assert f"no option {index}" in problem.message


@pytest.mark.parametrize(
    ("right", "wrong"), [("3.10", "3.1"), ("00501", "501"), ("__init__", "init")]
)
def test_a_value_whose_every_character_counts_is_compared_exactly(tmp_path, right, wrong):
    suite, _ = started(tmp_path, "f.csv", f"question,answer\nWhich?,{right}\n")
    assert passes(suite, right)
    assert not passes(suite, wrong)


@pytest.mark.parametrize(
    "answers", [{"text": ["Bo"], "answer_start": [0]}, [{"text": "Bo", "answer_start": 0}]]
)
def test_only_the_text_of_an_answer_span_is_expected(tmp_path, answers):
    suite, _ = started(tmp_path, "f.jsonl", [{"question": "Who?", "answers": answers}])
    assert [case.expected for case in suite.cases] == [["Bo"]]


@pytest.mark.parametrize(("second", "warned"), [("14", True), ("30", False)])
def test_an_answer_that_fits_cases_with_different_truths_is_warned_of(tmp_path, second, warned):
    started(tmp_path, "f.csv", f"question,answer\nRefund?,30\nRefund?,{second}\n")
    write(tmp_path / "new/log.csv", "Q,R\nRefund?,14\n")
    with (tmp_path / "new/suite.yaml").open("a") as file:
        file.write("targets: {old: {kind: recorded, path: log.csv, fields: {input: Q, output: R}}}")
    warnings = load_suite(tmp_path / "new").warnings
    assert any("fits several cases" in warning.message for warning in warnings) == warned
