import random
import sys

import chess
import pytest

from tests.support.checks import grade, marked, problems

NUMBER = {"kind": "final_answer", "compare": "number"}
TEXT = {"kind": "final_answer"}
MOVE = {"kind": "final_answer", "compare": "chess_move"}
BACK_RANK = {"fen": "3r3k/5Qpp/8/8/8/8/8/5R1K w - - 0 1"}
BUSY = {"fen": "r3k3/1P6/8/8/8/2p5/1P1B4/1N2K2R w K - 0 1"}


@pytest.mark.parametrize(
    "output",
    [
        "FINAL ANSWER: 42",
        "**FINAL ANSWER: 42**",
        "**Final Answer:** 42",
        "**Final answer**: `42`",
        "FINAL ANSWER:42\r\n",
        "FINAL ANSWER：42",
        "FINAL ANSWER:\n\n42",
        "**FINAL ANSWER:**\n- 42",
        "### Final Answer\n42",
        "FINAL ANSWER:\n```text\n42\n```",
        "FINAL ANSWER:\n\\[\n\\boxed{42}\n\\]",
        "\\boxed{\\text{FINAL ANSWER: } 42}",
        "FINAL ANSWER: 41\nNo, I slipped.\nFINAL ANSWER: 42",
        "I end with FINAL ANSWER: <number>.\n\nFINAL ANSWER: 42\n\nAsk me 3 more!",
        "<think>FINAL ANSWER: 7</think>FINAL ANSWER: 42",
        "FINAL ANSWER: 42\n<think>Unless FINAL ANSWER: 7",
    ],
)
def test_the_last_marker_is_found_however_it_is_dressed(output):
    assert grade(NUMBER, output, 42).outcome == "pass"


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("It is 42.", "no “FINAL ANSWER:”"),
        ("SEMIFINAL ANSWER: 42", "no “FINAL ANSWER:”"),
        ("<think>FINAL ANSWER: 42</think>I give up.", "no “FINAL ANSWER:”"),
        ("<think>I could say FINAL ANSWER: 42\nbut first", "is empty"),
        ("42\n**FINAL ANSWER:**", "nothing follows"),
        ("FINAL ANSWER: 42\nFINAL ANSWER: 41", "got “41”"),
        ("FINAL ANSWER: 41 or FINAL ANSWER: 42", "more than one"),
        ("FINAL ANSWER: 42\nor maybe 41", "more than one"),
        ("FINAL ANSWER:\n- 42\n- 41", "more than one"),
    ],
)
def test_a_missing_replaced_or_double_answer_fails(output, reason):
    result = grade(NUMBER, output, 42)
    assert result.outcome == "fail"
    assert reason in result.reason


