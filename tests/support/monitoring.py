"""Asking a real Prometheus what the dashboards, the alerts and the scalers would ask."""

import json
import re
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import pytest
from ruamel.yaml import YAML

from deploy.stack.prometheus import RULES
from tests.support.servers import until

DEPLOY = Path(__file__).parents[2] / "deploy"


def dashboard_queries(installation=".*"):
    """Each query, with the labels that its legend names."""

    def filled(query):
        query = re.sub(r"\$(__range|__rate_interval)", "1h", query)
        return re.sub(r"\$(suite|target|team)", ".*", query).replace("$installation", installation)

    for path in sorted((DEPLOY / "grafana" / "dashboards").glob("*.json")):
        dashboard = json.loads(path.read_text())
        for panel in dashboard["panels"]:
            for target in panel.get("targets", ()):
                labels = re.findall(r"{{(\w+)}}", target["legendFormat"])
                yield panel["title"], filled(target["expr"]), labels
        for variable in dashboard["templating"]["list"]:
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            yield variable["name"], f"count by ({label}) ({filled(series)})", [label]


def rules(kind):
    """Those that have `alert`, or those that have `record`."""
    groups = [group for path in RULES.glob("*.yml") for group in YAML().load(path)["groups"]]
    return [rule for group in groups for rule in group["rules"] if kind in rule]


def alert_queries():
    """Each alert with its thresholds taken away, so that it holds whenever its series exist."""
    for rule in rules("alert"):
        labels = re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])
        query = re.sub(r"(==|>=?|<) [\d.]+", "> -Inf", rule["expr"]).replace(">=", "+")
        query = query.replace(" offset 1d", "")  # No series of a test is a day old.
        yield rule["alert"], query.replace("unless", "and").replace("< on", "+ on"), labels


def scaling_queries(installation):
    for scaler in YAML().load_all(DEPLOY / "kubernetes" / "scaling.yaml"):
        query = scaler["spec"]["triggers"][0]["metadata"]["query"]
        yield (
            scaler["metadata"]["name"],
            query.replace("set in kustomization.yaml", installation),
            [],
        )


def ask(prometheus, query):
    url = f"{prometheus.url}/api/v1/query?{urlencode({'query': query})}"
    with urllib.request.urlopen(url, timeout=60) as response:
        return json.load(response)["data"]["result"]


def value(prometheus, query):
    return next((float(series["value"][1]) for series in ask(prometheus, query)), None)


def wait_for_the_ledger(prometheus, api, installation="main"):
    """Until the rules have recorded all that the API says was spent, which it gives by team."""
    report = json.loads(api.get("/v1/spend"))
    teams = {**report["teams"], "": report["no_team"] or {"usd": 0}}
    spent = {team: float(spend["usd"]) for team, spend in teams.items()}

    def shows(name, unless_absent):
        series = f'team:calibrant_{name}_usd{{installation="{installation}"}}'
        total = value(prometheus, f"sum({series}){unless_absent}")
        return total == pytest.approx(sum(spent.values()))

    until(lambda: shows("ledger", "") and shows("month_spend", " or vector(0)"), what=spent)
    return spent


def hurried_rules(folder):
    """The deployment's rules, with a second for their half minute."""
    folder.mkdir()
    for path in RULES.glob("*.yml"):
        text = re.sub(r"\b(15|30|45)s\b", lambda m: f"{int(m[1]) * 1000 // 30}ms", path.read_text())
        (folder / path.name).write_text(text)
    return folder
