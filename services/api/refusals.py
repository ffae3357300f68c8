"""Refusals that read the same on either transport, and what a caller is told of an error."""

from calibrant.shared.errors import BadInput, Conflict
from calibrant.shared.logs import log


class TooLarge(BadInput):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The body is over the limit of {limit:,} bytes.")


def for_the_caller(error: BadInput) -> BadInput:
    """A request names no file, so a problem in one is the operator's and goes to the log."""
    if not any(problem.file for problem in error.problems):
        return error
    log.error("suite cannot be used", reason=str(error))
    return Conflict("The server's files for this suite have a mistake. Its log says which.")
