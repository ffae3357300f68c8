"""The rules and the metrics, as far as they can be tested without running services."""

import subprocess
from pathlib import Path

from prometheus_client import generate_latest
from ruamel.yaml import YAML

from calibrant.shared.telemetry.metrics import MOST_SERIES, Metrics
from deploy.stack.prometheus import RULES
from deploy.stack.servers import find
from tests.support.servers import need

DOCS = Path(__file__).parents[2] / "docs"
RULE_TESTS = RULES.parent / "rules_test.yml"


def test_the_rules_pass_their_tests():
    need(find("promtool"), "needs promtool: `apt install prometheus`")
    result = subprocess.run(["promtool", "test", "rules", RULE_TESTS], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_every_alert_is_seen_to_fire_and_is_in_the_runbook():
    groups = YAML().load(RULES / "alerts.yml")["groups"]
    alerts = {rule["alert"] for group in groups for rule in group["rules"]}
    checks = [
        check for test in YAML().load(RULE_TESTS)["tests"] for check in test["alert_rule_test"]
    ]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == alerts
    runbook = (DOCS / "runbook.md").read_text()
    assert [alert for alert in alerts if f"`{alert}`" not in runbook] == []


def test_every_metric_is_documented():
    page = (DOCS / "metrics.md").read_text()
    names = [family.name.removeprefix("calibrant_") for family in Metrics().registry.collect()]
    assert [name for name in names if f"| `{name}" not in page] == []


def test_names_without_end_share_one_series_and_lose_no_count():
    metrics = Metrics()
    for n in (*range(MOST_SERIES + 50), 0):
        metrics.verdicts.labels(f"suite-{n}", "default", "pass").inc()
    lines = generate_latest(metrics.registry).decode().splitlines()
    series = [line for line in lines if line.startswith("calibrant_verdicts_total")]
    assert len(series) == MOST_SERIES + 1
    assert series[0].endswith('suite="suite-0",verdict="pass"} 2.0')
    assert series[-1].endswith('suite="other",verdict="other"} 50.0')
