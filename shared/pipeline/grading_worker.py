"""A process that grades. For each line of JSON it reads, it writes a line of results."""

import sys

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.grading import Grading
from calibrant.shared.checks.kinds import AnyCheck
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.rows import Answer, CheckResult


class Item(msgspec.Struct, frozen=True, array_like=True):
    """An answer to grade, with what the users' functions made of it."""

    case: Case
    answer: Answer
    called: list[tuple[PythonCheck, CheckResult]]

    def graded(self, grading: Grading) -> dict[str, CheckResult]:
        return grading.grade(self.case, self.answer, dict(self.called))


class Request(msgspec.Struct, frozen=True):
    checks: list[AnyCheck]
    items: list[Item]


def serve() -> None:
    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=Request)
        grading = Grading(request.checks)
        results = [item.graded(grading) for item in request.items]
        sys.stdout.buffer.write(msgspec.json.encode(results) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
