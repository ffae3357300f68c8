"""`calibrant.Result`."""

import io
import os
from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from calibrant.services.engine.core import Observer
from calibrant.services.engine.output import prepare_out
from calibrant.services.library.background import Background
from calibrant.services.library.suite import StrPath
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.assertion import objection
from calibrant.shared.report.pages.views import notebook_card
from calibrant.shared.report.sheet import Sheet
from calibrant.shared.report.wording import extent, headline
from calibrant.shared.rows import Row
from calibrant.shared.scorecard.model import Scorecard

Write = Callable[[Scorecard, Path, Observer], Coroutine[Any, Any, None]]


class Result:
    """A decided run, as `evaluate` gives it. It is true if `assert_passed` would not raise."""

    def __init__(
        self,
        scorecard: Scorecard,
        verdict: Verdict,
        rows: Iterable[Row],
        write: Write,
        *,
        ruled: bool,
    ) -> None:
        self.scorecard = scorecard
        self.verdict = verdict
        self._rows, self._write = rows, write
        self._objection = objection(scorecard, verdict, ruled=ruled)

    @property
    def run(self) -> str:
        """The run's id, for `calibrant show` and the other commands."""
        return self.scorecard.run

    def rows(self) -> list[Row]:
        """Every row with its case's input and expected value, by case, then target, then repeat."""
        return list(self._rows)

    def records(self) -> list[dict[str, Any]]:
        """The rows as flat dicts with the columns of rows.csv, for `pandas.DataFrame`."""
        return list(map(Sheet(self.scorecard).record, self._rows))

    def write(self, out: StrPath) -> None:
        """Write the files of `calibrant run --out` into a folder."""
        folder = Path(out).absolute()
        prepare_out(folder)
        Background(partial(self._write, self.scorecard, folder)).result()

    def assert_passed(self) -> None:
        """Raise `AssertionError` unless the gate passed. With no rule, every check must pass."""
        __tracebackhide__ = True  # pytest then points at the test's own line.
        if self._objection:
            raise AssertionError(self._objection)

    def __bool__(self) -> bool:
        # Or `assert calibrant.evaluate(…)` would pass whatever the verdict.
        return self._objection is None

    def __repr__(self) -> str:
        word, card = headline(self.verdict)[0].lower(), self.scorecard
        return f"<calibrant.Result {word}: {card.suite}, {extent(card)}, run {card.run}>"

    def __str__(self) -> str:
        from rich.console import Console

        from calibrant.shared.report.terminal import print_scorecard

        text = io.StringIO()
        console = Console(file=text, width=100, color_system=None, force_jupyter=False)
        print_scorecard(console, self.scorecard, self.verdict)
        return text.getvalue()

    def _repr_html_(self) -> str:
        return notebook_card(self.scorecard, self.verdict)


def name_of(source: Result | StrPath) -> str:
    """As the command line would be given it: a run's id, or a path."""
    return source.run if isinstance(source, Result) else os.fspath(source)
