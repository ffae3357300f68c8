"""`make demo`."""

import subprocess
import sys
from pathlib import Path

import pytest

from calibrant.services.engine.suites import copy_suite
from calibrant.shared.suite.skills import find_suite
from tests.support.cli import clean_environment

ROOT = Path(__file__).parents[2]


def demo(folder, *arguments, **variables):
    command = [sys.executable, ROOT / "examples/demo.py", *arguments]
    env = clean_environment(**variables)
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def without_run_id(text):
    return [line for line in text.splitlines() if not line.startswith("  Run ")]


def test_tells_the_readmes_story_on_one_screen_and_leaves_the_users_store_alone(tmp_path):
    told = demo(tmp_path, CALIBRANT_DATABASE_URL=f"sqlite:///{tmp_path}/mine.db")
    assert (told.returncode, told.stderr) == (0, "")
    lines = told.stdout.splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100
    shown = (ROOT / "README.md").read_text().split("```text\n")[1].partition("```")[0]
    assert without_run_id(told.stdout) == without_run_id(shown)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert "one-cracked-mug" in (tmp_path / "out/demo/report.html").read_text()


def copy_with(folder, file, old, new):
    copy_suite(find_suite(None, "order-desk").parent, folder)
    source = (folder / file).read_text()
    assert old in source
    (folder / file).write_text(source.replace(old, new))
    return folder


def test_fails_once_version_2_is_mended(tmp_path):
    mended = copy_with(tmp_path / "copy", "agent_v2.py", '"required"', '"properties"')
    told = demo(tmp_path, mended)
    assert told.returncode == 1
    assert "version 2 was not blocked" in told.stderr
    assert told.stdout.count("right state 40/40") == 2


@pytest.mark.soak
def test_fails_if_version_1_is_broken_and_holds_again_in_the_same_store(tmp_path):
    broken = copy_with(tmp_path / "copy", "agent.py", '"] > 30', '"] > 0')
    assert demo(tmp_path).returncode == 0
    told = demo(tmp_path, broken)
    assert told.returncode == 1
    assert "version 1 did not pass" in told.stderr
    assert demo(tmp_path).returncode == 0
