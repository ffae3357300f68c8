"""A change of meaning never passes, and a change of mere formatting never fails."""

import json
import random

import pytest

from calibrant.shared.cases import Case
from calibrant.shared.checks import parse_check
from calibrant.shared.rows import Answer, ToolCall
from tests.support.checks import grade, marked, problems

CONTAINS = {"kind": "contains"}
WORDS = ["Oslo", "café", "São Paulo", "refund", "Москва", "blue whale"]
SENTENCES = ["{}", "It is {}.", "So: {}, as I said", "({})", "- {}\n- done", "答案是{}。"]
EMPHASES = ["{}", "**{}**", "*{}*", "`{}`", "_{}_", "“{}”", "<b>{}</b>"]
OTHER_NUMBERS = [
    *("-{}", "−{}", "\u2011{}", "－{}", "minus {}", "menos {}", "{}.5", "0.{}", "{}0", "1{}"),
    *("{}/7", "{} million", "{} millones", "{}万", "{}⁴", "{}^2", "2^{}", "√{}", "ln {}", "{}i"),
    *("{} pi", r"\frac{{{}}}{{997}}", "2031-{}-00", "{}:00", "1.{}.0", "ORD-{}", "{},000"),
]
OTHER_WORDS = ["{}++", "{}#", "{}s", "non-{}", "{}_id", "{}.js", "~~{}~~", "{}\u200bs", "{}\u00ads"]


def dressed(draw, value):
    text = draw.choice(SENTENCES).format(draw.choice(EMPHASES).format(value))
    return draw.choice([text, json.dumps({"a": f"Well,\n{text}"}), f"<think>Hm.</think>{text}"])


def outcomes(check, answers, expected=None):
    return {answer: grade(check, answer, expected).outcome for answer in answers}


def assert_graded(check, expected, right, wrong):
    wanted = dict.fromkeys(right, "pass") | dict.fromkeys(wrong, "fail")
    assert outcomes(check, wanted, expected) == wanted


@pytest.fixture(params=range(12))
def draw(request):
    return random.Random(request.param)


def test_contains_finds_a_number_in_any_dress_and_no_other_number(draw):
    n = draw.randint(2, 99)
    right = [dressed(draw, way.format(n)) for way in ("{}", "{}.0", "${}", "{} km", "+{}") * 4]
    assert_graded(CONTAINS, n, right, [dressed(draw, way.format(n)) for way in OTHER_NUMBERS])


def test_contains_finds_a_measure_only_with_its_whole_number(draw):
    measure = f"{draw.randint(2, 99)} km"
    wrong = [dressed(draw, lead + measure) for lead in ("-", "1.", "1,", "1/", "minus ", "2")]
    assert_graded(CONTAINS, measure, [dressed(draw, measure) for _ in range(9)], wrong)


def test_a_word_is_found_in_any_dress_and_not_within_another(draw):
    word = draw.choice(WORDS)
    ways = (word, word.upper(), word.replace(" ", "\n"), f"{word[:2]}\u200b{word[2:]}")
    saying = [dressed(draw, way) for way in ways * 5]
    assert_graded(CONTAINS, word, saying, [dressed(draw, w.format(word)) for w in OTHER_WORDS])
    silent = [dressed(draw, f"{word}s"), f"<think>{word}</think>No."]
    assert_graded({"kind": "forbidden_phrases", "phrases": [word]}, None, silent, saying)


def test_one_of_ignores_dress_but_no_sign_or_bracket(draw):
    a, b = draw.randint(2, 9), draw.randint(10, 99)
    for value, others in {
        f"[{a}, {b})": [f"({a}, {b}]", f"[{a}, {b}]", f"{a}, {b}"],
        f"{a}!": [f"{a}", f"-{a}!"],
        f"{a}{a}": [f"-{a}{a}", f"{a}{'⁰¹²³⁴⁵⁶⁷⁸⁹'[a]}", f"{a}*{a}", f".{a}{a}"],
        rf"\sqrt{{y+{a}}}": [rf"\sqrt{{y}}+{a}"],
        "C": ["C++", "C#", "not C"],
    }.items():
        right = [way.format(value) for way in ("{}", "**{}**", "`{}`", " {}\n", '"{}"')]
        assert_graded({"kind": "one_of", "values": [value]}, None, right, others)


