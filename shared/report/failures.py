"""What a short report names: failed checks by case, and failed calls by message."""

from collections import defaultdict
from itertools import chain, islice, zip_longest

from calibrant.shared.phrasing import counted, ending, first_few
from calibrant.shared.rows import ANSWERED
from calibrant.shared.scorecard.model import ErrorMessage, Failure, Scorecard, TargetCard

_CASES_NAMED = 5


def listed_failures(card: Scorecard, most: int) -> tuple[list[Failure], int]:
    """Some from each target in turn, grouped by target, and how many that leaves out.

    Those that show a step at fault come first.
    """
    by_target: defaultdict[str, list[Failure]] = defaultdict(list)
    for failure in sorted(card.failures, key=lambda failure: not failure.at_fault):
        by_target[failure.target].append(failure)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_target.values())))
    order = list(card.targets)
    listed = sorted(islice(in_turn, most), key=lambda failure: order.index(failure.target))
    return listed, len(card.failures) + card.failures_omitted - len(listed)


def reasons_of(failure: Failure) -> list[tuple[str, str]]:
    """Each check with its reason. Without an answer, all of them have the same one."""
    if failure.status not in ANSWERED:
        how = ending(failure.ended_by) if failure.ended_by else failure.status
        return [(how, next(iter((failure.failed | failure.errors).values()), ""))]
    erred = [(f"{name} (error)", reason) for name, reason in failure.errors.items()]
    return [*failure.failed.items(), *erred]


def steps_of(failure: Failure) -> list[tuple[str, str]]:
    """Each step at fault, with what the agent did there."""
    return [(f"step {blamed.step}", "; ".join(blamed.did)) for blamed in failure.at_fault]


def case_label(failure: Failure, card: Scorecard) -> str:
    return f"{failure.case} #{failure.repeat + 1}" if card.repeats > 1 else failure.case


def listed_errors(target: TargetCard, most: int | None = None) -> tuple[list[tuple[str, str]], str]:
    """Which rows had each message, with the message; and a sentence on any that are left out."""
    listed = target.error_messages[:most]
    others = target.error_rows_omitted + sum(e.rows for e in target.error_messages[len(listed) :])
    more = f"… and {counted(others, 'row')} with other messages. rows.jsonl has them all."
    return [(_rows_of(error), error.message) for error in listed], more if others else ""


def _rows_of(error: ErrorMessage) -> str:
    cases = first_few(error.cases.ids, error.cases.count, _CASES_NAMED)
    return f"{counted(error.rows, 'row')} ({cases})"
