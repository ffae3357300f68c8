"""Refusals that read the same on either transport, and what a caller is told of an error."""

import structlog

from calibrant.shared.errors import BadInput, Conflict, NotFound, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.runs import EVALUATIONS, RunStatus

log = structlog.get_logger()


class TooLarge(BadInput):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The body is over the limit of {limit:,} bytes.")


def check_baseline(run: RunStatus, suite: str) -> None:
    if run.suite != suite or run.state != "decided" or run.purpose not in EVALUATIONS:
        message = f"run {run.run} is not a finished evaluation on {suite}"
        raise BadInput(Problem(message, field="baseline"))


def no_such_baseline(text: str) -> NotFound:
    return NotFound(
        f"The server has no run with the id {excerpt(text)}, and no baseline of that name."
    )


def for_the_caller(error: BadInput) -> BadInput:
    """A request names no file, so a problem in one is the operator's and goes to the log."""
    if not any(problem.file for problem in error.problems):
        return error
    log.error("suite cannot be used", reason=str(error))
    return Conflict("The server's files for this suite have a mistake. Its log says which.")
