"""Released versions of Calibrant, taken from the repository's history and run as they were."""

import json
import os
import signal
import subprocess
import tomllib
import venv
from pathlib import Path

import msgspec

from tests.support.cli import Cli, clean_environment
from tests.support.servers import need, until

RELEASES = {"0.1.0": "d2776b06ff8ec949385814ea071fb98f24a9fc87"}
"""Every test in tests/released runs once for each of these commits."""

ROOT = Path(__file__).parents[2]


class Release:
    """A commit's files under `source`, with a Python that cannot import today's."""

    def __init__(self, commit, folder):
        self.folder = folder
        self.source = folder / "source"
        self._extract(commit)
        self._install()

    def _extract(self, commit):
        git = ["git", "-C", ROOT]
        found = subprocess.run([*git, "cat-file", "-e", commit], capture_output=True)
        need(found.returncode == 0, f"needs commit {commit[:7]}: `git fetch --unshallow`")
        self.source.mkdir()
        archive = subprocess.check_output([*git, "archive", commit])
        subprocess.run(["tar", "-x", "-C", self.source], input=archive, check=True)

    def _install(self):
        """An environment of its own, as PYTHONPATH would leave today's package importable.

        It borrows this one's libraries as a plain folder, whose editable install is then not read.
        """
        home = self.folder / "python"
        venv.create(home, symlinks=True)
        self.python = home / "bin" / "python"
        [packages] = home.glob("lib/*/site-packages")
        paths = self.source / "deploy" / "dev", Path(msgspec.__file__).parents[1]
        (packages / "release.pth").write_text("".join(f"{path}\n" for path in paths))
        project = tomllib.loads((self.source / "pyproject.toml").read_text())["project"]
        module, function = project["scripts"]["calibrant"].split(":")
        self.command = home / "bin" / "calibrant"
        self.command.write_text(f"from {module} import {function}\n{function}()\n")

    def __enter__(self):
        self._forks = subprocess.Popen(
            [self.python, "-P", Path(__file__).with_name("release_forks.py"), self.source],
            env=self.environment(clean_environment()),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *_):
        self._forks.communicate(timeout=60)

    @staticmethod
    def environment(variables):
        return {name: value for name, value in variables.items() if name != "PYTHONPATH"}

    def order(self, **order):
        print(json.dumps(order, default=str), file=self._forks.stdin, flush=True)
        return json.loads(self._forks.stdout.readline())

    def like(self, cli, program=None):
        """The release's command, or a Python program, in the folder and environment of `cli`."""
        return ReleasedCli(self, program or self.command, cli.folder, cli.env)


class ReleasedCli(Cli):
    def __init__(self, release, program, folder, env):
        self.release = release
        self.program = program
        self.folder = folder
        self.env = release.environment(env)

    def fork(self, arguments, out, err, **variables):
        out.touch()
        err.touch()
        argv, env = [self.program, *map(str, arguments)], self.env | variables
        pid = self.release.order(argv=argv, folder=self.folder, env=env, out=out, err=err)
        return ReleasedFork(self.release, pid)

    def start(self, *_):
        raise NotImplementedError("This would start today's command. Use `fork`.")


class ReleasedFork:
    def __init__(self, release, pid):
        self._release = release
        self._pid = pid
        self._code = None

    def poll(self):
        if self._code is None:
            self._code = self._release.order(poll=self._pid)
        return self._code

    def wait(self, seconds=60):
        until(lambda: self.poll() is not None, seconds, "the released command to end")
        return self._code

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self._pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
