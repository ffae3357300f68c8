"""Runs in a release's Python: does the imports once, then forks a process for each order on stdin.

It is to a release what `forks.py` is to today's code. Each order gets one line of JSON in reply.
"""

import contextlib
import json
import os
import runpy
import signal
import sys
from pathlib import Path


def preload(source):
    runpy.run_path(str(Path(__file__).with_name("preloaded.py")))
    for name, module in sys.modules.items():
        if name.startswith("calibrant."):
            assert module.__file__.startswith(source), f"{module} is not the release's"


def serve():
    """Gives an order in each fork, and nothing in this process, once the tests have ended."""
    running = set()
    for line in sys.stdin:
        order = json.loads(line)
        if "argv" in order:
            if not (reply := os.fork()):
                return order
            running.add(reply)
        else:
            ended, status = os.waitpid(order["poll"], os.WNOHANG)
            running.discard(ended)
            reply = os.waitstatus_to_exitcode(status) if ended else None
        print(json.dumps(reply), flush=True)
    for pid in running:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return None


def become(argv, folder, env, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate((out, err), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = argv
    status = 0
    try:
        runpy.run_path(argv[0], run_name="__main__")
    except SystemExit as ending:
        status = ending.code or 0
    sys.stdout.flush()
    os._exit(status)  # Taking every module apart would take longer than most commands do.


if __name__ == "__main__":
    preload(sys.argv[1])
    if order := serve():
        become(**order)
