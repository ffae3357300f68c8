"""Follows docs/tutorial.md as a reader would.

A `console` block is run. Each command must exit with 0, or with what a following `echo $?` shows,
and print the lines under it in that order. A `diff` block edits, and any other block is saved as,
the file that the paragraph above it names last. The `sh` blocks need a network, and are left out.
"""

import re
import shlex
import subprocess
from pathlib import Path

from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from tests.support.cli import Cli

ROOT = Path(__file__).parent.parent
STATUS = "echo $?"


def blocks():
    above = ""
    for token in MarkdownIt().parse((ROOT / "docs" / "tutorial.md").read_text()):
        if token.type == "inline":
            above = token.content
        elif token.type == "fence" and token.info != "sh":
            yield token.info, token.content, above


def edit(file, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert file.read_text().count(old) == 1, f"{file.name} does not have {old!r} once"
    file.write_text(file.read_text().replace(old, new))


def execute(cli, command):
    program, *arguments = shlex.split(command)
    if program == "calibrant":
        result = cli(*arguments)
        return result.code, result.out + result.err
    ran = subprocess.run(
        ["bash", "-c", command], cwd=cli.folder, env=cli.env, text=True, capture_output=True
    )
    return ran.returncode, ran.stdout + ran.stderr


def assert_shows(output, quoted):
    """Spacing may differ, as a table's does with the width of the terminal."""
    text, place = " ".join(output.split()), 0
    for piece in quoted.splitlines():
        place = text.find(piece := " ".join(piece.split()), place)
        assert place >= 0, f"{piece!r} is not in its place in:\n{output}"
        place += len(piece)


def follow(cli, session):
    steps = [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", session)[1:]]
    for (command, quoted), (then, shown) in zip(steps, [*steps[1:], ("", "")], strict=True):
        if command != STATUS:
            status, output = execute(cli, command)
            assert status == (int(shown) if then == STATUS else 0), f"{command}\n{output}"
            assert_shows(output, quoted)
            yield status


def test_the_tutorial_leads_from_nothing_to_a_blocked_change(tmp_path):
    (tmp_path / "calibrant").symlink_to(ROOT)
    (tmp_path / "gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.com\n")
    (project := tmp_path / "helpdesk").mkdir()
    cli, statuses = Cli(project, GIT_CONFIG_GLOBAL=str(tmp_path / "gitconfig")), []
    for language, content, above in blocks():
        if language == "console":
            statuses += follow(cli, content)
            continue
        file = project / re.findall("`([^`]+)`", above)[-1]
        if language == "diff":
            edit(file, content)
        else:
            file.write_text(content)

    assert {0, 1} <= set(statuses)
    workflow = YAML().load(project / ".github" / "workflows" / "calibrant.yml")
    assert (project / workflow["env"]["SUITE"] / "suite.yaml").is_file()
    assert execute(cli, "git status --porcelain") == (0, ""), "something was left uncommitted"
