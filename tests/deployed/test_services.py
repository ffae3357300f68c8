"""Each service in its own process, on RabbitMQ and PostgreSQL, asked by a plain AMQP client."""

import json
from collections import Counter
from urllib.parse import urlsplit

from tests.support.cli import Cli, numbered_cases, write_lines, write_suite
from tests.support.providers import Reply, StubServer, completion, error
from tests.support.servers import sql, until

PRICE = {"input": 0, "output": 2000}  # The stub's five output tokens cost one cent.
WITHOUT_JUDGE = ("api", "runner", "grader", "aggregator", "gate")


def test_a_request_is_answered_once_and_the_services_stop_cleanly(deployment, stub):
    stub.script = lambda request: "42" if request.prompt < "q7" else "no"
    suite = write_suite(
        deployment.folder / "suite",
        numbered_cases(10),
        targets={"hosted": stub.target()},
        gate={"checks": {"contains": {"min_rate": 0.8}}},
    )
    deployment.configure(suite)
    services = deployment.start()
    namespace = deployment.namespace
    namespace.queues.add("watcher")
    with namespace.channel() as channel:
        channel.queue_declare(f"{namespace.name}.watcher", durable=True)
        channel.queue_bind(f"{namespace.name}.watcher", f"{namespace.name}.events", "run.*")

    decided = deployment.decide(request_id="build-812", subject="app@4f2c1e9")
    assert (decided["verdict"], decided["subject"]) == ("blocked", "app@4f2c1e9")
    assert [reason["code"] for reason in decided["reasons"]] == ["below_minimum"]
    assert [(e["type"], e["_to"]) for e in deployment.events] == [
        ("run.accepted", "corr"),
        ("run.decided", "corr"),
    ]

    deployment.events.clear()
    assert deployment.decide(request_id="build-812", subject="app@4f2c1e9") == decided
    assert len(stub.requests) == 10
    deployment.request(request_id="build-812", subject="another")
    assert "different body" in deployment.event("run.rejected", "build-812")["reason"]
    deployment.events.clear()
    other = deployment.decide(
        request_id="build-812", limit=1, user_id=urlsplit(namespace.url).username
    )
    assert other["run"] != decided["run"], "another caller's request id is its own"

    for fields, reason in [
        ({"suite": "exampel"}, "Did you mean `example`"),
        ({"targets": ["nope"]}, "no target `nope`"),
        ({"lane": "nope"}, "nope"),
        ({"argv": ["true"]}, "unknown field `argv`"),
    ]:
        assert reason in deployment.event("run.rejected", deployment.request(**fields))["reason"]

    with namespace.channel() as channel:
        topics = []
        while (event := channel.basic_get(f"{namespace.name}.watcher", auto_ack=True))[2]:
            assert event[0].routing_key == json.loads(event[2])["type"]
            topics.append(event[0].routing_key)
    assert Counter(topics) == {"run.accepted": 2, "run.decided": 2, "run.rejected": 5}

    for service in services:
        assert service.get("/healthz") == service.get("/readyz") == "ok\n"
        assert "calibrant_faults_total 0.0" in service.get("/metrics")
        assert service.stop() == 0
        lines = service.log_path.read_text().splitlines()
        assert {json.loads(line)["service"] for line in lines} == {service.name}


def test_rows_are_the_same_in_one_process_and_in_many(deployment, tmp_path):
    outputs = ["42", "41", "", "42\0 é \U0001f600"]
    lines = [{"case": f"c{n}", "output": outputs[n % 4], "latency_ms": n} for n in range(999)]
    suite = write_suite(
        tmp_path / "suite",
        numbered_cases(1000),
        targets={"old": {"kind": "recorded", "path": "old.jsonl"}},
    )
    write_lines(suite / "old.jsonl", lines)
    deployment.configure(suite)
    deployment.start(*WITHOUT_JUDGE, "runner")
    embedded = Cli(suite)
    embedded("run", "--out", "out", expect=3)
    assert deployment.rows(deployment.decide()["run"]) == embedded.rows()

    deployment.cli("run", suite, "--out", "out", expect=3)
    assert deployment.cli.rows() == embedded.rows()
    assert sql(deployment.database_url, "SELECT bool_and(served) FROM runs")[0][0]


