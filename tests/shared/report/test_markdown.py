import pytest
from markdown_it import MarkdownIt

from calibrant.shared.gate.verdict import Finding, Verdict
from calibrant.shared.report.markdown import escaped, markdown
from calibrant.shared.rows import CheckResult
from tests.support.reports import HOSTILE, SCRIPT
from tests.support.scoring import row, rows, scorecard

GITHUB = MarkdownIt().enable(["table", "strikethrough"])
PASSED = Verdict(verdict="pass", suite="example")


@pytest.mark.parametrize(
    "text",
    [
        SCRIPT,
        "a | b \\| c",
        "**a** _b_ `c` ~~d~~",
        "![x](y) [a]: b",
        "&lt; $x$",
        "snake_case",
        "\\",
    ],
)
def test_text_in_a_table_cell_reads_back_as_it_was(text):
    tokens = GITHUB.parse(f"| a | b |\n| - | - |\n| {escaped(text)} | end |")
    cells = [token.children for token in tokens if token.type == "inline"][2:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", text)],
        [("text", "end")],
    ]


@pytest.mark.parametrize("text", ["@someone", "#12", "https://a.example", "www.example"])
def test_an_answer_cannot_notify_or_link_from_a_comment(text):
    assert text not in escaped(f"see {text}")


def test_hostile_names_and_reasons_add_no_markup():
    card = scorecard([row(HOSTILE, target=HOSTILE, checks={HOSTILE: CheckResult("fail", HOSTILE)})])
    verdict = Verdict(verdict="blocked", suite="s", reasons=(Finding("stale", HOSTILE, HOSTILE),))
    html = GITHUB.render(markdown(card, verdict))
    assert "&lt;script&gt;" in html
    assert not any(part in html for part in ("<script", "<img", "<a ", "\x1b", "\u202e"))


def test_it_opens_with_the_verdict_and_stays_short_enough_for_a_comment():
    long = {f"check{n}": CheckResult("fail", "why " * 500) for n in range(200)}
    text = markdown(scorecard(rows("-" * 120, checks=long)), PASSED)
    assert text.startswith("## ✅ Pass: example\n")
    assert "90 more are in rows.jsonl" in text
    assert "141 more lines are in scorecard.json" in text
    assert len(text) < 65_536
