"""The table of `calibrant estimate`."""

from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import percent, span
from calibrant.shared.scorecard.model import Estimate

HEADER = ("True rate", "95% interval", "Judge's rate", "Answers", "Unscored", "Labels", "Worth")


def estimate_line(names: tuple[str, ...], each: Estimate) -> list[str]:
    counts = (each.answers, each.unscored, each.labelled, each.effective_labels)
    return [
        *map(plain, names),
        percent(each.rate, 1),
        span(each.interval, 1),
        percent(each.judge_rate, 1),
        *("–" if count is None else f"{count:,}" for count in counts),
    ]
