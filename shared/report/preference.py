"""A comparison by preference in words, for the terminal and the run's page."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from calibrant.shared.phrasing import counted
from calibrant.shared.report.comparison import listed
from calibrant.shared.report.rich_text import print_sides, safe_text
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import percent, usd
from calibrant.shared.scorecard.preference import Preference, Share

_LONGEST_REASON = 300


def print_preference(console: Console, found: Preference) -> None:
    print_sides(console, found.a, found.b)
    console.print()
    console.print(Text.assemble((plain(found.dimension), "bold"), "  ", finding(found)))
    for line in figures(found):
        console.print(Text(f"  {plain(line)}"), soft_wrap=True)
    console.print()
    for line in cautions(found):
        console.print(safe_text(line, "yellow"), soft_wrap=True)
    console.print(Text(f"Run {found.run}", "dim"))


def finding(found: Preference) -> str:
    said = "A and B cannot be told apart"
    if found.win_rate is None:
        said = "No pair was scored"
    elif any(each.code == "prefers_longer" for each in found.warnings):
        said = "The judge goes by length"
    elif found.preferred:
        said = f"The judge prefers {found.preferred}"
    return (
        f"{said} ({'failed calibration' if found.calibration == 'failed' else found.calibration})"
    )


def figures(found: Preference) -> Iterator[str]:
    if found.win_rate is not None:
        interval = "; one cluster gives no interval"
        if found.interval:
            interval = ", 95% interval {} to {}".format(*(percent(e, 1) for e in found.interval))
        yield f"B's win rate: {percent(found.win_rate, 1)}{interval}"
    yield (
        f"{counted(found.pairs, 'pair')}: B won {found.b_wins:,}, A won {found.a_wins:,}, "
        f"{found.ties:,} tied, {found.unscored:,} not scored"
    )
    if found.empty or found.identical:
        yield f"Without a call: {found.empty:,} with an empty answer, {found.identical:,} identical"
    yield from _share("The order changed the choice in", found.order_changed, "pair")
    yield from _share("The longer answer won", found.longer_won, "decided pair")
    yield from _share("An answer said twice beat itself in", found.padding_won, "control")
    for side, cases in (("A", found.a_better), ("B", found.b_better)):
        if cases.count:
            yield f"{side} did better on {listed(cases)}"
    spent = found.cost.usd or 0
    if found.cost.unpriced:
        yield f"Cost: at least {usd(spent)}" if spent else "Cost: unknown"
    else:
        yield f"Cost: {usd(spent)}"
    if found.calibration == "calibrated":
        yield found.calibration_detail


def cautions(found: Preference) -> Iterator[str]:
    yield from (f"warning: {each.detail}" for each in found.warnings)
    if found.stopped:
        yield f"The run was stopped: {found.stopped}"
    if found.unscored:
        yield "The interval allows for either side having won every pair that was not scored."
    for reason, count in found.unscored_reasons.items():
        yield f"Not scored, {counted(count, 'pair')}: {plain(reason, _LONGEST_REASON)}"
    for why, count in found.left_out.items():
        yield f"Not compared, {why}: {counted(count, 'case')}"
    if found.calibration != "calibrated":
        yield found.calibration_detail.replace(" RUN`", f" {found.run}`")


def _share(words: str, share: Share, noun: str) -> Iterator[str]:
    if share.of:
        yield f"{words} {share.count:,} of {counted(share.of, noun)} ({percent(share.rate)})"
