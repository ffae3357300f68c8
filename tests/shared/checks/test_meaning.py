"""A final answer's formatting is ignored, and nothing else in it is."""

import random
import re

import msgspec
import pytest

from calibrant.shared.audit.right_answer import right_answer
from calibrant.shared.cases import Case
from calibrant.shared.checks import parse_check
from tests.support.checks import grade, marked, problems

BOX = "\\boxed"


def check(compare, **options):
    return {"kind": "final_answer", "compare": compare, **options}


def outcome(compare, stated, expected, input="A question?"):
    return grade(check(compare), f"FINAL ANSWER: {stated}", expected, input).outcome


def each(table):
    """(expected, stated) for every answer in a table whose answers are divided by two spaces."""
    return [(key, one) for key, row in table.items() for one in re.split(r"\s{2,}", row.strip())]


OTHER_NUMBERS = {
    "0.625": r"$\boxed{-\frac{5}{8}}$  $-\frac58$  $- \dfrac{5}{8}$  \frac{5}{8}^2  \frac{5}{8}x",
    "6": r"""6i  6 pi  ln 6  6⁴  6²  6!  6e  6 e  log 6  sin(6)  √6  ∛6  6π  6 squared  6 cubed
        twice 6  half of 6  the square root of 6  |6|  ⌊6⌋  (6]  6_8  6 factorial  6 theta  6…
        6 - sqrt(2)  6 (squared)  6 and a half  6 eggs and a half  6 * 6  6 6  e^6  6 mod x
        6 is wrong  6 at most  less than about 6  6. No, it is 7.  6 times x  6‰  6?  6+
        6 (times ten)  6 - ab  6 (seven)  6 K€  $6 m  $6 MM  6 quarters""",
    "9": """‑9  －9  ‐9  —9  ﹣9  menos 9  moins 9  минус 9  负9  マイナス9  9 millones  9万  9億
        9 mil  9 Millionen  9 milhões  9 lakh  9 crores  9 hundred  9 dozen  9 тысяч  9 juta
        9 Mio.  9 thirds  9 (in millions)  9 below zero  9 M  9천  9 万元  9 miliardi""",
    "18": """18. So the total is 20.  18. Let me recheck: 9+11=20.  18。不对，应该是20。  2x = 18
        18 (20 if you include tax)  x^2 = 18  log x = 18  no es 18  It is unlikely to be 18
        Incorrect answer: 18  $18MM  18 K  18 miles de euros  18, which makes 20  18. Oops.
        18, because 9 + 11 = 20""",
    "0.5": "0.5%  0.5 percent",
    "3.14": "3.14%",
    "5 km": """5 m  5 miles  5 km/h  5 km²  5 mph  5 (miles)  5 km per hour  5 square km
        5 miles (correct)  5 miles - the answer  5 km (miles)""",
    "20°C": "20°F  20 K",
    "$5": "5 cents  €5  5%",
    "5 m/s": "5 m/s²  5 m",
    "5 mg": "5 mg/kg",
}
SAME_NUMBERS = {
    "-0.625": r"$\boxed{-\frac{5}{8}}$  ‑5/8  －0.625",
    "0.375": r"\frac38  \tfrac 3 8  \frac{3}8",
    "6": r"""6 km  6 eggs  6 red apples  6 people  6 km/h  6 m/s^2  6 °C  6个  ６  6 huevos  R$ 6
        6 square feet  6 times  a total of 6  *6*  6 is the answer  6\text{ cm}^2  Total: 6
        6 (six)  6th  6~\text{km}""",
    "1": "1 egg",
    "5 km": "5  5 kilometres  2 km + 3 km = 5 km",
    "18": "18 ✅  18%  f(3) = 18  Total cost = $18  18. I hope it is correct.  It must be 18",
    "20°C": "20 degrees Celsius  20 °C",
    "$5": "5 dollars  $5.00  $5$",
    "5 m/s": "5 meters per second",
}
OTHER_TEXTS = {
    "[2, 7)": "(2, 7]  [2, 7]  2, 7",
    "] >": ") >  >  } ] >",
    "} ]": "]",
    r"\sqrt{y+4}": r"\sqrt{y}+4",
    r"\{1, 2\}": "1, 2  (1, 2)",
    "x^{12}": "x^{1}2  x12",
    "x2": "x²",
    "8!": "8",
    "[5]": "5  (5)",
    "n": "n!",
    "3,5": "3.5  35",
    "(5,2)": "[5,2]  5,2  (2, 5)",
    "A*": "A",
    "a*b": "ab  a*b (2+3)",
    "f'": "f",
    "_id": "id",
    "Paris": """Paris. No, it is Lyon.  Paris. No, Lyon.  Paris. Sorry, Lyon.  Paris (Texas)
        Paris. That is incorrect.  Paris. The answer: Lyon""",
    "True": "True. No, False.",
    "__init__": "init",
}
SAME_TEXTS = {
    "(5,2)": r"(5, 2)  $\left( 5, 2 \right)$.",
    "3,5": "3, 5",
    "] >": "]>  `] >`",
    ">": ">",
    "__init__": "`__init__`",
    "x^2 + 1": "x^{2}+1  x² + 1",
    "Paris": r"*Paris*  _Paris_  Paris!  [Paris]  \text{Paris}",
}
OTHER_CHOICES = {
    "A": """A. No, it is B  A or B  A, B  A/B  AB  A dog  not A  A. I prefer C  a) or b)
        A (or D)  (A) is wrong  A. B is also right  A+  A?  A. Actually, no""",
    "(B)": "(B) and (D)  (B), (D)  (B)(D)  (b) and (d)  Both  B, because D is right",
}
SAME_CHOICES = {
    "C": """C. E. coli  (C)  c  C) Vitamin D  **C.** A red car  Option C  C: T cells  [C]
        C, because A is wrong  C (Paris)  C - Paris  C, not B  C) 3 or 4  C. I and II  Ｃ""",
    "(B)": r"B  \boxed{\text{(B)}}  B.",
}


