"""The command in a process of its own, forked from one that has already done its imports.

Importing takes longer than most tests' runs do, and the tests start several hundred processes.
"""

import contextlib
import ctypes
import functools
import multiprocessing.connection
import multiprocessing.forkserver
import os
import resource
import sys
import threading
from pathlib import Path

UNPRIVILEGED = "TEST_UNPRIVILEGED"
"""With this variable, even root's command is bound by files' permissions."""
OPEN_FILES = "TEST_OPEN_FILES"
"""The command's soft and hard limit on open files, as in `256,1024`."""

# Starting one process reads the exit statuses of the others, and each can be read only once.
_reaping = threading.Lock()
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__, "tests.support.preloaded"])


@functools.cache
def _start_server():
    """It finds what to preload by its folder, and says nothing if it cannot."""
    with contextlib.chdir(Path(__file__).parents[2]):
        multiprocessing.forkserver.ensure_running()


def _drop_capabilities():
    """Another user would do as well, but might not be allowed to read this Python."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0


def _become_command(arguments, folder, env, out, err):
    import tests.support.preloaded  # noqa: F401  Done already, unless it failed. Then it says why.
    from calibrant.services.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    for descriptor, path in enumerate((out, err), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    if env.get(UNPRIVILEGED) and os.geteuid() == 0:
        _drop_capabilities()
    if limits := env.get(OPEN_FILES):
        resource.setrlimit(resource.RLIMIT_NOFILE, tuple(map(int, limits.split(","))))
    sys.argv = ["calibrant", *arguments]
    main()


class Fork:
    """Like a `Popen`. Its stdout and stderr go to the files `out` and `err`."""

    def __init__(self, arguments, folder, env, out, err):
        out.touch()
        err.touch()
        given = [str(argument) for argument in arguments], folder, env, out, err
        self._process = _forks.Process(target=_become_command, args=given, daemon=True)
        with _reaping:
            _start_server()
            self._process.start()

    def poll(self):
        with _reaping:
            return self._process.exitcode

    def wait(self, seconds=60):
        multiprocessing.connection.wait([self._process.sentinel], seconds)
        assert self.poll() is not None, f"the command has not ended after {seconds} s"
        return self.poll()

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()
