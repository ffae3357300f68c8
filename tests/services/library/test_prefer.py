"""`calibrant.prefer`."""

import pytest

import calibrant
from calibrant.client import BadInput
from tests.support.cli import numbered_cases
from tests.support.judging import blocks
from tests.support.preferring import HELPFUL, always_first, choosing, is_good


def test_results_with_unlike_repeats_are_compared_by_a_suite_that_is_in_no_file(stub):
    stub.script = choosing(is_good)
    cases = numbered_cases(6, criteria=["Is kind."], checks=[{"kind": "contains"}])
    rubric = {"helpful": HELPFUL["helpful"] | {"needs_criteria": True}}
    judge = {"chain": [stub.target()], "dimensions": rubric}
    suite = calibrant.Suite(name="sums", cases=cases, judge=judge)
    old = calibrant.evaluate(suite, {"agent": lambda _: "bad"}, judge=False)
    new = calibrant.evaluate(suite, {"agent": lambda _: "good"}, judge=False, repeats=2)

    found = calibrant.prefer(old, new, "helpful", suite=suite)
    assert (found.pairs, found.win_rate, found.preferred) == (12, 1, "B")
    assert found.interval[0] == pytest.approx(0.609666)  # Wilson's, of 6 cases and not 12 pairs.
    assert dict(blocks(stub.requests[0].prompt))["criterion_1"] == "Is kind."

    stub.script = always_first
    with pytest.warns(UserWarning, match="whichever answer comes first"):
        assert calibrant.prefer(old, new, "helpful", suite=suite).win_rate == 0.5
    with pytest.raises(BadInput, match="no dimension"):
        calibrant.prefer(old, new, "helpfull", suite=suite)