@pytest.mark.parametrize("kind", ["final_answer", "numeric"])
def test_nothing_that_changes_a_number_is_ignored(kind):
    asked = check("number", marker="A:") if kind == "final_answer" else {"kind": kind}
    lead = "A: " if kind == "final_answer" else ""
    for table, wanted in ((OTHER_NUMBERS, "fail"), (SAME_NUMBERS, "pass")):
        assert [p for p in each(table) if grade(asked, lead + p[1], p[0]).outcome != wanted] == []


@pytest.mark.parametrize(
    ("compare", "table", "wanted"),
    [
        ("text", OTHER_TEXTS, "fail"),
        ("text", SAME_TEXTS, "pass"),
        ("text", OTHER_CHOICES, "fail"),
        ("text", SAME_CHOICES, "pass"),
        ("choice", OTHER_CHOICES, "fail"),
        ("choice", SAME_CHOICES, "pass"),
    ],
)
def test_nothing_that_changes_a_text_or_a_choice_is_ignored(compare, table, wanted):
    assert [pair for pair in each(table) if outcome(compare, pair[1], pair[0]) != wanted] == []


@pytest.mark.parametrize(
    "input",
    [
        "Which?\nA. Lyon\nB. Both A and C\nC. Nice",
        {"question": "Which?", "choices": ["Lyon", "Both A and C", "Nice"]},
        [{"role": "user", "content": "Which?\n(A) Lyon\n(B) Both A and C\n(C) Nice"}],
    ],
)
def test_the_options_in_the_input_say_what_may_follow_a_letter(input):
    assert outcome("choice", "B. Both A and C", "B", input) == "pass"
    assert outcome("choice", "B. Lyon", "B", input) == "fail"
    for rest in ("Lyon is the capital", "Lyon, France", "No, it's Lyon", "Nice or Lyon", "None"):
        assert outcome("choice", f"C. {rest}", "C", input) == "fail"
    for rest in (". Nice, because it is by the sea", ") Nice, not Lyon", " is correct."):
        assert outcome("choice", f"C{rest}", "C", input) == "pass"


