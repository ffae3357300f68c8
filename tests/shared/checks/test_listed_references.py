import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks.similarity import Similarity
from calibrant.shared.rows import Answer


@pytest.mark.parametrize(
    ("cell", "output"), [('["a long way round", "Paris"]', "Paris"), ("[1, 2]", "[1, 2]")]
)
def test_a_cell_may_list_the_references_as_json_text(cell, output):
    result = Similarity(metric="edit").grade(Case("a", "?", cell), Answer(output=output))
    assert result.score == 1
