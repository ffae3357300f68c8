import asyncio
from collections import Counter
from decimal import Decimal

from tests.support.deployment import Deployment
from tests.support.episodes import PRICE, adder, counter_suite, events
from tests.support.servers import sql, until

ROWS, AT_ONCE = 24, 4


def test_killing_a_runner_repeats_only_the_episodes_in_flight(tmp_path, postgres, namespace, stub):
    stuck = []

    async def script(request):
        """From the tenth case on, the first runner waits for ever at an episode's third step."""
        messages = request.body["messages"]
        if len(messages) == 5 and int(messages[0]["content"].split()[1]) >= 10 and not killed:
            stuck.append(messages[0]["content"].split()[1])
            await asyncio.sleep(3600)
        return adder(request)

    stub.script, killed = script, False
    cases = [{"input": f"add {n} 1", "turns": ["add 100"]} for n in range(ROWS)]
    suite = counter_suite(tmp_path / "suite", stub.target(concurrency=AT_ONCE, price=PRICE), cases)
    with Deployment(tmp_path, postgres, namespace, CALIBRANT_LEASE_S="2") as deployment:
        deployment.configure(suite)
        deployment.start()
        request = deployment.request()
        until(lambda: len(stuck) == AT_ONCE)
        deployment.running("runner")[0].kill()
        killed = True
        deployment.start("runner")
        decided = deployment.event("run.decided", request)
        rows = deployment.rows(decided["run"])

    assert [row["state"] for row in rows] == [{"total": n + 101} for n in range(ROWS)]
    assert {row["checks"]["contains"]["outcome"] for row in rows} == {"pass"}
    again = Counter(events(suite, "make")) - Counter(row["case"] for row in rows)
    assert again == Counter(f"c{n}" for n in stuck)
    [[spent]] = sql(postgres, "SELECT spent FROM runs")
    assert Decimal(spent).scaleb(-12) == Decimal("0.01") * (5 * ROWS + 2 * AT_ONCE)