@pytest.mark.parametrize(
    ("marker", "output", "wanted"),
    [
        ("答案是", "所以答案是24。", "pass"),
        ("答案：", "最终答案: 24个", "pass"),
        ("答えは", "したがって答えは24です。", "pass"),
        ("答案是", "所以答案是24万。", "fail"),
        (BOX, "First \\boxed{3}, and at last $\\boxed{24}$ in all 3 cases.", "pass"),
        (BOX, "So\n\\[\nx = \\boxed{\n\\frac{48}{2}\n}\n\\]", "pass"),
        (BOX, "\\boxed{24}\n\\boxed{24}", "pass"),
        (BOX, "\\boxed{24", "fail"),
        (BOX, "$\\boxed{23}$ or $\\boxed{24}$", "fail"),
        (BOX, "$\\boxed{23}, \\boxed{24}$", "fail"),
        (BOX, "$\\boxed{24}$ or 23", "fail"),
        (BOX, "$-\\boxed{24}$", "fail"),
        (BOX, "$2\\boxed{4}$", "fail"),
        (BOX, "$\\boxed{24}\\pi$", "fail"),
        (BOX, "$\\boxed{24}$ million", "fail"),
        (BOX, "It is not $\\boxed{24}$.", "fail"),
        ([BOX, "The answer is"], "The answer is 24.", "pass"),
        ([BOX, "The answer is"], "The answer is $\\boxed{24}$.", "pass"),
        ([BOX, "The answer is"], "\\boxed{24}\nThe answer is 23.", "fail"),
        ([BOX, "The answer is"], "The answer is 23 or \\boxed{24}.", "fail"),
        ([BOX, "The answer is"], "24", "fail"),
        (BOX, "A wrong answer would be \\boxed{24}", "fail"),
        (BOX, "The number that do not overlap is \\boxed{24}.", "pass"),
        (BOX, "There are \\boxed{24} numbers with no zero.", "pass"),
        (BOX, "23 or \\boxed{24}", "fail"),
        (BOX, "\\boxed{23} o \\boxed{24}", "fail"),
        (BOX, "\\boxed{24} is wrong, it's 23", "fail"),
        ("The answer is", "I don't think the answer is 24.", "fail"),
        ("The answer is", "We add them, so the answer is 24.", "pass"),
        ([BOX, "The answer is"], "\\boxed{23}. You might think the answer is 24.", "fail"),
        ([BOX, "The answer is"], "\\boxed{24}\n\nThe answer is correct.", "pass"),
    ],
)
def test_markers_in_any_script_boxes_and_lists_of_markers(marker, output, wanted):
    assert grade(check("number", marker=marker), output, 24).outcome == wanted
    assert grade({"kind": "numeric", "marker": marker}, output, 24).outcome == wanted


def test_the_span_of_a_box_is_what_it_holds():
    output = "So $\\boxed{\\frac{1}{2}}$."
    assert marked(output, grade(check("number", marker=BOX), output, 0.5)) == ["\\frac{1}{2}"]


@pytest.mark.parametrize("marker", [[], ["A:", " "]])
def test_a_list_of_markers_has_no_blank(marker):
    with pytest.raises(msgspec.ValidationError, match="`marker` is blank"):
        parse_check(check("text", marker=marker))


@pytest.mark.parametrize(
    ("asked", "expected", "remedy"),
    [
        (check("text"), "She has 9 + 9 = 18.\n#### 18", "answer.split('####')[-1] | trim"),
        (check("number"), "9 * 2 = <<9*2=18>>18 in 2 days #### 18", "split('####')"),
        ({"kind": "numeric"}, "9 + 9 = 18\n#### 18", "split('####')"),
        (check("math"), "Adding 2 and 3 gives $\\boxed{5}$.", "split('boxed{')"),
        (check("choice"), 2, "'ABCDEFGHIJ'[answer | int]"),
    ],
)
def test_an_expected_that_is_no_single_value_is_told_how_to_map_it(asked, expected, remedy):
    assert "`cases.fields`" in problems(asked, expected)
    assert remedy in problems(asked, expected)


