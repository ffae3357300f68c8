"""Embeddings on six services."""

from collections import Counter
from decimal import Decimal

from tests.support.cli import numbered_cases, write_suite
from tests.support.providers import HANG, StubServer, embeddings
from tests.support.servers import until

CLOSE = {"name": "close", "kind": "similarity", "metric": "embedding", "min_score": 0.9}


def test_a_slow_model_delays_no_other_run_and_a_dead_grader_repeats_only_its_calls(
    deployment, stub
):
    stub.script = lambda request: f"silent {request.prompt[1:]}"
    with StubServer(lambda r: HANG if r.number in (10, 11) else embeddings(r)) as vectors:
        sections = {
            "cases": numbered_cases(30, expected="listen"),
            "targets": {"hosted": stub.target()},
        }
        model = vectors.target(concurrency=2, price={"input": 500, "output": 0})
        gate = {"checks": {"close": {"min_mean": 0.9}}}
        deployment.configure(
            write_suite(
                deployment.folder / "a", **sections, checks=[CLOSE], embeddings=model, gate=gate
            ),
            write_suite(deployment.folder / "b", **sections, name="plain"),
        )
        deployment.start(CALIBRANT_LEASE_S="2")
        request = deployment.request()
        until(lambda: len(vectors.requests) == 12)
        assert deployment.decide("plain")["verdict"] == "pass"
        deployment.running("grader")[0].kill()
        [grader] = deployment.start("grader", CALIBRANT_LEASE_S="2")
        decided = deployment.event("run.decided", request)

    assert decided["verdict"] == "pass"
    asked = Counter(request.body["input"][0] for request in vectors.requests)
    assert Counter(asked.values()) == {1: 28, 2: 2}
    rows = deployment.rows(decided["run"])
    assert sum(Decimal(row["embedded"]["cost_usd"]) for row in rows) == Decimal("0.3")
    assert 'role="embeddings"' in grader.get("/metrics")
