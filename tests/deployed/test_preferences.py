"""A comparison by preference on six services."""

import pytest

from tests.support.preferring import choosing, is_good, mostly_better, write_sides


@pytest.mark.soak
def test_the_judge_service_compares_the_pairs(deployment, stub):
    stub.script = choosing(is_good)
    deployment.configure(write_sides(deployment.folder / "suite", stub, *mostly_better(8)))
    deployment.start()
    deployment.cli("run", "suite", "--no-judge")
    done = deployment.cli("compare", "old", "new", "--prefer", "helpful", "--json", expect=0)
    assert (done.json["win_rate"], done.json["unscored"]) == (0.75, 0)
    assert len(stub.requests) == 2 * (8 + 8)
    assert 'role="judge"' in deployment.running("judge")[0].get("/metrics")
