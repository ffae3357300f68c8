"""Sets two sides' results on the same cases against each other."""

from calibrant.shared.scorecard.base_model import LISTED, Cases
from calibrant.shared.scorecard.comparison_model import Paired, PairedMean
from calibrant.shared.stats.paired import Flips, mcnemar
from calibrant.shared.stats.rates import ClusteredMean

SIGNIFICANCE = 0.05


class CaseList:
    def __init__(self) -> None:
        self._count = 0
        self._ids: list[str] = []

    def add(self, case: str) -> None:
        self._count += 1
        if len(self._ids) < LISTED:
            self._ids.append(case)

    def cases(self) -> Cases:
        return Cases(count=self._count, ids=tuple(self._ids))


class Pairing:
    """Takes each case's share of passing rows on either side: 0 or 1, unless it was repeated."""

    def __init__(self) -> None:
        self._changes = ClusteredMean()
        self._before = self._after = self._moved = 0.0
        self._gained, self._lost = CaseList(), CaseList()

    def add(self, before: float, after: float, rows: int, cluster: object, case: str = "") -> None:
        self._changes.add(after - before, rows, cluster)
        self._before += before
        self._after += after
        if after != before:
            self._moved += abs(after - before)
            (self._gained if after > before else self._lost).add(case)

    def paired(self, unpaired: int = 0) -> Paired | None:
        changes = self._changes
        if not changes.cases:
            return None
        gained, lost = self._gained.cases(), self._lost.cases()
        difference, discordance = changes.mean, self._moved / changes.cases
        size = changes.effective_size(discordance - difference**2)
        interval = p_value = None
        if size is not None:
            flips = Flips.from_shares(difference, discordance, size)
            interval = flips.interval()
            p_value = mcnemar(gained.count, lost.count) if changes.independent else flips.p_value()
        return Paired(
            cases=changes.cases,
            before=self._before / changes.cases,
            after=self._after / changes.cases,
            difference=difference,
            interval=interval,
            standard_error=changes.standard_error(),
            p_value=p_value,
            gained=gained,
            lost=lost,
            unpaired=unpaired,
            discordance=discordance,
            effective_cases=size,
        )


def told_apart(paired: Paired | PairedMean | None) -> bool:
    return paired is not None and paired.p_value is not None and paired.p_value < SIGNIFICANCE
