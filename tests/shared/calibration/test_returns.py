"""Sheets that were changed, or whose suite was, while they were out."""

import csv

import pytest

from calibrant.shared.calibration.labels import read_labels
from calibrant.shared.calibration.returns import take_back
from calibrant.shared.calibration.samples import sample_of
from calibrant.shared.errors import BadInput
from tests.support.judging import make_judge
from tests.support.sheets import Desk, answer, fill

BARE = pytest.mark.parametrize("dropped", [(), ("rubric.safety",)], ids=["whole", "no rubric"])


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def rows(desk, tmp_path):
    run = [answer(n, n % 2, n % 2, f"número {n}") for n in range(30)]
    return fill(desk.export(run, 12), tmp_path / "sheet.csv")


def take(desk, rows, dropped=(), judge=None, **options):
    path, judge = desk.suite.folder / "back.csv", judge or desk.judge
    with path.open("w", newline="", encoding="utf-8") as file:
        sheet = csv.DictWriter(
            file, [c for c in rows[0] if c not in dropped], extrasaction="ignore"
        )
        sheet.writeheader()
        sheet.writerows(rows)
    return take_back(path, read_labels(path, judge), judge, [], back=[], sent=desk.draws, **options)


@BARE
@pytest.mark.parametrize("kept", [0, 8])
def test_renumbered_rows_are_refused_or_known_to_flatter(desk, rows, dropped, kept):
    rows[kept:] = [row | {"id": n} for n, row in enumerate(rows[kept:])]
    with pytest.raises(BadInput, match=f"{12 - kept} rows of this file went out on a sheet"):
        take(desk, rows, dropped)
    taken = take(desk, rows, dropped, weighted=False).rows[kept:]
    assert sample_of([label for _, label in taken], "safety") == "unweighted_sheet"


@pytest.mark.parametrize("column", ["id", "input", "output"])
@pytest.mark.parametrize("weighted", [True, False])
def test_a_column_sorted_alone_is_refused(desk, rows, column, weighted):
    cells = sorted(row[column] for row in rows)
    rows = [row | {column: cell} for row, cell in zip(rows, cells, strict=True)]
    with pytest.raises(BadInput, match="not what was drawn under that id"):
        take(desk, rows, weighted=weighted)


def test_sorting_respacing_and_rows_of_ones_own_do_no_harm(desk, rows):
    saved = [row | {"output": row["output"].replace(" nú", "\r\n nu\u0301")} for row in rows[::-1]]
    back = take(desk, [*saved, rows[0] | {"id": "mine", "output": "Another."}])
    assert (len(back.rows), len(back.draws[0].reached["safety"]), back.reworded) == (13, 12, [])


@BARE
def test_a_sheet_on_another_scale_is_refused(desk, rows, dropped):
    wider = make_judge("safety", agreement={"scale": [1, 10], "bins": [4]})
    with pytest.raises(BadInput, match="from 1 to 5, and the suite's scale is now 1 to 10"):
        take(desk, rows, dropped, wider)


def test_a_sheet_tells_its_own_scale_where_it_is_not_on_record(desk, rows):
    desk.draws.clear()
    with pytest.raises(BadInput, match="scale is now 1 to 10"):
        take(desk, rows, (), make_judge("safety", agreement={"scale": [1, 10]}), weighted=False)


@BARE
def test_a_reworded_rubric_is_noticed(desk, rows, dropped):
    stricter = make_judge(dimensions={"safety": {"description": "Safe, and gives a number?"}})
    assert take(desk, rows, dropped, stricter).reworded == ["safety"]
    assert take(desk, rows, dropped).reworded == []
