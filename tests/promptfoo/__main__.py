"""`make promptfoo`: each suite in the real promptfoo and after import, against one stub."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.bench.peers import NO_TELEMETRY, install_promptfoo
from tests.promptfoo.outcomes import RECORD, after_import
from tests.promptfoo.stub import KEYS, SUITES, copy_suite, serving
from tests.support.cli import Cli, clean_environment

_ERRED = 2


def in_promptfoo(config, server):
    home = config.parent
    command = [install_promptfoo(), "eval", "-c", config, "-o", "results.json", "--no-cache"]
    env = clean_environment(**NO_TELEMETRY, **KEYS, PROMPTFOO_CONFIG_DIR=str(home / "state"))
    # promptfoo reports that its telemetry is off. As its proxy, the stub refuses that request.
    for name in ("http_proxy", "https_proxy"):
        env[name] = env[name.upper()] = f"http://127.0.0.1:{server.server_port}"
    env["no_proxy"] = env["NO_PROXY"] = "127.0.0.1"
    env = {name: value for name, value in env.items() if not name.lower().startswith("npm_config")}
    done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True, timeout=300)
    if not (home / "results.json").exists():
        sys.exit(done.stdout + done.stderr)
    results = json.loads((home / "results.json").read_text())["results"]["results"]
    columns, outcomes = {}, {}
    for result in sorted(results, key=lambda each: (each["promptIdx"], each["testIdx"])):
        label = result["provider"]["label"]
        own = columns.setdefault(label, {})
        key = f"{label}, prompt {own.setdefault(result['promptIdx'], len(own) + 1)}"
        letter = "P" if result["success"] else "E" if result["failureReason"] == _ERRED else "F"
        outcomes[key] = outcomes.get(key, "") + letter
    return outcomes


def taken_requests(server):
    """Since the last time, without the differences that mean nothing to a provider."""
    bodies, server.requests = server.requests, []
    return Counter(json.dumps(_plain(body), sort_keys=True) for body in bodies)


def _plain(value):
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], dict) and value[0].get("type") == "text":
            return value[0]["text"]
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {k: _plain(v) for k, v in value.items() if (k, v) != ("stream", False) and v != {}}
    return float(value) if type(value) is int else value


def main():
    record, agree = {}, True
    with tempfile.TemporaryDirectory() as scratch, serving() as server:
        for name in sorted(folder.name for folder in SUITES.iterdir()):
            config = copy_suite(name, Path(scratch), server)
            record[name] = theirs = in_promptfoo(config, server)
            they_sent = taken_requests(server)
            ours = after_import(Cli(config.parent, **KEYS), config)
            we_sent = taken_requests(server)
            letters = Counter("".join(theirs.values()))
            same = ours == theirs and we_sent == they_sent and not letters["E"]
            verdict = "the same outcomes and requests" if same else "DIFFERENT"
            print(f"{name:12}{letters['P']:4} pass{letters['F']:4} fail   {verdict}")
            for key in sorted(ours.keys() | theirs.keys()):
                if ours.get(key) != theirs.get(key) or letters["E"]:
                    print(
                        f"  {key}\n    promptfoo {theirs.get(key)}\n    imported  {ours.get(key)}"
                    )
            for who, only in (("promptfoo", they_sent - we_sent), ("we", we_sent - they_sent)):
                for body in sorted(only)[:5]:
                    print(f"  only {who} sent {body}")
            agree &= same
    RECORD.write_text(json.dumps(record, indent=2) + "\n")
    sys.exit(0 if agree else 1)


main()
