"""`make test-live`: the main job against a real model, served by `transformers serve`."""

import pytest

from tests.support.cli import write_suite

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo"}
CASES = [
    {"id": country, "input": f"What is the capital of {country}?", "expected": capital}
    for country, capital in CAPITALS.items()
]

pytestmark = [pytest.mark.live, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def model(serve):
    with serve(MODEL) as target:
        yield target


def test_a_real_model_is_called_graded_and_priced(cli, model):
    targets = {"whole": model | {"max_tokens": 30}, "cut": model | {"max_tokens": 2}}
    write_suite(cli.folder, CASES, targets=targets)

    print(cli("run", "--out", "out", expect=0).out)

    cards = cli.scorecard()["targets"]
    assert cards["whole"]["checks"]["contains"]["passed"] >= 3
    assert cards["cut"]["statuses"]["truncated"] == 4
    for row in cli.rows():
        usage = row["usage"]
        assert usage["input"] > 0 < usage["output"]
        assert float(row["cost_usd"]) == (usage["input"] + 2 * usage["output"]) / 1e6


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_stream_gives_the_same_text_and_usage_as_the_plain_call(cli, model, api):
    plain = model | {"api": api}
    targets = {"plain": plain, "streamed": plain | {"stream": True}}
    variants = {"whole": {"max_tokens": 30}, "cut": {"max_tokens": 2}}
    # One run for each, since the server would make two targets wait for each other.
    rows = {}
    for name, target in targets.items():
        write_suite(cli.folder, CASES[:2], targets={name: target}, variants=variants)
        print(cli("run", "--out", name, expect=0).out)
        rows[name] = cli.rows(name)

    results = [(row["status"], row["checks"]["contains"]["outcome"]) for row in rows["streamed"]]
    assert results == [("ok", "pass"), ("truncated", "fail")] * 2
    for plain_row, streamed in zip(*rows.values(), strict=True):
        assert plain_row["usage"]["input"] > 0 < plain_row["usage"]["output"]
        for field in ("status", "output", "usage", "cost_usd", "finish_reason"):
            assert streamed[field] == plain_row[field], field
        assert 0 < streamed["first_token_ms"] <= streamed["latency_ms"]
        assert "first_token_ms" not in plain_row
