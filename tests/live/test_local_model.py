"""`make test-live`: the main job against a real model, served by `transformers serve`."""

import os

import pytest

from deploy.stack.servers import Server, free_port
from tests.support.cli import write_suite

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo"}

pytestmark = [pytest.mark.live, pytest.mark.timeout(1800)]


@pytest.fixture
def base_url(tmp_path):
    port = free_port()
    command = [os.environ["CALIBRANT_LIVE_SERVER"], "serve", MODEL, "--dtype", "float32"]
    with Server([*command, "--host", "127.0.0.1", "--port", port], port, tmp_path / "model.log"):
        yield f"http://127.0.0.1:{port}/v1"


def test_a_real_model_is_called_graded_and_priced(cli, base_url):
    cases = [
        {"id": country, "input": f"What is the capital of {country}?", "expected": capital}
        for country, capital in CAPITALS.items()
    ]
    model = {"kind": "openai", "base_url": base_url, "model": MODEL, "temperature": 0}
    model |= {"concurrency": 1, "timeout_s": 600, "price": {"input": 1, "output": 2}}
    targets = {"whole": model | {"max_tokens": 30}, "cut": model | {"max_tokens": 2}}
    write_suite(cli.folder, cases, targets=targets)

    print(cli("run", "--out", "out", expect=0).out)

    cards = cli.scorecard()["targets"]
    assert cards["whole"]["checks"]["contains"]["passed"] >= 3
    assert cards["cut"]["statuses"]["truncated"] == 4
    for row in cli.rows():
        usage = row["usage"]
        assert usage["input"] > 0 < usage["output"]
        assert float(row["cost_usd"]) == (usage["input"] + 2 * usage["output"]) / 1e6
