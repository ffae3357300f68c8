"""Variants and chosen cases on six services, asked for over AMQP and by the command."""

from tests.support.cli import numbered_cases, write_suite
from tests.support.providers import Reply, completion


def test_the_cases_that_one_variant_failed_are_run_again(deployment, stub):
    def script(request):
        wrong = len(request.body["messages"]) == 2 and request.prompt in ("q1", "q4", "q5")
        return Reply(completion("no" if wrong else "42"), delay_s=0.01)

    stub.script = script
    suite = write_suite(
        deployment.folder / "suite",
        numbered_cases(6),
        targets={"m": stub.target(concurrency=1)},
        variants={"plain": {}, "terse": {"system": {"file": "terse.md"}}},
        gate={"checks": {"contains": {"min_rate": 0.5}}},
    )
    (suite / "terse.md").write_text("One word.\n")
    deployment.configure(suite)
    deployment.start()

    whole = deployment.decide(targets=["m"])
    assert (whole["verdict"], whole["targets"]) == ("pass", ["m.plain", "m.terse"])
    assert stub.most_in_flight == 1

    again = deployment.decide(targets=["m.plain"], cases=["c4", "c0"])
    assert again["verdict"] == "inconclusive"
    assert [row["case"] for row in deployment.rows(again["run"])] == ["c0", "c4"]

    deployment.cli("run", suite, "--failed", whole["run"], "--out", "out", expect=1)
    assert {row["case"] for row in deployment.cli.rows()} == {"c1", "c4", "c5"}
