"""`make stack`, with real servers."""

import re
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from deploy.stack.prometheus import Prometheus
from deploy.stack.servers import PostgreSQL, RabbitMQ
from tests.support.cli import Cli, clean_environment, numbered_cases, write_suite
from tests.support.servers import free_port, listening, need

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder():
    """Not under tmp_path, which PostgreSQL's user cannot enter when the tests run as root."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def launch(folder, port):
    return subprocess.Popen(
        [sys.executable, "-m", "deploy.stack", "--folder", folder, "--port", str(port)],
        cwd=ROOT,
        env=clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.soak
def test_the_stack_does_a_run_and_leaves_nothing_behind(folder, tmp_path, stub):
    programs = [server.program() for server in (PostgreSQL, RabbitMQ, Prometheus)]
    need(all(programs), "needs `apt install postgresql rabbitmq-server prometheus`")
    stack = launch(folder, free_port())
    try:
        printed = "".join(stack.stdout.readline() for _ in range(6))
        exports = dict(re.findall(r"^export (\w+)=(\S+)$", printed, re.MULTILINE))
        assert len(exports) == 3, stack.stderr.read()
        write_suite(tmp_path, numbered_cases(5), targets={"hosted": stub.target()})
        cli = Cli(tmp_path, **exports)
        cli("run", "--out", "out", expect=0)
        assert cli.scorecard()["fleet"]["error"] is None
        assert "run decided" in (folder / "gate.log").read_text()
        assert "already running" in launch(folder, free_port()).communicate()[1]
    finally:
        stack.send_signal(signal.SIGTERM)
        stack.communicate(timeout=200)
    assert stack.returncode == 0
    assert not any(map(listening, re.findall(r"\w+://\S+", printed)))
    for service in ("api", "runner", "grader", "judge", "aggregator", "gate"):
        assert '"event": "stopped"' in (folder / f"{service}.log").read_text()


def test_a_port_in_use_is_refused_before_anything_starts(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        stack = launch(folder, taken.getsockname()[1])
        assert "Give another --port" in stack.communicate()[1]
    assert stack.returncode == 4
    assert [path.name for path in folder.iterdir()] == ["lock"]


def test_a_database_that_cannot_be_made_says_why(folder):
    need(PostgreSQL.program(), "needs `apt install postgresql`")
    (folder / "postgresql").mkdir()
    (folder / "postgresql" / "left-over").touch()
    with pytest.raises(RuntimeError, match="not empty"):
        PostgreSQL(PostgreSQL.program(), folder)