def test_three_runners_keep_one_rate_limit_and_one_budget(deployment, stub):
    stub.script = [Reply(completion(), delay_s=0.05)]
    targets = {
        "requests": stub.target(concurrency=2, requests_per_minute=1200),
        "tokens": stub.target(concurrency=2, tokens_per_minute=15 * 1200, max_tokens=15),
        "priced": stub.target(concurrency=2, price=PRICE),
    }
    suite = write_suite(deployment.folder / "suite", numbered_cases(300), targets=targets)
    deployment.configure(suite)
    deployment.start(*WITHOUT_JUDGE, "runner", "runner")
    runners = deployment.running("runner")

    def calls_by_runner(target):
        series = f'calibrant_calls_total{{role="target",status="ok",target="{target}"}} '
        return [float(r.get("/metrics").partition(series)[2].split()[0]) for r in runners]

    for target in ("requests", "tokens"):
        stub.requests.clear()
        assert deployment.decide(targets=[target], limit=60)["verdict"] == "pass"
        assert all(calls_by_runner(target))
        # Twenty a second are allowed. A loaded machine can only make these calls later.
        times = [request.at for request in stub.requests]
        assert times[-1] - times[0] >= 0.85 * 59 / 20

    stub.requests.clear()
    decided = deployment.decide(targets=["priced"], budget_usd="1.00")
    assert decided["verdict"] == "inconclusive"
    assert all(calls_by_runner("priced"))
    assert 100 <= len(stub.requests) <= 100 + 3 * 2
    statuses = Counter(row["status"] for row in deployment.rows(decided["run"]))
    assert statuses == {"ok": len(stub.requests), "cancelled": 300 - len(stub.requests)}


def test_a_judge_outage_loses_no_answer_and_no_check_result(deployment, stub):
    stub.script = lambda request: "" if request.prompt == "q0" else "42"
    with StubServer([error(503)]) as model:
        judge = {
            "chain": [model.target(model="judge-model", retries=0, price=PRICE)],
            "dimensions": {"tone": {"description": "Is it polite?"}},
        }
        suite = write_suite(
            deployment.folder / "suite",
            numbered_cases(12),
            targets={"t": stub.target()},
            judge=judge,
        )
        deployment.configure(suite)
        deployment.start(*WITHOUT_JUDGE)
        request = deployment.request()
        waiting = "SELECT count(*) FROM work WHERE stage = 2"
        until(lambda: sql(deployment.database_url, waiting)[0][0] == 11)

        deployment.start("judge")
        decided = deployment.event("run.decided", request)
        assert decided["verdict"] == "inconclusive"
        before = deployment.rows(decided["run"])
        assert [row["checks"]["contains"]["outcome"] for row in before] == ["fail"] + ["pass"] * 11
        assert {row["judge"]["tone"]["score"] for row in before} == {None}

        model.script = [json.dumps({"scores": {"tone": {"reason": "Polite.", "score": 4}}})]
        deployment.cli("run", "--resume", decided["run"], "--out", "out", expect=0)
        after = deployment.cli.rows()
        assert [row["judge"]["tone"]["score"] for row in after] == [None] + [4] * 11
        assert [row["checks"] for row in after] == [row["checks"] for row in before]
        assert (after[1]["judged_by"]["model"], after[1]["judged_by"]["cost_usd"]) == (
            "judge-model",
            "0.01",
        )
        assert (len(stub.requests), len(model.requests)) == (12, 22)