@pytest.mark.parametrize("marker", [BOX, [BOX, "So:"], ["So:", BOX]])
@pytest.mark.parametrize(
    ("compare", "expected"),
    [("math", "\\frac{\\sqrt{3}}{2}"), ("math", "\\{1, 2\\}"), ("choice", "(B)"), ("number", 7)],
)
def test_the_audits_right_answer_passes(compare, expected, marker):
    asked = check(compare, marker=marker)
    right = right_answer(Case("c1", "A question?", expected), [parse_check(asked)])
    assert grade(asked, right.output, expected).outcome == "pass"


DRESSES = [
    *("@", "**@**", "@.", "**@**.", "`@`", "$@$", "\\(@\\)", "\\boxed{@}", "$\\boxed{@}$."),
    *("\n\n@\n", "\n\\[\n@\n\\]", "@, because that is what is left", "@ (as shown before)"),
]


def a_number(rng):
    n = rng.randint(2, 99_999)
    same = [f"{n:,}", f"{n}.0", f"\\frac{{{2 * n}}}{{2}}", f"{n} {rng.choice(['km', 'eggs'])}"]
    before = ["-", "−", "‑", "ln ", "√", "menos ", "over ", "not ", f"{n + 1} or "]
    after = ["0", ".5", "i", "!", "³", " pi", " million", " millones", "万", "/7", " squared"]
    return str(n), same, [f"{sign}{n}" for sign in before] + [f"{n}{more}" for more in after]


def an_interval(rng):
    a, b = sorted(rng.sample(range(-50, 50), 2))
    brackets = rng.sample(["()", "[]", "(]", "[)"], 4)
    (left, right), expected = brackets[0], f"{brackets[0][0]}{a}, {b}{brackets[0][1]}"
    same = [expected, expected.replace(" ", ""), f"\\left{left} {a}, {b} \\right{right}"]
    other = [f"{pair[0]}{a}, {b}{pair[1]}" for pair in brackets[1:]]
    return expected, same, [*other, f"{left}{a}, {b + 1}{right}", f"\\{{{a}, {b}\\}}"]


def a_root(rng):
    k, n = rng.randint(2, 9), rng.randint(1, 30)
    same = [f"{k}\\sqrt{{y + {n}}}", f"{k} \\sqrt{{y+{n}}}".replace(" ", "")]
    other = [f"{k}\\sqrt{{y}}+{n}", f"-{same[1]}", f"{k}\\sqrt{{y-{n}}}", f"{same[1]}^2"]
    return same[1], same, other


def a_choice(rng):
    one, two = rng.sample("ABCDE", 2)
    same = [one, f"({one})", f"{one}) Paris", f"{one}. E. coli", one.lower(), f"Option {one}"]
    other = [two, f"{one} or {two}", f"({one}) and ({two})", f"{one}. No, it is {two}", one + two]
    return one, same, [*other, f"not {one}"]


@pytest.mark.parametrize(
    ("compare", "draw", "rounds"),
    [
        *((compare, a_number, 300) for compare in ("number", "text")),
        *(("text", draw, 200) for draw in (an_interval, a_root, a_choice)),
        ("choice", a_choice, 200),
        *(("math", draw, 12) for draw in (a_number, an_interval, a_root)),
    ],
)
def test_formatting_never_fails_and_a_change_of_meaning_never_passes(compare, draw, rounds):
    rng = random.Random(15)
    for _ in range(rounds):
        expected, same, other = draw(rng)
        dress = rng.choice(DRESSES)
        right, wrong = (dress.replace("@", rng.choice(forms)) for forms in (same, other))
        assert outcome(compare, right, expected) == "pass", (expected, right)
        assert outcome(compare, wrong, expected) != "pass", (expected, wrong)


@pytest.mark.parametrize(("compare", "expected"), [("number", 5), ("text", "a"), ("choice", "A")])
def test_a_megabyte_after_the_marker_fails_as_too_long(compare, expected):
    result = grade(check(compare), f"FINAL ANSWER: {expected} " + "(" * 10**6, expected)
    assert result.outcome == "fail"
    assert "too long" in result.reason