@pytest.mark.parametrize(
    ("marker", "output"),
    [
        ("A:", "DATA: 3\nA: 42\nwhere a: apples"),
        ("####", "6 * 7\n#### 42"),
        ("The answer is", "So the answer is: **42**."),
        ("<answer>", "<answer>42</answer>"),
        ("\\boxed", "So we get $\\boxed{42}$."),
        ("Resposta:", "RESPOSTA: 42"),
    ],
)
def test_any_marker_can_be_used(marker, output):
    assert grade(NUMBER | {"marker": marker}, output, "42").outcome == "pass"


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("(42).", 42),
        ("1,000", 1000),
        ("1000", "1,000"),
        ("1 000", 1000),
        ("1.234,50 €", 1234.5),
        ("2,5", "2.5"),
        ("$1{,}000.00$", 1000),
        ("\\$18", 18),
        ("-$5", -5),
        ("$-5", -5),
        ("−200", -200),
        ("- 200", -200),
        ("negative 3", -3),
        ("It is minus 3", -3),
        ("x = − 3", -3),
        ("x = negative 3", -3),
        ("10 minus 3 = 7", 7),
        ("+200 centipawns", "200"),
        ("-0", 0),
        (".5", 0.5),
        ("0.1", 0.1),
        ("1e-07", 1e-7),
        ("3 \\times 10^{8} m/s", 3e8),
        ("50%", 50),
        ("50\\%", 0.5),
        ("50", "50%"),
        ("3/4", 0.75),
        ("0.75", "3/4"),
        ("-\\frac{3}{4}", -0.75),
        ("\\dfrac{-3}{4}", -0.75),
        ("2\\frac{1}{2}", 2.5),
        ("1½ cups", 1.5),
        ("1.5 million", 1_500_000),
        ("$70k", 70_000),
        ("$70K", 70_000),
        ("-£2.5m", -2_500_000),
        ("€3b", 3e9),
        ("300K", "300 K"),
        ("$5m$", 5),
        ("12 cm^2", 12),
        ("12 m²", 12),
        ("5km", 5),
        ("90^\\circ", 90),
        ("\\boxed{18 \\text{ dollars}}", 18),
        ("Three.", 3),
        ("x = 7", 7),
        ("x is 7", 7),
        ("18 eggs make $18", 18),
        ("3 + 4 = 7", 7),
        ("She makes **$18** per day.", 18),
        ("about 42", 42),
        ("42 (6 × 7)", 42),
        ("42 (50-8)", 42),
        ("-5 (40-45)", -5),
        ("42, because 6 boxes hold 7 each", 42),
        ("42. So she has 42 eggs.", 42),
        ("42, not 41", 42),
        ("0.5 (1/2)", 0.5),
        ("-200 (because Black is better by 2 pawns)", -200),
    ],
)
def test_a_right_number_passes_as_models_write_it(stated, expected):
    assert grade(NUMBER, f"FINAL ANSWER: {stated}", expected).outcome == "pass"


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("25", 5),
        ("5", -5),
        ("–5", 5),
        ("5.5", 5),
        ("1,5", 15),
        ("5 million", 5),
        ("0.33", "1/3"),
        ("7/14", 7),
        ("1/0", 1),
        ("9007199254740993", 9007199254740992),
        ("5 or 6", 5),
        ("5 or 6", 6),
        ("5 or six", 5),
        ("5, 6", 5),
        ("5; 6", 5),
        ("5 (6)", 5),
        ("42 (40-45)", 42),
        ("$42 ($40 - $45)", 42),
        ("5-6", 5),
        ("5 (or maybe 6)", 5),
        ("5 (or six)", 5),
        ("5 (6 is also possible)", 5),
        ("5. Actually it is 6.", 5),
        ("5 (if ties count) and 6 (if not)", 5),
        ("x = 5 or x = 6", 6),
        ("x = 5, y = 6", 6),
        ("5 or more", 5),
        ("at least 5", 5),
        ("> 5", 5),
        ("not 5", 5),
        ("not x = 5", 5),
        ("±5", 5),
        ("10+John's age", 10),
        ("2x", 2),
        ("x-5", 5),
        ("x - 5", 5),
        ("5 - x", 5),
        ("x/2", 2),
        *((f"5{sign}5", 5) for sign in ("+", " - ", "*", " x ", " / ", "^", ":", " times ")),
        ("5 cm × 5 cm", 5),
        ("$5 plus $5", 5),
        ("50% of 50", 50),
        ("It is negative 3", 3),
        ("x = - 3", 3),
        ("$70K", 70),
        ("300K", 300),
        ("42. That is 6 boxes of 7.", 42),
        ("-200 (Black is better by 2 pawns)", -200),
        ("\nStep 1: 9 + 9 = 18\nStep 2: 18 + 2 = 20", 18),
        ("\nApples: 18\nPears: 2\nTotal: 20", 18),
        ("18\nWait, that's wrong. It is 20.", 18),
        ("\\sqrt{2}", 2),
        ("2\\pi", 2),
        ("2**3", 23),
        ("\\frac{x}{2}", 2),
        ("unknown", 0),
        pytest.param("9" * 5000, 9, id="thousands of digits"),
    ],
)
def test_a_wrong_or_hedged_number_fails(stated, expected):
    assert grade(NUMBER, f"FINAL ANSWER: {stated}", expected).outcome == "fail"


