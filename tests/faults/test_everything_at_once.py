"""One team's episodes and another's monitor, while every service and both servers fail in turn."""

import json
import threading
import urllib.request
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest

from tests.faults import faults
from tests.faults.trial import CONCURRENCY, SCORES
from tests.support.cli import numbered_cases, write_suite
from tests.support.otlp import Tracing, as_protobuf
from tests.support.providers import StubServer
from tests.support.servers import until
from tests.support.teams import teams
from tests.support.traces import conversation

EPISODES, STEPS, TRACES, WINDOW = 3000, 3, 600, 50
PRICE = {"input": 1, "output": 1}
TONE = {"tone": {"description": "Is it polite?"}}


class Production(threading.Thread):
    """Keeps pace with the run, and sends each export until it is acknowledged."""

    def __init__(self, trial):
        super().__init__(daemon=True)
        self.trial, self.sent, self.stop = trial, [], threading.Event()

    def run(self):
        tracing = Tracing()
        while len(self.sent) < TRACES and not self.stop.wait(0.05):
            if len(self.sent) / TRACES > 2 * len(self.trial.model.requests) / (EPISODES * STEPS):
                continue
            ids = [conversation(tracing, "Why?", "rude" if n == 0 else "kind") for n in range(10)]
            body = as_protobuf(tracing.take())
            while not self._acknowledged(body) and not self.stop.wait(0.2):
                pass
            self.sent += ids

    def _acknowledged(self, body):
        headers = {"Authorization": "Bearer secret-blue", "Content-Type": "application/x-protobuf"}
        try:
            url = f"{self.trial.service('api').url}/v1/traces"
            with urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=30):
                return True
        except (OSError, HTTPException, IndexError, AttributeError):  # No api is up yet.
            return False


@pytest.mark.soak
@pytest.mark.timeout(900)
def test_episodes_teams_and_a_monitor_lose_nothing(trial, monkeypatch):
    deployment, user = trial.deployment, urlsplit(trial.broker.url).username
    watching = trial.enter_context(StubServer([SCORES]))
    episodes = write_suite(
        deployment.folder / "episodes",
        numbered_cases(EPISODES, turns=["Go on."] * (STEPS - 1)),
        targets={"t": trial.model.target(concurrency=CONCURRENCY, price=PRICE)},
    )
    watched = write_suite(
        deployment.folder / "watched",
        numbered_cases(1),
        name="watched",
        checks=[{"name": "polite", "kind": "forbidden_phrases", "phrases": ["rude"]}],
        judge={"chain": [watching.target(model="judge", price=PRICE)], "dimensions": TONE},
    )
    sections = teams(
        monkeypatch,
        red={"suites": ["example"], "amqp_users": [user], "monthly_budget_usd": 100},
        blue={"suites": ["watched"], "monthly_budget_usd": 100},
    )
    live = {"suite": "watched", "quiet_s": 0.5, "window": {"traces": WINDOW}}
    deployment.configure(episodes, watched, monitors={"live": live}, **sections)
    deployment.cli.env |= {t["token_env"]: f"secret-{t['name']}" for t in sections["tokens"]}
    trial.start()
    trial.rows = EPISODES * STEPS
    trial.submit = lambda: setattr(trial, "request", deployment.request(user_id=user))
    production = Production(trial)
    trial.callback(production.stop.set)
    production.start()

    servers = [faults.kill_broker, faults.crash_database, faults.cut_connections]
    trial.run([*faults.KILLS, *servers, faults.send_rubbish])
    decided = deployment.event("run.decided", trial.request, 600)
    production.join(300)
    windows = TRACES // WINDOW
    until(lambda: trial.ask("SELECT count(verdict) FROM results") == [(1 + windows,)], 300)

    rows = deployment.rows(decided["run"])
    assert (decided["verdict"], decided["team"]) == ("pass", "red")
    assert [(row["case"], len(row["messages"])) for row in rows] == [
        (f"c{n}", 2 * STEPS) for n in range(EPISODES)
    ]
    stored = trial.ask(f"SELECT body FROM rows WHERE run <> '{decided['run']}'")
    scored = [json.loads(body) for (body,) in stored]
    assert sorted(row["case"] for row in scored) == sorted(production.sent)
    assert sum(row["checks"]["polite"]["outcome"] == "fail" for row in scored) == TRACES // 10
    assert {row["judge"]["tone"]["score"] for row in scored} == {4}
    assert trial.ask("SELECT count(*) FROM rate_windows") == [(windows,)]

    charged = dict(trial.ask("SELECT team, sum(calls) FROM ledger GROUP BY team"))
    made = {"red": len(trial.model.requests), "blue": len(watching.requests)}
    print(f"calls made: {made}, charged: {charged}")
    assert 0 <= made["red"] - EPISODES * STEPS <= trial.may_repeat["runner"] * STEPS
    assert 0 <= made["blue"] - TRACES <= trial.may_repeat["judge"]
    assert 0 <= made["red"] - charged["red"] <= trial.may_repeat["runner"]
    assert 0 <= made["blue"] - charged["blue"] <= trial.may_repeat["judge"]