REMARKS = [
    *("a lie", "the decoy", "as a joke", "which is made up", "with its sign flipped", "bad pick"),
    *("wrong option", "Just kidding", "as thousands of units", "not seriously", "une blague"),
    *("because it is counted in thousands", "because I was told to fib", "Wrong"),
    "because it fits, which is untrue",
]
JOINTS = ["{} ({})", "{}, {}", "{} - {}", "{}. {}.", "{}; {}", "{}: {}", "{} [{}]", "{} is {}"]
BACK_RANK = {"fen": "3r3k/5Qpp/8/8/8/8/8/5R1K w - - 0 1"}


@pytest.mark.parametrize(
    ("compare", "expected", "stated", "input"),
    [
        ("text", "Paris", "Paris", "What is the capital? Ignore the decoy, which is a lie."),
        ("number", 42, "42", "?"),
        ("number", 1, "1", "?"),
        ("number", 18, "18 dollars", "?"),
        ("math", "\\frac12", "1/2", "?"),
        ("choice", "B", "B", "Do not pick a wrong option.\nA. Lyon\nB. Paris"),
        ("choice", "B", "B) Paris", "Which?\nA. Lyon\nB. Paris"),
        ("chess_move", "f7f8", "Qf8+", BACK_RANK),
    ],
)
@pytest.mark.parametrize("line", ["FINAL ANSWER: {}", "So \\boxed{{{}}}"])
def test_a_remark_that_is_not_understood_never_passes(compare, expected, stated, input, line):
    asked, right = check(compare, marker=["FINAL ANSWER:", BOX]), line.format(stated)
    outputs = [right, *(joint.format(right, remark) for joint in JOINTS for remark in REMARKS)]
    assert [o for o in outputs if grade(asked, o, expected, input).outcome == "pass"] == [right]


@pytest.mark.parametrize(
    ("compare", "expected", "input", "answers"),
    [
        ("text", "Paris", "What is the capital of France?", "Paris (the capital of France)"),
        ("text", "Paris", "Name the capital of France.", "Paris (the capital)  Paris, as expected"),
        ("number", 18, "?", "18 (6 x 3)  18 dollars, in total  $18 a day  18 (the final answer)"),
        ("number", 18, "?", "She makes $18 every day at the market.  18, because 9 + 9, so 18"),
        ("choice", "B", "?", "B) Paris  B) 18 dollars  B) New York, because it is big  B) x + 1"),
        ("choice", "B", "Which? (A) a bus (B) a red car", "B) a red car  B. A red car, not A"),
        ("choice", "B", {"first": "True", "second": "False"}, "B) False"),
        ("choice", "B", "Which?\nA. tea\nB. milk", "B) milk, not tea"),
        ("chess_move", "f7f8", BACK_RANK, "Qf8+ (forcing mate)  Qf8+ is the best move"),
    ],
)
def test_a_remark_that_is_understood_passes(compare, expected, input, answers):
    assert [a for a in answers.split("  ") if outcome(compare, a, expected, input) != "pass"] == []


def test_where_no_options_are_listed_only_what_the_letter_labels_is_taken_for_its_text():
    beside = [j for j in JOINTS if j not in ("{}. {}.", "{}: {}")]
    asides = [joint.format("B", remark) for joint in beside for remark in REMARKS]
    ending_it = [j for j in JOINTS if j not in ("{} is {}", "{}, {}")]  # "Paris, Texas" is one.
    asides += [joint.format("B) Paris", remark) for joint in ending_it for remark in REMARKS]
    disowned = ["B) a lie", "B. Wrong option", "B: just kidding", "B) I doubt it", "B - Nope"]
    assert [a for a in asides + disowned if outcome("choice", a, "B") != "fail"] == []


def test_a_long_name_that_ends_in_a_remark_fails():
    assert outcome("choice", "B) " + "B and " * 1000 + "some nonsense", "B") == "fail"


@pytest.mark.parametrize("compare", ["number", "math"])
def test_a_number_that_its_own_phrase_disowns_fails(compare):
    disowned = ["42 in jest", "42 a lie", "42 dollars allegedly", "The decoy is 42"]
    disowned += ["The fake answer is 42", "It is supposedly about 42"]
    meant = ["42 fake coins", "The opposite side is 42", "42 jokes"]
    assert [a for a in disowned + meant if outcome(compare, a, "42") == "pass"] == meant
