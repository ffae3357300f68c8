import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.shared.files.sheets import cell, uncell


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =A1", "\t1", "\r1"])
def test_text_that_a_spreadsheet_would_evaluate_is_quoted(text):
    assert cell(text) == "'" + text


@pytest.mark.parametrize("text", ["plain", "a=b", "'tis", ""])
def test_other_text_is_left_alone(text):
    assert cell(text) == uncell(text) == text


@settings(derandomize=True, database=None)
@given(st.text(st.sampled_from("'=-@ \t\na")))
def test_uncell_undoes_cell(text):
    assert uncell(cell(text)) == text
