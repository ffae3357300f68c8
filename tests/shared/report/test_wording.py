from decimal import Decimal

import pytest

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.text import on_a_page, plain, printable
from calibrant.shared.report.wording import duration, headline, meaning, percent, points, span, usd


@pytest.mark.parametrize(
    ("share", "decimals", "text"),
    [
        (None, 0, "–"),
        (0, 0, "0%"),
        (1, 0, "100%"),
        (1 / 40, 0, "3%"),
        (515 / 1319, 1, "39.0%"),
        (0.998, 0, ">99%"),
        (19_999 / 20_000, 1, ">99.9%"),
        (1 / 20_000, 1, "<0.1%"),
    ],
)
def test_only_all_reads_as_100_percent_and_only_none_as_0(share, decimals, text):
    assert percent(share, decimals) == text


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (None, "unknown"),
        (Decimal(0), "$0"),
        (Decimal("0.000157"), "$0.000157"),
        (Decimal("1234.567"), "$1,234.57"),
        (2e-7, "$0.000000200"),
    ],
)
def test_a_small_or_unknown_cost_never_reads_as_zero(amount, text):
    assert usd(amount) == text


def test_durations_change_unit_at_a_second():
    assert [duration(ms) for ms in (None, 0, 999, 1250.1)] == ["unknown", "0 ms", "999 ms", "1.3 s"]


def test_a_run_without_a_gate_is_not_called_a_pass():
    assert headline(Verdict(verdict="pass", suite="s", gated=False)) == ("No gate", "")
    assert headline(Verdict(verdict="pass", suite="s")) == ("Pass", "good")


def test_a_stale_run_without_a_gate_is_not_said_to_lack_rows():
    assert "has changed" in meaning(Verdict(verdict="blocked", suite="s", gated=False))


def test_a_verdict_without_a_run_says_what_it_covers():
    assert "calibration alone" in meaning(Verdict(verdict="pass", suite="s", scope="calibration"))


@pytest.mark.parametrize("unsafe", "\x00\x07\x1b\x7f\x9b\u202e\u2066\u200f\ud800\uffff", ids=ascii)
def test_control_characters_are_replaced_one_for_one(unsafe):
    assert printable(f"a{unsafe}b") == plain(f"a{unsafe}b") == "a\ufffdb"


def test_other_scripts_and_joined_emoji_are_kept():
    text = "não 日本語 می\u200cخواهم 👩\u200d⚕️"
    assert plain(text) == text


def test_plain_text_is_one_line_within_its_limit():
    assert plain("a\r\n\tb\u2028c") == "a b c"
    assert plain("x" * 50, 10) == "x" * 9 + "…"


def test_a_page_keeps_direction_marks_and_no_override():
    assert on_a_page("\u200e\u200f\u061c\u202e\u2067\x1b") == "\u200e\u200f\u061c" + "\ufffd" * 3


def test_a_narrow_interval_does_not_read_as_a_certainty():
    assert span((0.999559, 0.999949), 1) == "[99.96–99.99]"
    assert span((0.99981, 1), 1) == "[99.98–100.00]"
    assert (span((0.22, 0.5)), span((1, 1))) == ("[22–50]", "[100–100]")


def test_a_small_change_does_not_read_as_none():
    changes = (-4 / 20_000, 0.15, 0, -1e-17)
    assert list(map(points, changes)) == ["-0.02", "+15.0", "0.0", "0.0"]
