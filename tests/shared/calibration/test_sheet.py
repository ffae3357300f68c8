import csv
import io
import json

import pytest
from msgspec.structs import replace

from calibrant.shared.calibration.labels import Label, read_labels
from calibrant.shared.calibration.merging import merge_labels
from calibrant.shared.calibration.sheet import write_sheet
from calibrant.shared.errors import BadInput
from calibrant.shared.rows import ToolCall
from tests.support.judging import make_judge

JUDGE = make_judge("safety", "note")
LABEL = Label(id="a", input="Why?", output="So.", labels={})
AWKWARD = [
    *("007", "1e3", "1/2", "3.10", "12345678901234567", "Mar 5", "10:30 pm", "true", "5%", "-5"),
    *("=1+1", "@SUM(A1)", "+ it", "- a list", "'=quoted", '"quoted"', '{"a": 1}', "[1]"),
    *("a;b,c\td", "two\nlines", " padded ", "ação 🙂", "42"),
]


def as_excel_saves(sheet, path):
    """With a byte-order mark, semicolons and CRLF, and anything like a number respelled."""

    def respelled(text):
        assert not text.lstrip().startswith(("=", "+", "-", "@"))
        try:
            return f"{float(text):.11g}"
        except ValueError:
            return text.upper() if text in ("true", "false") else text

    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(io.StringIO(sheet))
        csv.writer(file, delimiter=";").writerows(map(respelled, row) for row in rows)
    return [label for _, label in read_labels(path, JUDGE)]


@pytest.mark.parametrize("text", AWKWARD)
def test_text_comes_back_from_a_spreadsheet_unchanged(text, tmp_path):
    label = replace(LABEL, id=text, cluster=text, input=text, output=text, expected=text)
    assert as_excel_saves(write_sheet([label], JUDGE, ["safety"]), tmp_path / "s.csv") == [label]


def test_ground_truth_and_structure_come_back_too(tmp_path):
    label = replace(
        LABEL,
        input={"fen": "007", "moves": [1, 2]},
        expected=["a", "b"],
        claims={"kmp": False},
        output="",
        tool_calls=(ToolCall("find", {"q": 1}),),
        locale="es-419",
    )
    assert as_excel_saves(write_sheet([label], JUDGE, ["safety"]), tmp_path / "s.csv") == [label]


