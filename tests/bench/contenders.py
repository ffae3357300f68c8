"""The cheap check's suite, the ways to run it, and how their timings are printed."""

import shutil
import sys
import time
from contextlib import contextmanager

from tests.bench.timing import HERE, Timing, time_process
from tests.bench.traces import SCALE
from tests.support.cli import COMMAND, clean_environment, write_suite
from tests.support.deployment import Deployment
from tests.support.servers import Namespace, fresh_database

ROWS = round(20_000 * SCALE)
ROUNDS = 5


def show(name, timing, note=""):
    memory = f"{timing.peak_mb:6.0f} MB" if timing.peak_mb else " " * 9
    figures = f"{timing.rows:8,} rows {timing.seconds:7.2f} s {timing.rate:7,.0f} rows/s {memory}"
    cpu = f"{timing.cpu_s / timing.rows * 1e6:7,.0f} µs of CPU a row" if timing.cpu_s else ""
    print(f"{name:32}{figures} {cpu:23}  {note}", flush=True)


def median(timings):
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def share(ours, limits):
    """Each round is held against its own bare loop, since a shared host's speed drifts."""
    ratios = sorted(one.rate / limit.rate for one, limit in zip(ours, limits, strict=True))
    return f"{ratios[len(ratios) // 2]:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"


def suite(folder, url, rows, concurrency=64):
    cases = ({"id": f"c{n}", "input": f"q{n}", "expected": f"Route q{n}"} for n in range(rows))
    target = {"kind": "openai", "base_url": url, "model": "stub", "concurrency": concurrency}
    gate = {"checks": {"contains": {"min_rate": 1}}}
    return write_suite(folder, cases, name=folder.name, targets={"stub": target}, gate=gate)


def bare(url, folder, rows=ROWS, concurrency=64, loop="uvloop"):
    command = [sys.executable, HERE / "loops/bare.py", url, rows, concurrency, loop]
    return time_process(command, rows, folder, clean_environment())


def run_embedded(folder, url, rows, concurrency=64):
    suite(folder, url, rows, concurrency)
    timing = time_process([COMMAND, "run", "--out", "out"], rows, folder, clean_environment())
    with (folder / "out/rows.jsonl").open() as exported:
        assert sum(1 for _ in exported) == rows
    shutil.rmtree(folder)
    return timing


@contextmanager
def services(folder, *suites, runners=1, **variables):
    with (
        fresh_database() as database,
        Namespace() as namespace,
        Deployment(folder, database, namespace, **variables) as deployment,
    ):
        deployment.configure(*suites)
        deployment.start("api", "grader", "judge", "aggregator", "gate", *["runner"] * runners)
        yield deployment


def request_to_verdict(deployment, name, rows):
    started = time.perf_counter()
    assert deployment.event("run.decided", deployment.request(name), 600)["verdict"] == "pass"
    return Timing(rows, time.perf_counter() - started)


def beside(name, rounds, limit_name="bare loop"):
    """Each round is the limit's timing and then Calibrant's."""
    limits, ours = zip(*rounds, strict=True)
    show(limit_name, median(limits))
    show(name, median(ours), f"{share(ours, limits)} times the rate of {limit_name}")
