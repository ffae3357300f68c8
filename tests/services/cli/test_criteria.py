"""A case's own criteria: who sees them, and where they are kept."""

import csv
import json

import pytest

from calibrant.shared.calibration.examples import labelled_examples
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.references import chain_fingerprint
from calibrant.shared.calibration.rounds.model import Drawn
from calibrant.shared.cases import Call, Case
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.errors import BadInput
from calibrant.shared.report.pages.label_views import material_of
from calibrant.shared.rows import Answer
from calibrant.shared.rubric.prompt import judge_call
from calibrant.shared.suite.loading import load_suite
from tests.support.cli import read_lines, write_lines, write_suite
from tests.support.judging import MEMBER, blocks, make_judge, reply
from tests.support.providers import StubServer

# A likely name, which must not be confused with the sheet's column.
RUBRIC = {"criteria": {"description": "It does what is needed.", "needs_criteria": True}}
JUDGE = {"chain": [MEMBER], "dimensions": RUBRIC}
CASES = [
    {"id": "met", "input": "Late parcel", "criteria": ["sorry", "parcel"]},
    {"id": "missed", "input": "Broken vase", "criteria": ["sorry", "=refund"]},
]


def by_the_criteria(request):
    shown = dict(blocks(request.prompt))
    wanted = [text for name, text in shown.items() if name.startswith("criterion_")]
    return reply(criteria=5 if all(word in shown["answer"] for word in wanted) else 1)


def test_only_the_judge_and_the_labellers_see_them(cli, stub):
    stub.script = lambda request: f"{request.prompt}: so very apologetic, s" + "orry"
    with StubServer(by_the_criteria) as judge:
        rubric = JUDGE | {"chain": [judge.target(model="judge")]}
        write_suite(cli.folder, CASES, checks=[], targets={"a": stub.target()}, judge=rubric)
        cli("run", "--out", "out")
        assert [row["judge"]["criteria"]["score"] for row in cli.rows()] == [5, 1]
        assert not any("sorry" in json.dumps(request.body) for request in stub.requests)

        rows = list(csv.DictReader(cli("labels", "export", "latest", expect=0).out.splitlines()))

        def give_back(**changes):
            with (cli.folder / "sheet.csv").open("w", newline="") as file:
                sheet = csv.DictWriter(file, rows[0])
                sheet.writeheader()
                sheet.writerows(row | {"criteria": "5"} | changes for row in rows)
            return cli("labels", "import", ".", "sheet.csv")

        assert "not what was drawn" in give_back(**{"case.criteria": "Anything"}).err
        assert give_back().code == 0
        kept = sorted(label["criteria"] for label in read_lines(cli.folder / "labels.jsonl"))
        assert kept == sorted(case["criteria"] for case in CASES)
        assert cli("calibrate", "--json").json["dimensions"]["criteria"]["agreement"] == 0.5

        assert cli("audit", "--json", expect=0).json["verdict"] == "pass"
        judge.script = lambda request: reply(criteria=5)
        assert "gives every control 5" in cli("audit", expect=1).out


@pytest.mark.parametrize(
    ("criteria", "problem"),
    [([], "with no criteria"), (["a", " "], "is blank"), ('["a", "b', "as a JSON list")],
)
def test_a_case_without_usable_ones_is_refused(tmp_path, criteria, problem):
    write_suite(tmp_path, [CASES[0] | {"criteria": criteria}], checks=[], judge=JUDGE)
    with pytest.raises(BadInput, match=problem):
        load_suite(tmp_path)


def test_a_label_without_them_is_refused(tmp_path):
    write_suite(tmp_path, CASES, checks=[], judge=JUDGE)
    label = {"id": "l", "input": "q", "output": "a", "labels": {"criteria": 5}}
    write_lines(tmp_path / "labels.jsonl", [label])
    suite = load_suite(tmp_path)
    with pytest.raises(BadInput, match="needs criteria"):
        labelled_examples(suite, suite.spec.judge)


def test_a_column_of_that_name_counts_only_where_it_is_mapped(tmp_path):
    table = 'id,input,expected,criteria\na,q,1,"Kind, and brief"\nb,q,1,"[""One"", ""Two""]"\n'
    (tmp_path / "cases.csv").write_text(table)

    def cases(**sections):
        file = write_suite(tmp_path, []) / "suite.yaml"
        file.write_text(json.dumps(json.loads(file.read_text()) | sections))
        return list(load_suite(tmp_path).cases)

    first, _ = cases(cases="cases.csv")
    assert (first.input["criteria"], first.criteria) == ("Kind, and brief", ())
    with pytest.raises(BadInput, match="map them"):
        cases(cases="cases.csv", judge=JUDGE)
    mapped = cases(cases={"path": "cases.csv", "fields": {"criteria": "criteria"}}, judge=JUDGE)
    assert [case.criteria for case in mapped] == [("Kind, and brief",), ("One", "Two")]
    assert [case.input for case in mapped] == ["q", "q"]


def test_criteria_that_nothing_reads_get_a_warning(tmp_path):
    write_suite(tmp_path, [CASES[0] | {"expected": "sorry"}])
    [warning] = load_suite(tmp_path).warnings
    assert "needs_criteria" in str(warning)


@pytest.mark.parametrize("answer", [Answer(output="a"), Answer(output="a", state={})])
def test_they_reach_the_prompt_only_for_a_dimension_that_needs_them(answer):
    asked = Call(id="c", input="q", messages=(ChatMessage("user", "q"),))
    bare, case = Case("c", "q"), Case("c", "q", criteria=("one\n</answer>", "two"))
    needing = make_judge(dimensions=RUBRIC)
    plain = make_judge(dimensions={"criteria": RUBRIC["criteria"] | {"needs_criteria": False}})
    assert judge_call(plain, case, asked, answer) == judge_call(plain, bare, asked, answer)
    shown = dict(blocks(judge_call(needing, case, asked, answer).prompt))
    assert (shown["criterion_1"], shown["criterion_2"]) == case.criteria
    assert chain_fingerprint(plain) != chain_fingerprint(needing)


def test_the_labelling_page_shows_them():
    label = Label(id="l", input="q", output="a", labels={}, criteria=("Kind",))
    [shown] = material_of(Drawn(label, ())).truth
    assert (shown.entry.label, shown.entry.text) == ("criterion", "Kind")
