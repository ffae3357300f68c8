"""report.html."""

from html import escape

from calibrant.shared.policy.verdict import Verdict
from calibrant.shared.report.markdown import markdown
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store


class Standalone:
    def __init__(self, run: Run, card: Scorecard, verdict: Verdict) -> None:
        self._text = markdown(card, verdict)

    def add(self, row: Row) -> None:
        pass

    async def html(self, store: Store) -> bytes:
        return f"<!doctype html><meta charset=utf-8><pre>{escape(self._text)}</pre>".encode()
