"""Asking again what failed, from a folder that was kept."""

from tests.support.gated import Project


def test_failed_takes_a_folder_and_a_partial_run_is_not_told_to_make_a_baseline(cli):
    project = Project(cli, count=4)
    project.behave("no", [1])
    first = project.scorecard("run", "--out", "base", expect=0)["run"]
    card = project.scorecard("run", "--failed", "base", "--baseline", "base", expect=3)
    assert (card["cases"], card["selection"]["failed"]) == (1, first)
    assert {each["remedy"] for each in card["verdict"]["reasons"]} == {"Run it without --failed."}
    (cli.folder / "base" / "scorecard.json").unlink()
    assert "scorecard.json" in cli("run", "--failed", "base", expect=2).err