@pytest.mark.parametrize(
    ("stated", "expected", "outcome"),
    [
        ("**paris**.", "Paris", "pass"),
        ("“São Paulo”", "Sa\u0303o Paulo", "pass"),
        ("(B)", "B", "pass"),
        ("B) Paris", "B", "pass"),
        ("B. Paris", "B", "pass"),
        ("\\boxed{\\text{B}}", "B", "pass"),
        ("Paris (the capital)", "Paris", "pass"),
        ("Paris (as shown above)", "Paris", "pass"),
        ("Paris (the wrong city)", "Paris", "fail"),
        ("B) the mitochondria", "B", "pass"),
        ("(B) plants release oxygen", "B", "pass"),
        ("B) just kidding", "B", "fail"),
        ("No, because that is a lie", "no", "fail"),
        ("Yes, because it is prime", "yes", "pass"),
        ("True", True, "pass"),
        ("+200", "200", "pass"),
        ("NYC", ["New York", "NYC"], "pass"),
        ("Paris or Lyon", "Paris", "fail"),
        ("Paris (or Lyon)", "Paris", "fail"),
        ("Paris; Lyon", "Paris", "fail"),
        ("B) or C)", "B", "fail"),
        ("B) Paris, C) Lyon", "B", "fail"),
        ("not Paris", "Paris", "fail"),
        ("Parisian", "Paris", "fail"),
        ("C", "C#", "fail"),
        ("7", "007", "fail"),
        ("3.1", "3.10", "fail"),
    ],
)
def test_text_is_compared_without_its_dress(stated, expected, outcome):
    assert grade(TEXT, f"FINAL ANSWER: {stated}", expected).outcome == outcome


@pytest.mark.parametrize(
    "stated",
    [
        *("f7f8", "F7F8", "f7-f8", "f7 to f8", "Qf8", "qf8", "**Qf8+**", "Qf8#!!", "Qf7-f8+"),
        *("♕f8+", "33. Qf8+", "33.Qf8+", "Queen to f8", "`f7f8` (Qf8+)", "\\boxed{Qf8+}"),
        *("1. Qf8+ Rxf8 2. Rxf8#", "Qf8+, mating the king on h8", "Queen from f7 to f8"),
    ],
)
@pytest.mark.parametrize("expected", ["f7f8", "Qf8+"])
def test_a_move_passes_in_any_notation(stated, expected):
    assert grade(MOVE, f"FINAL ANSWER: {stated}", expected, BACK_RANK).outcome == "pass"


@pytest.mark.parametrize(
    ("stated", "expected", "outcome"),
    [
        ("O-O", "e1g1", "pass"),
        ("0-0", "e1g1", "pass"),
        ("bxa8=Q+", "b7a8q", "pass"),
        ("b8=N", "b7b8q", "fail"),
        ("bxc3", "b2c3", "pass"),
        ("Bxc3", "b2c3", "fail"),
        ("Bxc3", "d2c3", "pass"),
        ("B2B4", "b2b4", "pass"),
    ],
)
def test_castling_promotion_and_the_letter_b(stated, expected, outcome):
    assert grade(MOVE, f"FINAL ANSWER: {stated}", expected, BUSY).outcome == outcome


@pytest.mark.parametrize(
    ("stated", "reason"),
    [
        ("Nf3", "illegal"),
        ("f7h5h6", "no move"),
        ("a1a8", "illegal"),
        ("Qxg7+", "expected “f7f8”, got “Qxg7+”"),
        ("Qf8+ or Qxg7+", "hedges"),
        ("Qf8+, Qxg7+", "hedges"),
        ("Qf8+ / Nf3", "hedges"),
        ("Qf8+ (alternatively Qe7)", "hedges"),
        ("Qf8+ (Qe7)", "hedges"),
        ("not Qf8+", "does not commit"),
        ("0000", "no move"),
    ],
)
def test_a_bad_move_fails_and_says_how(stated, reason):
    result = grade(MOVE, f"FINAL ANSWER: {stated}", "f7f8", BACK_RANK)
    assert result.outcome == "fail"
    assert reason in result.reason


