"""What users install works away from the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.cli import clean_environment

ROOT = Path(__file__).parent.parent


def test_the_wheel_installs_one_name_and_runs_the_default_skill(tmp_path):
    site, work = tmp_path / "site", tmp_path / "empty"
    work.mkdir()
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "calibrant"}

    # -S leaves out the editable install's path, and keeps the dependencies reachable.
    env = clean_environment(PYTHONPATH=f"{site}:{sysconfig.get_path('purelib')}")
    command = [sys.executable, "-S", site / "bin/calibrant", "run", "--out", "out"]
    ran = subprocess.run(command, cwd=work, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "example-agent" in (work / "out/report.html").read_text()
