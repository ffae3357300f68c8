"""A true rate from labels, on six services."""

import pytest

from tests.support.estimates import label, safety, write_lenient_suite


@pytest.mark.soak
def test_a_server_gives_the_estimate_of_a_labelled_run_and_of_its_answers_again(deployment, stub):
    suite = write_lenient_suite(deployment.folder / "suite", stub)
    deployment.configure(suite)
    deployment.start()
    first = deployment.decide("judged")["run"]
    label(deployment.cli, suite)
    found = safety(deployment.cli("estimate", first, "--json", expect=0).json)
    assert found["labelled"] == 30
    second = deployment.decide("judged")["run"]
    (suite / "labels.jsonl").unlink()
    for run in (first, second):
        assert safety(deployment.cli("report", run, "--json", expect=0).json)["estimate"] == found
