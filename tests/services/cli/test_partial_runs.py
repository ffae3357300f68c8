"""`--case`, `--tag`, `--failed` and `--sample`, and what other commands make of such a run."""

from tests.support.cli import numbered_cases, write_suite
from tests.support.gated import Project, codes
from tests.support.providers import error


def cases_run(cli):
    return list(dict.fromkeys(row["case"] for row in cli.rows()))


def test_a_partial_run_says_how_it_was_chosen_and_passes_no_gate(cli):
    project = Project(cli, count=12)
    project.edit_cases(range(4, 12), lambda _: {"tags": ["late"]})
    done = cli("run", "--tag", "late", "--sample", 3, "--seed", 7, "--out", "out", expect=3)
    drawn, card = cases_run(cli), cli.scorecard()

    assert len(drawn) == 3
    assert [row["input"] for row in cli.rows()] == [f"q{case[1:]}" for case in drawn]
    assert all(int(case[1:]) >= 4 for case in drawn)
    assert card["selection"] == {"tags": ["late"], "sample": 3, "seed": 7}
    reports = [(cli.folder / "out" / n).read_text() for n in ("scorecard.md", "junit.xml")]
    page = (cli.folder / "out" / "report.html").read_text()
    for report in (" ".join(done.out.split()), page, *reports):
        assert "chosen by the tag late, then a sample of 3 with seed 7" in report
    assert all(f"q{case[1:]}" in page for case in drawn)

    [reason] = project.verdict("gate", "--run", card["run"], expect=3)["reasons"]
    assert (reason["code"], reason["remedy"]) == ("coverage", "Run it without --tag, --sample.")
    assert "it is partial" in cli("baseline", "set", "main", card["run"], expect=2).err

    project.cases = [case for case in project.cases if case["id"] != drawn[0]]
    project.edit()
    cli("regrade", card["run"], "--out", "out", expect=3)
    assert cases_run(cli) == drawn[1:]
    assert cli.scorecard()["selection"] == card["selection"] | {"gone": 1}


def test_what_failed_is_run_again_and_compared_with_how_it_was(cli):
    project = Project(cli, count=10)
    project.behave("no", [2, 6])
    first = project.scorecard("run", expect=0)["run"]
    project.behave("42", ())

    again = project.scorecard("run", "--failed", "latest", "--baseline", first, expect=3)
    assert again["selection"] == {"failed": first}
    assert again["comparison"]["targets"]["agent"]["overall"]["gained"]["ids"] == ["c2", "c6"]
    assert "cases_changed" not in codes(again["verdict"], "advisories")
    assert "nothing to run again" in cli("run", "--failed", "latest", expect=2).err

    [reason] = project.verdict("run", "--baseline", again["run"], expect=3)["reasons"]
    assert "min_paired" in reason["detail"]


def test_a_selection_of_every_case_is_a_whole_run(cli):
    assert Project(cli, count=3).verdict("run", "--sample", 3, expect=0)["verdict"] == "pass"


def test_a_resume_keeps_the_cases_and_refuses_other_choices(cli, stub):
    write_suite(cli.folder, numbered_cases(8), targets={"model": stub.target(retries=0)})
    stub.script = [error(500)]
    cli("run", "--case", "c5", "--case", "c1", "--case", "c6", expect=3)
    choices = ("--failed", "latest", "--sample", 2, "--limit", 5)
    run = cli("run", *choices, "--json", expect=3).json["run"]
    asked = sorted(request.prompt for request in stub.requests[3:])

    others = ("--case", "c1", "--tag", "t", "--failed", run, "--sample", 3, "--seed", 1)
    refused = cli("run", "--resume", run, *others, expect=2).err
    assert "another --case, --tag, --failed, --sample, --seed." in " ".join(refused.split())

    stub.script = ["42"]
    cli("run", "--resume", run, *choices, expect=0)
    assert sorted(request.prompt for request in stub.requests[5:]) == asked
    assert len(asked) == 2
