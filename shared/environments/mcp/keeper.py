"""Runs a server, and ends it with all that it started once its input closes or the runner dies.

The SDK leaves the children of a server that exits, and a runner that is killed can end nothing.
This script leads the server's process group. It must start fast, so it imports little.
"""

import os
import select
import signal
import sys
import time

_TO_EXIT_S = 1.0
_AFTER_SIGTERM_S = 0.5
"""Together they are less than the two seconds that the SDK waits for this process."""
_POLL_S = 0.2
_PR_SET_CHILD_SUBREAPER = 36


def keep(argv: list[str]) -> None:
    runner = os.getppid()
    _adopt_orphans()
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    server = os.posix_spawnp(argv[0], argv, os.environ, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
    events = select.poll()
    events.register(signals, select.POLLIN)
    events.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    while os.getppid() == runner:
        ready = dict(events.poll(_POLL_S * 1000))
        if (status := _status(server)) is not None:
            how = f"exited with status {status}" if status >= 0 else f"got signal {-status}"
            print(f"(the server {how})", file=sys.stderr, flush=True)
            return
        if 0 in ready or (signals in ready and set(os.read(signals, 512)) != {signal.SIGCHLD}):
            break
    if not _exits(server, _TO_EXIT_S):
        os.killpg(os.getpid(), signal.SIGTERM)
        _exits(server, _AFTER_SIGTERM_S)


def _adopt_orphans() -> None:
    """On Linux even a process that leaves the group, as a browser does, then stays in reach."""
    if sys.platform == "linux":
        try:
            import ctypes
        except ImportError:
            return
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _status(server: int) -> int | None:
    """None while it runs. Orphans that have exited are reaped on the way."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == server:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def _exits(server: int, within_s: float) -> bool:
    deadline = time.monotonic() + within_s
    while _status(server) is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def _children() -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    children.append(int(pid))
        except (OSError, IndexError):  # It has just ended.
            continue
    return children


def _end_all() -> None:
    """This process too. Each child that dies hands its own children to it."""
    try:
        while children := _children():
            for child in children:
                os.kill(child, signal.SIGKILL)
            for child in children:
                os.waitpid(child, 0)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    try:
        keep(sys.argv[1:])
    except OSError as error:
        print(f"cannot run {sys.argv[1]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        _end_all()
