"""`calibrant.estimate` on files."""

from pathlib import Path

import pytest

import calibrant
from calibrant.client import BadInput
from tests.support.cli import write_lines

HEADER = "id,dimension,score,reference,weight"


def table(*kinds, header=HEADER):
    """From (count, the cells after `dimension`)."""
    rests = [rest for count, rest in kinds for _ in range(count)]
    Path("scores.csv").write_text(
        "\n".join([header, *(f"{n},tone,{r}" for n, r in enumerate(rests))])
    )
    return "scores.csv"


def even_draw(light="", heavy=""):
    labelled = (45, f"1,1,{light}"), (5, f"1,5,{light}"), (6, f"5,1,{heavy}"), (44, f"5,5,{heavy}")
    return table(*labelled, (50, "1,,"), (850, "5,,"))


def test_an_even_draw_gives_its_rate_with_weights_and_none_without():
    found = calibrant.estimate(even_draw(2, 18)).dimensions["tone"]
    assert (found.rate, found.judge_rate, found.labelled) == pytest.approx((0.802, 0.9, 100))
    found = calibrant.estimate(even_draw()).dimensions["tone"]
    assert (found.rate, found.judge_rate, "`weight`" in found.notes[0]) == (None, 0.9, True)


def test_a_blank_may_be_written_as_r_or_pandas_write_it():
    file = table((4, "5,5,5"), (8, "5,NA,NA"), (8, "5,NaN,NULL"))
    found = calibrant.estimate(file).dimensions["tone"]
    assert (found.labelled, found.answers) == (4, 20)


def test_a_file_of_weighted_labels_alone():
    found = calibrant.estimate(table((10, "1,1,1"), (10, "5,5,9"))).dimensions["tone"]
    assert (found.rate, found.judge_rate) == pytest.approx((0.9, 0.9))


def test_a_weight_on_an_unlabelled_row_is_not_passed_over_in_silence():
    with pytest.warns(UserWarning, match="not used on 8 unlabelled rows"):
        calibrant.estimate(table((2, "5,5,5"), (8, "5,,5")))


def test_records_may_lack_a_reference_and_scores_may_be_off_the_scale():
    records = [{"id": n, "dimension": "a", "score": 9 if n == 9 else n % 2} for n in range(10)]
    labelled = [record | {"reference": record["score"]} for record in records[:4]]
    bare = [{"id": 0, "dimension": "b", "score": 1}]
    write_lines(Path("scores.jsonl"), labelled + records[4:] + bare)
    with pytest.warns(UserWarning, match="Those are unscored"):
        found = calibrant.estimate("scores.jsonl", scale=(0, 1), bins=[1]).dimensions
    assert (found["a"].labelled, found["a"].answers, found["a"].unscored) == (4, 10, 1)
    assert (found["b"].rate, "two cases" in found["b"].notes[0]) == (None, True)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ([(3, "5,,")], "no row has a `reference`"),
        ([(3, "5,7,")], "is not a number from 1 to 5"),
        ([(3, "5,5,0")], "is not from"),
        ([(3, "5,5,heavy")], "is not from"),
        ([(3, "5,5,2"), (1, "5,5,")], "is blank on 1 of this dimension's 4 labelled rows"),
        ([(1, "5,5,\n0,tone,5,1,")], "must be settled into one"),
    ],
)
def test_bad_files(kinds, message):
    with pytest.raises(BadInput, match=message):
        calibrant.estimate(table(*kinds))


def test_options_of_the_other_kind_are_refused():
    with pytest.raises(BadInput, match="a run has its own scale"):
        calibrant.estimate("latest", bins=[2])
    with pytest.raises(BadInput, match="are for a run"):
        calibrant.estimate(even_draw(), suite=".")
    with pytest.raises(BadInput, match=r"mistyped\.csv"):
        calibrant.estimate("mistyped.csv")


def test_labels_on_the_top_of_a_file_get_a_note():
    top = calibrant.estimate(table((5, "5,5,"), (5, "1,1,"), (20, "5,,"), (20, "1,,")))
    assert "all together in the file" in top.dimensions["tone"].notes[0]
    spread = calibrant.estimate(table((5, "5,5,"), (20, "5,,"), (5, "1,1,"), (20, "1,,")))
    assert spread.dimensions["tone"].notes == ()


def test_what_cannot_be_read_is_not_passed_over_in_silence():
    with pytest.warns(
        UserWarning, match="not a number from 1 to 5 on 9 rows, starting with `True`"
    ):
        calibrant.estimate(table((9, "True,5,"), (2, ",5,")))
    with pytest.warns(UserWarning, match="`weights` is not used"):
        calibrant.estimate(table((9, "5,5,3"), header=f"{HEADER}s"))
