import pytest

from calibrant.shared.calibration.scores_file import read_scores_file
from calibrant.shared.errors import BadInput
from calibrant.shared.suite.judge import Design

HEADER = "id,dimension,reference,score\n"


def read(tmp_path, text, name="scores.csv", warn=pytest.fail):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_scores_file(tmp_path / name, Design(), warn)


@pytest.mark.parametrize(
    ("written", "score"),
    [
        *((text, 4) for text in ("4", " 4.0 ", "+4", "4e0")),
        ('"3,5"', 3.5),
        *((text, None) for text in ("", "N/A", "good", "nan", "inf", "0.99", "5.01", "4/5")),
    ],
)
def test_what_is_no_score_on_the_scale_is_unscored(tmp_path, written, score):
    [item] = read(tmp_path, f"{HEADER}a,tone,5,{written}")["tone"]
    assert item.score == score


def test_json_lines_read_like_a_table(tmp_path):
    line = '{"id": 7, "dimension": "tone", "reference": 5, "score": null, "locale": "en"}'
    table = "\ufeffID;Dimension;Reference;Score;Locale\r\n7;tone;5;;en\r\n"
    assert read(tmp_path, line, "scores.jsonl") == read(tmp_path, table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "holds no scores"),
        ("id,dimension,human,score\na,tone,5,4", "there is no `reference`"),
        (f"{HEADER}a,tone,0,4", "scores.csv:2: reference: `0` is not a number from 1 to 5"),
        (f"{HEADER}a,,5,4", "dimension: is blank"),
        (f"{HEADER}a,tone,5,4\na,tone,5,4", "scores.csv:3: id: .* on line 2"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text)


def test_a_name_typed_two_ways_is_one_name(tmp_path):
    text = "id,dimension,reference,score,locale\na,ação,5,4,pt-BR\nb,Ac\u0327ão,5,４．５,pt-br"
    items = read(tmp_path, text)["ação"]
    assert [(item.locale, item.score) for item in items] == [("pt-BR", 4), ("pt-BR", 4.5)]


def test_weights_are_not_dropped_in_silence(tmp_path):
    warnings = []
    read(tmp_path, "id,dimension,reference,score,weight\na,tone,5,4,18", warn=warnings.append)
    assert ["`weight` is not used" in warning for warning in warnings] == [True]
