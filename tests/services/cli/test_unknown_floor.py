"""A check with no `scale` may have zero as its best score."""

from tests.support.gated import Project, codes


def test_empty_answers_do_not_count_as_zero_and_pass_a_rule_on_the_mean(cli):
    (cli.folder / "own.py").write_text("def f(c, a):\n    return -abs(float(a['output']) - 42)")
    check = {"name": "near", "kind": "python", "function": "own.py:f", "min_score": -5}
    project = Project(cli, {"checks": {"near": {"min_mean": -1.5}}}, count=4, checks=[check])
    project.behave("", [1, 2, 3])
    assert codes(project.verdict("run", expect=3)) == {"coverage"}
    project.edit(checks=[check | {"scale": [-10, 0]}])
    assert codes(project.verdict("run", expect=1)) == {"below_minimum"}
