"""The sheet of a run's answers that people label. Nothing on it shows the judge or the target."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from calibrant.shared.calibration.cells import CONTEXT, REMARKS, score_column, to_cell
from calibrant.shared.calibration.labels import Label
from calibrant.shared.cases import Case
from calibrant.shared.hashing import digest
from calibrant.shared.rows import ANSWERED, Row
from calibrant.shared.suite.judge import Judge

LONGEST_CELL = 32_000
"""Excel breaks up a row that has a cell of more than 32,767 characters."""


class Sampler:
    """Draws evenly from each locale, and within it from each kind of answer.

    A kind is a target, the class that the judge gave on each dimension, and whether the checks
    passed. Failures are rare in a good run, and an even draw is what finds enough of them.
    The draw goes by hash, so one run always gives one sheet, and memory does not grow with it.
    """

    def __init__(self, judge: Judge, size: int) -> None:
        self._design = judge.agreement
        self._size = size
        self._strata: dict[str, dict[str, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
        self.too_long = 0

    def add(self, row: Row) -> None:
        if row.status not in ANSWERED:
            return
        if len(row.output) > LONGEST_CELL:
            self.too_long += 1
            return
        classes = {
            name: self._design.bin_of(given.score)
            for name, given in row.judge.items()
            if given.score is not None
        }
        passed = all(result.outcome == "pass" for result in row.checks.values())
        stratum = self._strata[row.locale or ""][digest([row.target, classes, passed])]
        stratum[_answer_hash(row)] = row
        if len(stratum) > self._size:
            del stratum[max(stratum)]

    def rows(self) -> list[Row]:
        """The draw, shuffled so that a row's place gives away nothing."""
        locales = [
            _in_turn([sorted(kinds[kind].items()) for kind in sorted(kinds)])
            for _, kinds in sorted(self._strata.items())
        ]
        drawn = dict(islice(dict(_in_turn(locales)).items(), self._size))
        return [drawn[key] for key in sorted(drawn, key=digest)]


def blank_label(case: Case, row: Row) -> Label:
    """The same answer to the same case has the same id in every run."""
    return Label(
        id=f"{case.id}#{digest([case.input, _answer_hash(row)])[:8]}",
        input=case.input,
        output=row.output,
        tool_calls=row.tool_calls,
        labels={},
        expected=case.expected,
        claims=case.claims,
        locale=case.locale,
        cluster=case.cluster or case.id,
    )


def write_sheet(labels: Iterable[Label], dimensions: Sequence[str]) -> str:
    text = io.StringIO()
    sheet = csv.writer(text)
    sheet.writerow([*CONTEXT, *map(score_column, dimensions), *REMARKS])
    blanks = [""] * (len(dimensions) + len(REMARKS))
    for label in labels:
        sheet.writerow([*(to_cell(field, getattr(label, field)) for field in CONTEXT), *blanks])
    return text.getvalue()


def _answer_hash(row: Row) -> str:
    return digest([row.case, row.output, row.tool_calls])


def _in_turn(groups: Iterable[Iterable[tuple[str, Row]]]) -> Iterator[tuple[str, Row]]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
