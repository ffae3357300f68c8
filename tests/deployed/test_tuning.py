"""Separate calls and held-out labels on six services."""

import pytest

from tests.services.cli.test_separate_calls import LABELS, RUBRIC, asked, sound, write
from tests.support.providers import error


@pytest.mark.soak
def test_the_services_seal_held_out_scores_and_resume_a_row_by_dimension(deployment, stub):
    cli, stub.script = deployment.cli, sound
    chain = [stub.target(price={"input": 1, "output": 1})]
    write(cli, chain, labels=LABELS, checks=[{"kind": "contains"}], held_out=0.5)
    deployment.configure(cli.folder)
    api, *_ = deployment.start()
    cli("lock", expect=0)
    measured = cli("calibrate", "--commit", "--json", expect=0).json
    assert [each["kappa"] for each in measured["dimensions"].values()] == [1, 1]
    for run in measured["runs"]:
        rows = api.get(f"/v1/runs/{run}/rows")
        assert '"score":null' in rows
        assert "because" not in rows + api.get(f"/runs/{run}")
        assert "have been used 1 time." in api.get(f"/runs/{run}")

    stub.script = lambda request: error(400) if asked(request) == "persona" else sound(request)
    run = cli("run", "--json", expect=3).json["run"]
    assert "have been used 1 time." in api.get(f"/runs/{run}")
    stub.script = sound
    stub.requests.clear()
    cli("run", "--resume", run, expect=0)
    assert list(map(asked, stub.requests)) == ["persona"] * 3

    controls = cli("audit", "--json").json["controls"]
    assert set(controls["right"]["scores"]) == set(RUBRIC)
