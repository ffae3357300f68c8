from calibrant.shared.gate.verdict import Note, Verdict
from calibrant.shared.report.pages.views import fill
from tests.support.scoring import rows, scorecard


def test_only_our_own_paired_backticks_become_code():
    note = Note("any", "`<a>` wants “`x`”, not `y` or a lone ` mark")
    verdict = Verdict(verdict="pass", suite="example", notes=(note,))
    page = fill("verdict.html", served=False, card=scorecard(rows("+")), verdict=verdict)
    assert "<code>&lt;a&gt;</code> wants “<bdi>`x`</bdi>”, not <code>y</code> or a lone ` m" in page