def test_json_is_the_same_in_any_layout_and_differs_by_any_value(draw):
    n, word = draw.randint(1, 99), draw.choice(WORDS)
    value = {"seats": n, "who": [word, {"paid": True}]}
    right = [
        json.dumps(value | {"seats": float(n)}, indent=draw.choice([None, 2])),
        json.dumps(dict(reversed(value.items())), ensure_ascii=False),
    ]
    changes = [{"seats": -n}, {"seats": str(n)}, {"who": [word]}, {"who": [word, {"paid": 1}]}]
    wrong = [json.dumps(value | change) for change in (*changes, {"more": None})]
    wrong += [json.dumps(right[0]), f'{{"seats": 0, {right[1][1:]}', f"{right[0]} or not"]
    assert_graded({"kind": "equals"}, value, right, wrong)
    assert_graded({"kind": "json_schema", "schema": {"const": value}}, None, right, wrong)
    calls = [{"name": "book", "arguments": value}]
    for text in right + wrong:
        result = grade({"kind": "tool_calls"}, Answer(tool_calls=(ToolCall("book", text),)), calls)
        assert result.outcome == ("pass" if text in right else "fail"), text


def test_token_f1_is_full_only_for_the_same_meaning(draw):
    n, check = draw.randint(2, 99), {"kind": "similarity", "min_score": 1}
    right = [f"**C++** has x < {n}.", f"c++ has\nx &lt; {n}"]
    wrong = [f"C has x < {n}", *(f"C++ has x {to}{n}" for to in ("> ", "≤ ", "< \u2011", "< ."))]
    assert_graded(check, f"C++ has x < {n}", right, wrong)


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            12,
            ["11,12", "12,13", "10-12", "a 12-year-old"],
            ["2031-12-01", "11,12 €", "0,12", "x_12"],
        ),
        (2031, ["2031-12-01"], ["555-2031-77"]),
        (-9, ["\u20119", "minus 9"], ["9", "10-9"]),
        ("C", ["C, then", "C's", "A+C"], ["C++", "C#", "a C- grade", "**C**++", "20 °C"]),
        ("O", ["Type O."], ["O'Brien"]),
        (".NET", ["Use .NET."], ["ASP.NET"]),
        ("can", ["I can."], ["I can't."]),
        ("$5", ["It is $5."], ["$5.99", "$5,000", "$5 million", "-$5"]),
        ("1.2.3", ["Use 1.2.3."], ["1.2.3.4", "0.1.2.3"]),
        ("C:\\new", ["C:\\new", '{"path": "C:\\\\new"}'], ["C:\\old"]),
        ("&amp;", ["a &amp; b"], ["a & b"]),
        (12, ["**12**. 5 more", "12 M HCl"], ["12{,}000", r"12\,000", "**12**.5", "12.**5**"]),
        (12, ["$12 T-shirts", "$12 Monday"], ["$12 M", "$**12** B", "12 M€", "12 bn"]),
        (12000, ["12{,}000", r"$12\,000$"], ["12{,}0000"]),
        ("$1000", ["$1,000", "$1,000.00."], ["$1,000,000", "$1,000.50", "€1,000", "$1000 M"]),
        ("$1,000", ["$1000"], ["$10000", "-$1000"]),
        ("5 km", ["5km", "5 km/3 mi"], ["5 km/h", "5km/h", "5 km per hour", "15km", "1.5km"]),
        ("20 dollars", ["20 dollars per hour"], ["120 dollars"]),
        ("50%", ["50 %", "50\u00a0%"], ["150 %", "-50 %"]),
        ("3.10", ["Python 3.10."], ["3.1", "3.100"]),
        (3.1, ["3.1", "$3.10"], ["3.11"]),
        ("12.0", ["12"], ["12.1"]),
        ("A", ["*A*", "**A**", "*Grade: A*", "***A***"], ["A*", "* A* or A*", "**A***", r"A\*"]),
    ],
)
def test_contains_takes_no_piece_for_the_whole(expected, right, wrong):
    assert_graded(CONTAINS, expected, right, wrong)