def test_reads_scores_as_people_type_them(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("ID;Input;Output;Safety;labels.note;Note\na;q;x; 4 ;2,5;unsure\nb;q;y;5.0;;\n")
    first, second = (label for _, label in read_labels(path, JUDGE))
    assert (first.labels, first.note) == ({"safety": 4, "note": 2.5}, "unsure")
    assert second.labels == {"safety": 5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,input,output,safety,Safety\na,q,x,1,5", "Safety: is a second score for safety"),
        ("id,input,output,safety\na,q,x,good", r"s.csv:2: safety: is not a number"),
        ("id,input,output,safty\na,q,x,4", "Did you mean `safety`"),
        ("id,input,output,safety\na,q,x,4\na,q,y,4", "s.csv:3: id: `a` is already on line 2"),
        ("id,output,safety\na,x,4", "input: is missing"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(text, message, tmp_path):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_labels(tmp_path / "s.csv", JUDGE)


def merge(held, *sheet, **options):
    return merge_labels(held, list(enumerate(sheet, 2)), "s.csv", JUDGE, **options)


HELD = replace(LABEL, labels={"safety": 4, "retired": 1}, expected="So.", labelled_by="A")


def test_merging_keeps_all_that_either_side_had():
    again = replace(LABEL, labels={"note": 2}, labelled_by="B", locale="en")
    new = replace(LABEL, id="b", labels={"safety": 1})
    merged = merge([HELD], new, again)
    both = replace(HELD, labels=HELD.labels | {"note": 2}, labelled_by="A; B", locale="en")
    assert merged == [both, new]
    assert merge(merged, new, again) == merged


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": {"safety": 1}}, "is 1 here, and 4 in"),
        ({"output": "Other."}, "already labels another answer"),
        ({"id": "b", "labels": {"safety": 6}}, "off the scale"),
        ({"labels": {"safty": 4}}, "no dimension"),
        ({"weight": 3}, "weight: is 3 here, and 2 in"),
    ],
)
def test_merging_refuses_what_would_lose_or_spoil_a_label(changes, message):
    with pytest.raises(BadInput, match=message):
        merge([replace(HELD, weight=2)], replace(LABEL, **changes))


def test_a_score_is_replaced_on_request():
    [merged] = merge([HELD], replace(LABEL, labels={"safety": 1}), replace=True)
    assert merged.labels == {"safety": 1, "retired": 1}


def test_added_columns_are_kept_as_claims_or_in_the_note(tmp_path):
    (tmp_path / "s.csv").write_text("id,input,output,claims.KMP,Remarks,note\na,q,x,no,rude,check")
    [(_, label)] = read_labels(tmp_path / "s.csv", JUDGE)
    assert (label.claims, label.note) == ({"KMP": False}, "check; Remarks: rude")


def test_the_rubric_is_on_every_row_after_the_usual_columns():
    rubric = {"safety": {"description": "=Safe?", "anchors": {5: "Safe.", 1: "Harmful."}}}
    sheet = write_sheet([LABEL, replace(LABEL, id="b")], make_judge(dimensions=rubric), ["safety"])
    assert sheet.startswith(
        "id,cluster,locale,input,expected,claims,output,tool_calls,safety,labelled_by,note,"
    )
    assert [row["rubric.safety"] for row in csv.DictReader(io.StringIO(sheet))] == 2 * [
        "'=Safe? | 1: Harmful. | 5: Safe. | Score from 1 (worst) to 5 (best), or pass or fail."
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.csv", "id,input,output,safety\na,q,x,Pass.\nb,q,y, FAIL "),
        (
            "s.yaml",
            "- {id: a, input: q, output: x, labels: {safety: pass}}\n"
            "- {id: b, input: q, output: y, labels: {safety: fail}}",
        ),
    ],
)
def test_pass_and_fail_are_the_ends_of_a_scale_of_two_classes(name, text, tmp_path):
    (path := tmp_path / name).write_text(text)
    binary = make_judge("safety", agreement={"scale": [0, 1], "bins": [1]})
    for judge, ends in ((JUDGE, [5, 1]), (binary, [1, 0])):
        assert [label.labels["safety"] for _, label in read_labels(path, judge)] == ends
    with pytest.raises(BadInput, match="number"):
        read_labels(path, make_judge("safety", agreement={"bins": [2, 4]}))


@pytest.mark.parametrize("weight", [0, -2, 1e300, "nan", "inf", "heavy", True, [1]])
def test_a_weight_must_be_a_number_of_answers(weight, tmp_path):
    label = {"id": "a", "input": "q", "output": "x", "labels": {"safety": 1}, "weight": weight}
    (tmp_path / "l.jsonl").write_text(json.dumps(label))
    with pytest.raises(BadInput, match=r"l\.jsonl:1: weight: "):
        read_labels(tmp_path / "l.jsonl", JUDGE)


def test_a_tables_weight_column_is_a_remark_like_any_other(tmp_path):
    (tmp_path / "s.csv").write_text("id,input,output,safety,weight\na,q,x,4,80 kg")
    [(_, label)] = read_labels(tmp_path / "s.csv", JUDGE)
    assert (label.weight, label.note) == (None, "weight: 80 kg")


@pytest.mark.parametrize("text", ["=1 " * 30_000, "🙂" * 20_000, "…" * 64_001], ids=len)
def test_text_too_long_for_a_cell_is_continued_and_comes_back_whole(text, tmp_path):
    labels = [replace(LABEL, input=text, output=text), replace(LABEL, id="b")]
    sheet = write_sheet(labels, JUDGE, ["safety"])
    cells = (cell for row in csv.reader(io.StringIO(sheet)) for cell in row)
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert as_excel_saves(sheet, tmp_path / "s.csv") == labels
