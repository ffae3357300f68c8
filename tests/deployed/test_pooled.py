"""The six services behind a PgBouncer in transaction mode, which has three sessions for them."""

from tests.support.cli import numbered_cases, write_suite
from tests.support.deployment import Deployment
from tests.support.judging import reply
from tests.support.servers import sql


def test_a_whole_run_goes_through_a_pooler(tmp_path, postgres, pgbouncer, namespace, stub):
    stub.script = lambda request: reply(tone=4) if request.body["model"] == "judge" else "42"
    judge = {"chain": [stub.target(model="judge")], "dimensions": {"tone": {"description": "?"}}}
    target = stub.target(price={"input": 1, "output": 2})
    suite = write_suite(tmp_path / "suite", numbered_cases(100), targets={"t": target}, judge=judge)
    with Deployment(tmp_path, pgbouncer, namespace) as deployment:
        deployment.configure(suite)
        services = deployment.start()
        decided = deployment.decide()
        rows = deployment.rows(decided["run"])
        assert [service.logs("fault") for service in services] == [[]] * 6
    assert decided["verdict"] == "pass"
    assert [(row["output"], row["judge"]["tone"]["score"]) for row in rows] == [("42", 4)] * 100
    assert len(stub.requests) == 200
    assert sql(postgres, "SELECT count(*) FROM rows")[0][0] == 100
