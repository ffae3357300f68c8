import asyncio
import json

from calibrant.services.api.gauges import measure_judges
from calibrant.services.cli.commands.lock import lock
from calibrant.shared.telemetry.metrics import Metrics
from tests.support.api import serving
from tests.support.judging import balanced_labels, block, reply, write_suite
from tests.support.servers import eventually

STATES = ("calibrated", "failed", "stale", "unmeasured")


def states(metrics):
    def value(dimension, state):
        labels = {"suite": "judged", "dimension": dimension, "state": state}
        return metrics.registry.get_sample_value("calibrant_judge_calibration", labels)

    return [state for name in ("sharp", "blunt") for state in STATES if value(name, state)]


async def test_the_gauges_follow_the_operators_files(tmp_path, stub, cli):
    def score(asked):
        good = "good" in block(asked.prompt, "answer")
        return reply(sharp=5 if good else 1, blunt=1 if good else 5)

    stub.script = score
    dimensions = {name: {"description": "Right?"} for name in ("sharp", "blunt")}
    judge = {"chain": [stub.target()], "dimensions": dimensions}
    suite = write_suite(tmp_path / "suite", judge, balanced_labels(*dimensions))
    async with serving(tmp_path, suite, workers=()) as api:
        await eventually(lambda: states(api.node.metrics) == ["unmeasured"] * 2)
        assert api.metric("judge_kappa_threshold", suite="judged") == 0.6

    metrics = Metrics()
    lock(suite)
    await asyncio.to_thread(cli, "calibrate", suite, "--commit")
    await measure_judges(metrics, [suite])
    assert states(metrics) == ["calibrated", "failed"]
    labels = {"suite": "judged", "dimension": "sharp"}
    assert metrics.registry.get_sample_value("calibrant_judge_kappa", labels) == 1

    spec = json.loads((suite / "suite.yaml").read_text())
    spec["judge"]["chain"][0]["model"] = "newer"
    (suite / "suite.yaml").write_text(json.dumps(spec))
    await measure_judges(metrics, [suite])
    assert states(metrics) == ["stale"] * 2

    (suite / "suite.yaml").write_text("{ broken")
    await measure_judges(metrics, [suite])
    assert states(metrics) == []
