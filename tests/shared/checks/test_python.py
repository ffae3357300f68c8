import math
from decimal import Decimal
from fractions import Fraction

import msgspec
import numpy as np
import pytest

from calibrant.shared.checks import parse_check
from calibrant.shared.checks.python import PythonCheck, raised, result_of
from calibrant.shared.rows import CheckResult

PLAIN = PythonCheck(function="checks.py:f")
HELD = PythonCheck(function="checks.py:f", min_score=0.5)
SCALED = PythonCheck(function="checks.py:f", min_score=3, scale=(1, 5))


@pytest.mark.parametrize(
    ("check", "returned", "outcome", "score", "reason"),
    [
        (PLAIN, True, "pass", None, "returned True"),
        (PLAIN, np.False_, "fail", None, "False"),
        (PLAIN, [False, "curt"], "fail", None, "curt"),
        *((PLAIN, {"pass": True, "score": s}, "pass", None, "True") for s in ("4/5", math.nan)),
        (PLAIN, {"pass": True, "score": None}, "pass", None, "returned True"),
        (PLAIN, {"pass": False, "score": 7, "reason": "curt"}, "fail", 7, "curt"),
        (HELD, 0.5, "pass", 0.5, "scored 0.5, at least 0.5"),
        (HELD, 0.499999, "fail", 0.499999, "scored 0.499999, below 0.5"),
        (HELD, 0, "fail", 0, "below"),
        (HELD, (np.float32(0.75), "close"), "pass", 0.75, "close"),
        (HELD, {"score": Decimal("0.25")}, "fail", 0.25, "below"),
        (HELD, Fraction(3, 4), "pass", 0.75, "at least"),
        (HELD, {"pass": True, "score": 0.1, "reason": "fine"}, "fail", 0.1, "below 0.5: fine"),
        (HELD, {"pass": False, "score": 0.9}, "fail", 0.9, "returned False"),
        (HELD, False, "fail", None, "returned False"),
        (SCALED, 5, "pass", 5, "at least 3"),
    ],
)
def test_what_a_return_value_means(check, returned, outcome, score, reason):
    result = result_of(returned, check)
    assert (result.outcome, result.score) == (outcome, score)
    assert reason in result.reason
    assert msgspec.json.decode(msgspec.json.encode(result), type=CheckResult) == result


@pytest.mark.parametrize(
    ("check", "returned", "reason"),
    [
        *((PLAIN, value, "`min_score`") for value in (1, 0.9, (1.0, "good"), {"score": 1})),
        *((check, value, "not a bool") for check in (PLAIN, HELD) for value in (None, "0.9", {})),
        (HELD, {"pass": 1, "score": 1}, "not a bool"),
        (HELD, {"pass": None, "score": 1}, "not a bool"),
        *((HELD, value, "no score") for value in (True, np.True_, {"pass": True}, {"score": None})),
        *((HELD, value, "not a number") for value in (math.nan, math.inf, 10**400, 1e200)),
        (HELD, Decimal("sNaN"), "not a number"),
        *((HELD, {"pass": True, "score": s}, "not a number") for s in (True, "1", math.nan, [1])),
        (PythonCheck(function="checks.py:f", scale=(0, 1)), True, "no score"),
        (SCALED, 50, "off the scale [1, 5]"),
    ],
)
def test_a_value_in_doubt_is_an_error_without_a_score(check, returned, reason):
    result = result_of(returned, check)
    assert (result.outcome, result.score) == ("error", None)
    assert reason in result.reason


def test_a_reason_can_be_stored_whatever_it_holds():
    assert result_of((True, "\ud800" * 10**5), PLAIN).reason == "?" * 2000


def test_an_exception_is_placed_if_it_has_a_place():
    with pytest.raises(KeyError) as caught:
        raise KeyError("nope")
    assert "raised KeyError('nope') at test_python.py:" in raised(caught.value, PLAIN).reason
    assert raised(ValueError(), PLAIN) == CheckResult("error", "`checks.py:f` raised ValueError()")


@pytest.mark.parametrize(
    "options", [{"min_score": math.nan}, {"scale": [1, 1]}, {"scale": [0, 1], "min_score": 50}]
)
def test_options_that_no_score_could_meet_are_refused(options):
    with pytest.raises(msgspec.ValidationError, match=r"min_score|scale"):
        parse_check({"kind": "python", "function": "checks.py:f", **options})