def test_a_key_appears_in_no_message_table_log_or_report(deployment, stub):
    canary = "sk-canary-7f3a9c51e2"
    deployment.cli.env["CANARY_KEY"] = canary

    def echo(request):
        key = request.headers["Authorization"]
        return error(400, f"bad header {key}") if request.number % 2 else f"42 {key}"

    stub.script = echo
    keyed = stub.target(api_key_env="CANARY_KEY")
    judge = {"chain": [keyed | {"model": "other"}], "dimensions": {"tone": {"description": "?"}}}
    suite = write_suite(
        deployment.folder / "suite", numbered_cases(8), targets={"t": keyed}, judge=judge
    )
    deployment.configure(suite)
    deployment.start()
    deployment.running("grader")[0].stop()
    request = deployment.request()
    written = []

    def read_tables():
        url = deployment.database_url
        for (table,) in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            written.extend(repr(tuple(record)) for record in sql(url, f"SELECT * FROM {table}"))

    # With the grader stopped, the answers stay in its queue, where they can be read.
    with deployment.namespace.channel() as channel:
        queue, rows = f"{deployment.namespace.name}.grader", {}

        def all_read():
            if body := channel.basic_get(queue)[2]:
                written.append(body.decode())
                rows.update(json.loads(body).get("rows", {}))
            return len(rows) == 8

        until(all_read)
    read_tables()
    deployment.start("grader")
    decided = deployment.event("run.decided", request)
    read_tables()
    result = deployment.cli("report", decided["run"], "--out", "out")
    stub.script = lambda request: error(401, f"bad key {request.headers['Authorization']}")
    written += [json.dumps(deployment.decide()), result.out, result.err]
    written += [path.read_text() for path in (deployment.folder / "out").iterdir()]
    written += [service.log_path.read_text() for service in deployment.services]
    written += [deployment.running(name)[0].get("/metrics") for name in ("runner", "judge")]

    everything = "\n".join(written)
    assert stub.requests[0].headers["Authorization"] == f"Bearer {canary}"
    assert "bad header" in everything
    assert "bad key" in everything
    assert canary not in everything


def test_what_cannot_be_decoded_is_parked_listed_and_replayed(deployment):
    deployment.start("api", "grader")
    deployment.publish(b"\xff not JSON")
    deployment.publish({"type": "work", "version": 2, "run": "r"}, queue="grader")

    def parked():
        letters = deployment.cli("dlq", "list", "--json", expect=0).json
        return len(letters) == 2 and sorted(letter["queue"] for letter in letters)

    assert until(parked) == ["grader", "requests"]
    assert "2 replayed" in deployment.cli("dlq", "replay", expect=0).err
    until(lambda: len(deployment.running("grader")[0].logs("message parked")) == 2)


def test_one_service_alone_needs_a_broker(cli):
    assert "CALIBRANT_AMQP_URL" in cli("serve", "runner", expect=2).err


def test_one_run_or_requester_in_trouble_holds_up_no_other(deployment, stub):
    suites = [
        write_suite(
            deployment.folder / name, numbered_cases(3), name=name, targets={"t": stub.target()}
        )
        for name in ("newer", "example")
    ]
    deployment.configure(*suites)
    full = f"{deployment.namespace.name}.full"
    deployment.namespace.queues.add("full")
    with deployment.namespace.channel() as channel:
        limits = {"x-max-length": 0, "x-overflow": "reject-publish"}
        channel.queue_declare(full, durable=True, arguments=limits)

    deployment.start("api")
    deployment.event("run.accepted", deployment.request("newer"))
    unknown_format = """UPDATE documents SET body = '{"format_version": 2}' WHERE body <> ''"""
    sql(deployment.database_url, unknown_format)
    deployment.publish({"request_id": "unheard", "suite": "example"}, reply_to=full)
    deployment.start("runner", "grader", "aggregator", "gate")

    assert deployment.decide()["verdict"] == "pass"
    undecided = "SELECT suite FROM runs WHERE state <> 'decided' UNION ALL SELECT id FROM outbox"
    until(lambda: sql(deployment.database_url, undecided) == [("newer",)])


def test_a_run_that_the_services_left_is_finished_by_a_resume(deployment, stub):
    suite = write_suite(
        deployment.folder / "suite", numbered_cases(3), targets={"t": stub.target()}
    )
    deployment.configure(suite)
    [api] = deployment.start("api")
    run = deployment.event("run.accepted", deployment.request())["run"]
    api.stop()
    deployment.cli("run", "--resume", run, expect=0)
    assert len(stub.requests) == 3