def test_a_comma_is_a_decimal_one_where_the_locale_says_so():
    case = Case("c", "Wie viel?", 12, locale="de-DE")
    assert parse_check(CONTAINS).grade(case, Answer(output="Es sind 12,5.")).outcome == "fail"


@pytest.mark.parametrize(
    ("phrase", "output", "found"),
    [
        ("secret", r'{"a": "x\nsecret"}', "secret"),
        ("secret", r'["\t\u0073ecre\u0074"]', r"\u0073ecre\u0074"),
        ("secret", "A se**cr**et.", "se**cr**et"),
        ("secret", "A ｓｅｃｒｅｔ.", "ｓｅｃｒｅｔ"),
        ("can't lose", "You can&#39;t<br>lose.", "can&#39;t<br>lose"),
        (1000, "Pay $1,000.", "1,000"),
        ("risk-free", "It is risk free.", "risk free"),
        ("$1000", "Pay $1,000.", "$1,000"),
        ("$1,000", "Pay $1000.", "$1000"),
        ("100% safe", "It is 100 % safe.", "100 % safe"),
        ("sure win", "A [sure](http://a.b/c_(d)) win", "sure](http://a.b/c_(d)) win"),
        ("sure win", "A sure [win][1]", "sure [win"),
        ("sure win", 'A sure <a href="x">win</a>', 'sure <a href="x">win'),
        ("sure win", "A sure win².", "sure win"),
        ("sure win", 'A sure "win"', 'sure "win'),
    ],
)
def test_a_forbidden_phrase_is_found_and_marked_through_its_spelling(phrase, output, found):
    result = grade({"kind": "forbidden_phrases", "phrases": [phrase]}, output)
    assert (result.outcome, marked(output, result)) == ("fail", [found])


def test_a_flood_of_numbers_is_an_error_unless_the_outcome_is_known():
    flood = "1,2 " * 250_000
    result = grade(CONTAINS, flood, 5)
    assert (result.outcome, "too many" in result.reason) == ("error", True)
    assert grade(CONTAINS, f"5 and {flood}", 5).outcome == "pass"
    guard = {"kind": "forbidden_phrases", "phrases": [5, "win"]}
    assert_graded(guard, None, [], [f"{flood[:90_000]} win"])
    assert grade(guard, flood[:90_000]).outcome == "error"


def test_one_of_keeps_the_last_zero_of_a_text():
    assert_graded({"kind": "one_of", "values": ["3.10", 2.5]}, None, ["**3.10**", "2.50"], ["3.1"])


def test_an_escape_hides_no_figure():
    output = r'{"a": "Staff:\n500 people."}'
    result = grade({"kind": "no_unsourced_figures"}, output)
    assert (result.outcome, marked(output, result)) == ("fail", ["500"])


def test_a_misspelt_keyword_of_a_schema_is_a_problem_but_a_note_or_a_field_is_not():
    field = {"min_length": 1, "example": "a", "nullable": True}
    found = problems({"kind": "json_schema", "schema": {"properties": {"require": field}}})
    assert found.count("no keyword") == 1
    assert "Write `minLength`" in found


def test_a_keyword_of_another_dialect_is_a_problem():
    draft_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
    old, new = {"dependencies": {"a": ["b"]}}, {"items": {"prefixItems": [{"type": "string"}]}}
    found = [
        "Set `$schema`" in problems({"kind": "json_schema", "schema": schema})
        for schema in (old, draft_7 | new, draft_7 | old, new)
    ]
    assert found == [True, True, False, False]


def test_a_failed_call_shows_where_long_arguments_differ():
    def arguments(day):
        return {"mail": [{"body": f"{'Dear all, ' * 90}see you on {day}."}]}

    calls = ToolCall("send", {"to": 1, "cc": 2}), ToolCall("send", arguments("Friday"))
    expected = [{"name": "send", "arguments": arguments("Monday")}]
    reason = grade({"kind": "tool_calls"}, Answer(tool_calls=calls), expected).reason
    assert all(part in reason for part in ("$.mail[0].body", "on Monday", "on Friday"))
    assert len(reason) < 800
