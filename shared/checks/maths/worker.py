"""A process that compares formulas. For each line of JSON it reads, it writes a line."""

import re
import resource
import signal
import sys
from contextlib import suppress
from fractions import Fraction
from typing import Any

import msgspec
import sympy
import sympy.physics.units  # `simplify` imports it, and it needs the real `parse_expr` to load.
from sympy.parsing import sympy_parser

from calibrant.shared.checks.maths.equality import compare
from calibrant.shared.checks.maths.process import CPU_SECONDS, MEMORY_BYTES, Reply, Undecided

_NUMERAL = re.compile(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?")


def numeral_only(text: str, *_: object, **__: object) -> Any:
    """Takes the place of `parse_expr`, which runs text as Python, and which `sympify` calls.

    It also makes decimals exact, so that no two are the same by rounding.
    """
    if not _NUMERAL.fullmatch(text):
        raise ValueError(f"{text!r} is not a numeral")
    return sympy.Rational(*Fraction(text).as_integer_ratio())


def confine() -> None:
    sympy_parser.parse_expr = sympy_parser.eval_expr = numeral_only
    with suppress(ValueError):  # The limit is lower already, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def reply_to(expected: str, stated: str) -> Reply:
    # The signal has no handler, so it ends the process even within one long multiplication.
    # It counts CPU time, so a busy machine changes no result.
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        return Reply(compare(expected, stated))
    except Undecided as error:
        return Reply(undecided=str(error))
    except MemoryError:
        return Reply(undecided=f"it needs more than the limit of {MEMORY_BYTES >> 20} MB")
    except RecursionError:
        return Reply(undecided="it is nested too deeply")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def serve() -> None:
    confine()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    for line in sys.stdin.buffer:
        replies.write(msgspec.json.encode(reply_to(*msgspec.json.decode(line))) + b"\n")
        replies.flush()


if __name__ == "__main__":
    serve()
