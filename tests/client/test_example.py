import json
import runpy
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.cli import numbered_cases, write_suite
from tests.support.gated import CONTAINS, RELEASE
from tests.support.servers import free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "release_gate.py"


def test_the_release_gate_waits_for_its_verdict_and_may_ask_twice(deployment, stub):
    stub.script = ["no"]
    gate = {"checks": {"contains": {"min_rate": 1}}}
    folder, targets = deployment.folder / "suite", {"t": stub.target()}
    deployment.configure(write_suite(folder, numbered_cases(3), targets=targets, gate=gate))
    [service] = deployment.start("all")

    def ask(suite):
        command = [sys.executable, EXAMPLE, suite, "app@1"]
        done = subprocess.run(command, env=deployment.cli.env, capture_output=True, text=True)
        return done.returncode, done.stdout

    code, said = ask("example")
    assert (code, said.startswith("app@1: blocked\n  below_minimum")) == (1, True)
    assert (ask("example"), len(stub.requests)) == ((code, said), 3)
    assert ask("exampel")[0] == 2
    [run] = json.loads(service.get("/v1/runs"))["runs"]
    assert run["caller"] == f"amqp:{urlsplit(deployment.namespace.url).username}"


def test_the_release_gate_holds_a_build_to_the_named_baseline_and_prints_advisories(
    deployment, stub
):
    folder, cases = deployment.folder / "suite", numbered_cases(20)
    sections = {"targets": {"t": stub.target()}, "checks": [CONTAINS], "gate": RELEASE}
    deployment.configure(write_suite(folder, cases, **sections))
    deployment.start("api", "runner", "grader", "judge", "aggregator", "gate")

    def ask(build):
        command = [sys.executable, EXAMPLE, "example", build]
        done = subprocess.run(command, env=deployment.cli.env, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert ask("app@1")[0] == 3
    deployment.cli("baseline", "set", "main", "latest", expect=0)
    stub.script = ["no"]
    write_suite(folder, cases[1:], **sections)
    code, said = ask("app@2")
    assert (code, "19 new failures" in said, "advisory cases_changed" in said) == (1, True, True)


def test_an_absent_broker_is_not_taken_for_a_blocked_build(monkeypatch, capsys):
    monkeypatch.setenv("CALIBRANT_AMQP_URL", f"amqp://127.0.0.1:{free_port()}/")
    assert runpy.run_path(str(EXAMPLE))["main"]("example", "app@1") == 4
    assert "no verdict" in capsys.readouterr().err
