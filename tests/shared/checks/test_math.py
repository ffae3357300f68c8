import re
import subprocess
import sys

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks import parse_check
from calibrant.shared.pipeline.graders import Graders
from calibrant.shared.rows import Answer
from tests.support.checks import grade, problems

MATH = {"kind": "final_answer", "compare": "math", "marker": ["\\boxed", "The answer is"]}
MATRIX = r"\begin{pmatrix} 1 & 2 \\ 3 & \frac{1}{2} \end{pmatrix}"

SAME = {
    r"\frac{1}{2}": r"0.5  1/2  \dfrac24  x = \frac{1}{2}  50\%  2^{-1}  the chance is 1/2.",
    "2": r"\sqrt{4}  1 + 1 = 2  2 apples  x = 1 + 1 = 2  \log_2 4",
    r"2\sqrt{2}": r"\sqrt8  2√2  2*sqrt(2)  2\sqrt{2} \text{ cm}  2^{3/2}",
    r"\frac{5}{2}": r"2\frac{1}{2}  2 1/2",
    r"10,\!000": "10000  10,000  10^4",
    r"90^\circ": "90  90 degrees",
    r"3\pi": r"3π  \pi \cdot 3  3 pi",
    "x^2 + 2x + 1": "(x+1)^2  1 + 2x + x²",
    "6": "2(3)  (2)(3)",
    "4x": "when 8x is halved the result is 4x  the sum is:\n$4x$",
    "1500": "1.5e3",
    "6 + 9i": "9i + 6",
    r"x \in [-2, 7]": r"[-2,7]",
    "[2, 7)": r"2 \le x < 7",
    r"(-\infty, 1) \cup (2, \infty)": "(2, ∞) ∪ (-∞, 1)",
    r"\left( 3, \frac{\pi}{2} \right)": r"(3, \pi/2)",
    "(1, 200)": "(1,200)",
    r"\{1, 2\}": r"\{2, 1\}  1, 2",
    "-1, 3": r"3 and -1  x = 3 or x = -1  1 \pm 2",
    "y = 2x + 3": "y = 3 + 2x  2x - y + 3 = 0",
    "x > 2": "2 < x",
    MATRIX: r"\begin{bmatrix}1&2\\3&0.5\end{bmatrix}",
    r"\text{east}": "East",
    r"\text{(C)}": "C",
    "52_8": "52_{8}",
}
OTHER = {
    r"\frac{1}{3}": r"0.333333  -\frac13  \frac13 or \frac12  not 1/3  \frac{1}{3} million",
    "10": r"2x = 10  10_2  10i  10m  10 )  10 \approx 11  \{10\}  10!  x > 10  5 2  10, 10  10 (2)",
    "0": r"not 0  0 xy  10^{-30}  \frac{0}{0}",
    "5": "2(3)  x is 3 and y is 5  5. Actually it is 6.",
    "64": "2^3^2",
    "1.2": "1,2",
    "2^{-100}": "2^{-101}",
    "0.0000001": r"\frac{2}{10^7}",
    "x + 1": "X + 1  y + 1",
    r"\sqrt{y+4}": r"\sqrt{y}+4",
    "[2, 7)": r"(2, 7]  2 < x \le 7",
    "(1, 2)": r"(2, 1)  \{1, 2\}  [1, 2]  (1, 2, 3)",
    "(3, 2, 1)": "(1, 2, 3)  1, 2, 3",
    "1, 2": "1  1, 2, 3  x = 2, y = 1",
    "y = 2x + 3": "y = 2x - 3  x = 2y + 3",
    "x > 2": r"x \ge 2  x < 2",
    MATRIX: r"\begin{pmatrix}1&3\\2&0.5\end{pmatrix}",
    r"\text{east}": "seat",
    r"5 \text{ cm}": r"5 \text{ km}",
    "52_8": "52_9",
    r"\frac12": r"\frac{1}{2}\%",
    r"30^\circ": r"30 rad  30 \text{ radians}",
}


def graded(stated, expected):
    return grade(MATH, f"The answer is {stated}", expected)


@pytest.mark.parametrize(("table", "wanted"), [(SAME, "pass"), (OTHER, "fail")])
def test_a_formula_passes_only_if_it_says_the_same(table, wanted):
    pairs = [(one, key) for key, row in table.items() for one in re.split(r"\s{2,}", row)]
    assert [pair for pair in pairs if graded(*pair).outcome != wanted] == []


def test_the_questions_own_formula_is_no_answer_to_it():
    asked = ("x^2 + 2x + 1", "Expand $(x + 1)^2$.")
    assert "repeats the question" in grade(MATH, r"\boxed{(x+1)^2}", *asked).reason
    assert grade(MATH, r"\boxed{1 + 2x + x^2}", *asked).outcome == "pass"


def test_several_boxes_are_one_list():
    assert grade(MATH, r"$\boxed{1}$ and $\boxed{2}$", "2, 1").outcome == "pass"


@pytest.mark.parametrize(
    ("stated", "reason"),
    [("9^{9^{9^9}}", "too large"), pytest.param("1+" * 500_000, "2,000 characters", id="1 MB")],
)
def test_an_answer_that_is_too_large_errs_and_so_does_its_opposite(stated, reason):
    for check in (MATH, {"kind": "not", "check": MATH}):
        result = grade(check, f"\\boxed{{{stated}}}", "7")
        assert result.outcome == "error"
        assert reason in result.reason


def test_a_megabyte_of_reasoning_before_the_box_is_no_obstacle():
    assert grade(MATH, "Let me see. " * 90_000 + r"\boxed{\sqrt{49}}", "7").outcome == "pass"


def test_the_time_limit_gives_an_error_and_the_next_answer_is_graded():
    result = graded("(999999^{999999})^{999999}", "7")
    assert result.outcome == "error"
    assert "limit" in result.reason
    assert graded(r"\sqrt{49}", "7").outcome == "pass"


def test_the_worker_runs_no_text_as_code_and_has_a_memory_limit(tmp_path):
    script = """if True:
        import pytest, sympy
        from calibrant.shared.checks.maths import worker
        worker.confine()
        with pytest.raises(ValueError):
            sympy.sympify("open('ran', 'w')")
        worker.compare = lambda *_: bytes(2 * worker.MEMORY_BYTES)
        assert "MB" in worker.reply_to("1", "2").undecided
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("own", [False, True])
async def test_formulas_are_never_compared_on_the_event_loop(monkeypatch, own):
    case = Case("c1", "?", "x", checks=[MATH] if own else [])
    graders = Graders()
    monkeypatch.setattr("calibrant.shared.checks.final_answer.same_formula", None)
    try:
        checks = [] if own else [parse_check(MATH)]
        [results] = await graders.grade(".", checks, [(case, Answer(output=r"\boxed{x}"))])
    finally:
        await graders.close()
    assert results["final_answer"].outcome == "pass"


def test_without_math_verify_the_problem_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    assert "calibrant[math]" in problems(MATH, "7")
