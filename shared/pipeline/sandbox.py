"""Runs users' check functions in worker processes, so that a bad one stalls nothing.

This contains accidents. It is no security boundary: the functions are the operator's own code.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import erred
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.functions import source_file
from calibrant.shared.pipeline import sandbox_worker
from calibrant.shared.pipeline.sandbox_worker import Request
from calibrant.shared.rows import ANSWERED, Answer, CheckResult


class Sandbox:
    """A pool of at most `size` workers, started on demand and kept for later rows."""

    def __init__(self, size: int = 4) -> None:
        self._size = size
        self._slots = asyncio.Semaphore(size)
        self._busy: set[_Worker] = set()
        self._idle: list[_Worker] = []

    async def run(
        self, folder: str, checks: Sequence[PythonCheck], case: Case, answer: Answer
    ) -> dict[PythonCheck, CheckResult]:
        """Each function's result. One that raises, hangs or dies gives an error outcome."""
        if answer.status not in ANSWERED:
            return {}
        return {check: await self._call(folder, check, case, answer) for check in checks}

    async def close(self) -> None:
        workers, self._idle = [*self._idle, *self._busy], []
        await asyncio.gather(*(worker.stop() for worker in workers))

    async def _call(
        self, folder: str, check: PythonCheck, case: Case, answer: Answer
    ) -> CheckResult:
        async with self._slots:
            worker = self._take(folder)
            try:
                await self._trim()
                return await worker.call(check, case, answer)
            finally:
                self._busy.remove(worker)
                self._idle.append(worker)

    def _take(self, folder: str) -> "_Worker":
        """A worker serves one folder, since the modules that two suites import may share names."""
        worker = next((w for w in reversed(self._idle) if w.folder == folder), None)
        if worker:
            self._idle.remove(worker)
        worker = worker or _Worker(folder)
        self._busy.add(worker)
        return worker

    async def _trim(self) -> None:
        while self._idle and len(self._idle) + len(self._busy) > self._size:
            await self._idle.pop(0).stop()


class _Worker:
    """One process, which is started again whenever it had to be stopped."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._process: asyncio.subprocess.Process | None = None
        self._versions: dict[str, int | None] = {}

    async def call(self, check: PythonCheck, case: Case, answer: Answer) -> CheckResult:
        request = Request(check.function, check.timeout_s, case, answer)
        result = None
        try:
            result = await self._exchange(await self._ready_for(check.function), request)
        except TimeoutError:
            return erred(f"`{check.function}` did not return within {check.timeout_s:g} s")
        except (OSError, msgspec.DecodeError) as error:
            return erred(f"`{check.function}` could not be run: {error}")
        finally:
            # On cancellation too: a late reply would be taken for the next row's.
            status = await self.stop() if result is None else None
        return result or erred(f"`{check.function}` ended its process, with status {status}")

    async def stop(self) -> int | None:
        process, self._process = self._process, None
        self._versions.clear()
        if process is None:
            return None
        if process.returncode is not None:  # Its id may be another process's by now.
            return process.returncode
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        return await process.wait()

    async def _ready_for(self, function: str) -> asyncio.subprocess.Process:
        """A long-lived service must not go on running a function that has since been edited."""
        file = source_file(function, Path(self.folder))
        version = file.stat().st_mtime_ns if file else None
        died = self._process and self._process.returncode is not None
        if died or self._versions.get(function, version) != version:
            await self.stop()
        self._versions[function] = version
        self._process = self._process or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", sandbox_worker.__name__),
            cwd=self.folder,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        return self._process

    @staticmethod
    async def _exchange(
        process: asyncio.subprocess.Process, request: Request
    ) -> CheckResult | None:
        """None if the process ended. Starting and importing have a time limit of their own."""
        assert process.stdin
        assert process.stdout
        async with asyncio.timeout(request.load_timeout_s):
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            await process.stdin.drain()
            await process.stdout.readline()
        async with asyncio.timeout(request.timeout_s):
            if reply := await process.stdout.readline():
                return msgspec.json.decode(reply, type=CheckResult)
            await process.wait()
        return None