def test_in_random_games_every_notation_of_a_move_passes_and_no_other_move_does():
    rng, board = random.Random(7), chess.Board()
    for _ in range(150):
        if board.legal_moves.count() < 2:
            board.reset()
        move, other = rng.sample(list(board.legal_moves), 2)
        written = [move.uci(), board.san(move), board.lan(move), board.san(other)]
        outcomes = [
            grade(MOVE, f"FINAL ANSWER: {text}", move.uci(), {"fen": board.fen()}).outcome
            for text in written
        ]
        assert outcomes == ["pass", "pass", "pass", "fail"], (board.fen(), written)
        board.push(move)


def test_chess_move_compares_an_expected_evaluation_as_a_number():
    assert grade(MOVE, "FINAL ANSWER: +200", "200", BACK_RANK).outcome == "pass"


def test_the_span_marks_the_answer():
    output = "So:\n**FINAL ANSWER: 42**\nBye"
    assert marked(output, grade(NUMBER, output, 42)) == ["42"]


@pytest.mark.parametrize(
    ("check", "expected", "input", "problem"),
    [
        (TEXT, None, "?", "nothing to compare"),
        (TEXT, " ", "?", "nothing to compare"),
        (NUMBER, "many", "?", "not a number"),
        (NUMBER, "f7f8", BACK_RANK, "not a number"),
        (MOVE, "f7f8", "?", "no `fen`"),
        (MOVE, "f7f8", {"fen": "8/8"}, "not a position"),
        (MOVE, "a1a8", BACK_RANK, "illegal"),
    ],
)
def test_a_case_that_cannot_be_graded_is_found_beforehand(check, expected, input, problem):
    assert problem in problems(check, expected, input)


def test_without_python_chess_the_problem_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "chess", None)
    assert "calibrant[chess]" in problems(MOVE, "f7f8", BACK_RANK)


@pytest.mark.parametrize("label", ["Incorrect", "Answer: 20\nA common wrong", "Not the final"])
def test_a_value_under_a_label_that_rejects_it_is_no_answer(label):
    assert grade(NUMBER | {"marker": "Answer:"}, f"{label} answer: 42", "42").outcome == "fail"
    assert grade(NUMBER | {"marker": "Answer:"}, "Correct answer: 42", "42").outcome == "pass"


@pytest.mark.parametrize(
    ("compare", "expected", "right", "wrong"),
    [
        ("number", 7, "7 (seven) (the total)", "7 (six) (the total)"),
        ("number", 42, "42, not 41", "42, not 42"),
        ("math", 42, "42, not 41", "42, not 42"),
        ("text", "Paris", "Paris, not Lyon", "Paris, not Paris"),
        ("choice", "B", "B, not C", "B, not B"),
        ("choice", "B", "B. C is wrong", "B. B is wrong"),
        ("choice", "B", "B, which is right", "B, which is wrong"),
        ("choice", "B", "B. This is correct", "B. This is not correct"),
    ],
)
def test_an_explanation_that_contradicts_the_answer_fails_it(compare, expected, right, wrong):
    check = {"kind": "final_answer", "compare": compare}
    outcomes = [grade(check, f"FINAL ANSWER: {each}", expected).outcome for each in (right, wrong)]
    assert outcomes == ["pass", "fail"]


@pytest.mark.parametrize(
    ("expected", "tolerance", "right", "wrong"),
    [(3, 5, "7%", "90%"), (0, 1, "0.5%", "80%"), (2.5, 2, "250%", "90%"), (0.5, 0.1, "55%", "61%")],
)
def test_a_tolerance_in_points_does_not_take_in_every_percentage(expected, tolerance, right, wrong):
    check = {"kind": "numeric", "tolerance": tolerance}
    assert [grade(check, each, expected).outcome for each in (right, wrong)] == ["pass", "fail"]
