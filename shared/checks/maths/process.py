"""Has formulas compared in another process, since only a process can be stopped at a limit."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import msgspec

CPU_SECONDS = 3
MEMORY_BYTES = 2**30


class Undecided(Exception):
    """A limit was reached before the comparison had a result."""


class Reply(msgspec.Struct, frozen=True):
    same: bool | None = None
    """None if either formula could not be read."""
    undecided: str = ""


class _Worker:
    """Starts when it is first asked, and again after a limit has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def ask(self, expected: str, stated: str) -> Reply:
        with self._turn:
            if self._process and self._process.poll() is not None:
                self.stop()
            process = self._process or self._start()
            assert process.stdin
            assert process.stdout
            line = b""
            try:
                with suppress(BrokenPipeError):
                    process.stdin.write(msgspec.json.encode([expected, stated]) + b"\n")
                    process.stdin.flush()
                if line := process.stdout.readline():
                    return msgspec.json.decode(line, type=Reply)
                status = process.wait()
            finally:
                if not line:  # On an interrupt too: a late reply would be taken for the next.
                    self.stop()
        if status == -signal.SIGPROF:
            return Reply(undecided=f"it took more than the limit of {CPU_SECONDS} s")
        return Reply(undecided=f"the process that compares formulas ended with status {status}")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.communicate()
            atexit.unregister(self.stop)

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(self.stop)
        return self._process


_WORKER = _Worker()


def same_formula(expected: str, stated: str) -> bool | None:
    """None if either cannot be read. It blocks, so an event loop must not call it."""
    if expected == stated:
        return True
    reply = _WORKER.ask(expected, stated)
    if reply.undecided:
        raise Undecided(reply.undecided)
    return reply.same
