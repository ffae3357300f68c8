"""One cheap check on every row, beside a bare loop and beside other harnesses."""

from tests.bench.contenders import (
    ROUNDS,
    ROWS,
    bare,
    beside,
    request_to_verdict,
    run_embedded,
    services,
    show,
    suite,
)
from tests.bench.peers import time_inspect, time_promptfoo, time_pydantic_evals
from tests.bench.timing import calling, stub

LONG_ROUNDS = 3
SLOW_S, WIDE = 0.2, 256


def _embedded(folder, url, concurrency=64):
    return run_embedded(folder / "s", url, ROWS, concurrency)


def _on_services(folder, url, concurrency=64):
    with services(folder, suite(folder / "s", url, ROWS, concurrency)) as deployment:
        return request_to_verdict(deployment, "s", ROWS)


def embedded(folder):
    with stub() as url:
        rounds = [
            (bare(url, folder), _embedded(folder, url), bare(url, folder, loop="asyncio"))
            for _ in range(ROUNDS)
        ]
    beside("Calibrant, embedded", [(limit, ours) for limit, ours, _ in rounds])
    beside("Calibrant, embedded", [(limit, ours) for _, ours, limit in rounds], "asyncio's loop")


def pydantic(folder):
    with stub() as url:
        rounds = [
            (time_pydantic_evals(url, folder, ROWS), _embedded(folder, url))
            for _ in range(LONG_ROUNDS)
        ]
    beside("Calibrant, embedded", rounds, "pydantic-evals 2.82")


def peers(folder):
    """They are given a tenth of the rows."""
    with stub() as url:
        for name, timed in {
            "promptfoo 0.126": time_promptfoo,
            "Inspect AI 0.3.298": time_inspect,
        }.items():
            rounds = [(timed(url, folder, ROWS // 10), _embedded(folder, url))]
            beside("Calibrant, embedded", rounds, name)


def deployed(folder):
    with stub() as url:
        rounds = [(bare(url, folder), _on_services(folder, url)) for _ in range(ROUNDS)]
    beside("Calibrant, six services", rounds)


def latency(folder):
    _with_slow_model(folder, "embedded", _embedded)


def providers(folder):
    _with_slow_model(folder, "six services", _on_services)
    with stub(2, spread=0.75) as url:
        ours = run_embedded(folder / "s", url, ROWS // 4, WIDE)
    show("0.5 to 3.5 s stub, embedded", ours, f"{ours.rate / (WIDE / 2):.0%} of the ideal")


def _with_slow_model(folder, name, run):
    whole, calls = [], []
    with stub(SLOW_S) as url:
        for _ in range(LONG_ROUNDS):
            limit, its_calls = bare(url, folder, ROWS, WIDE), calling(url, ROWS)
            whole.append((limit, run(folder, url, WIDE)))
            calls.append((its_calls, calling(url, ROWS)))
    beside(f"200 ms stub, {name}", whole)
    beside("first call to last answer", calls)
