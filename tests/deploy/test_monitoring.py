"""The rules and the metrics, as far as they can be tested without running services."""

import re
import subprocess
from pathlib import Path

from prometheus_client import generate_latest
from ruamel.yaml import YAML

from calibrant.shared.telemetry.metrics import MOST_SERIES, Metrics
from deploy.stack.prometheus import RULES
from deploy.stack.servers import find
from tests.support.monitoring import DEPLOY, dashboard_queries, rules, scaling_queries
from tests.support.servers import need

DOCS = Path(__file__).parents[2] / "docs"
RULE_TESTS = sorted(RULES.parent.glob("*_test.yml"))


def test_the_rules_pass_their_tests(monkeypatch):
    monkeypatch.setenv("GOGC", "1000")  # Its heap is small, so by default it collects all the time.
    need(find("promtool"), "needs promtool: `apt install prometheus`")
    result = subprocess.run(["promtool", "test", "rules", *RULE_TESTS], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_every_alert_is_seen_to_fire_and_is_in_the_runbook():
    alerts = {rule["alert"] for rule in rules("alert")}
    checks = [
        check
        for path in RULE_TESTS
        for test in YAML().load(path)["tests"]
        for check in test.get("alert_rule_test", ())
    ]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == alerts
    runbook = (DOCS / "runbook.md").read_text()
    assert [alert for alert in alerts if f"`{alert}`" not in runbook] == []


def test_kubernetes_has_the_same_rules():
    files = sorted(RULES.glob("*.yml"))
    groups = [group for path in files for group in YAML().load(path)["groups"]]
    written = YAML().load(DEPLOY / "kubernetes" / "rules.yaml")["spec"]["groups"]
    assert written == groups, "run deploy/kubernetes/write-rules"


def test_every_counter_is_copied_as_the_one_that_is_tested():
    copies = [rule for rule in rules("record") if rule["record"].startswith("from_zero:")]
    shapes = {rule["expr"].replace(rule["record"].partition(":")[2], "") for rule in copies}
    assert len(shapes) == 1 < len(copies)


def test_no_rule_adds_up_installations():
    aggregation = r"\b(?:sum|max|min|avg|count|group)\b(?! by \(installation\b)"
    assert [rule for rule in rules("expr") if re.search(aggregation, rule["expr"])] == []


def test_every_series_in_a_dashboard_or_a_scaler_is_of_the_chosen_installation():
    unchosen = r'\b(?:calibrant_\w+|process_\w+|up)\b(?!{installation=~?"chosen")'
    queries = [*dashboard_queries("chosen"), *scaling_queries("chosen")]
    found = {name for name, query, _ in queries if re.search(unchosen, query)}
    assert found == {"installation"}  # The menu itself.


def test_every_metric_that_a_rule_or_a_panel_names_exists():
    known = {family.name for family in Metrics().registry.collect()}
    queries = [query for _, query, _ in (*dashboard_queries(), *scaling_queries(""))]
    text = " ".join([*queries, *(rule["expr"] for rule in rules("expr"))])
    named = set(re.findall(r"(?:\w+:)?calibrant_\w+", text)) - {
        r["record"] for r in rules("record")
    }
    assert {re.sub(r"_(total|bucket)$", "", name) for name in named} <= known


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
