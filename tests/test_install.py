"""What users install works away from the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import nbclient
import nbformat
import pytest

from tests.support.cli import clean_environment

ROOT = Path(__file__).parent.parent
# -S leaves out the editable install's path. PYTHONPATH then keeps the dependencies reachable.
PYTHON = [sys.executable, "-S"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", folder, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    return folder


@pytest.fixture
def env(site):
    return clean_environment(PYTHONPATH=f"{site}{os.pathsep}{Path(msgspec.__file__).parents[1]}")


def python(arguments, folder, env):
    command = [*PYTHON, *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def examples():
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


def test_the_wheel_installs_one_name_and_runs_the_default_skill(site, env, tmp_path):
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "calibrant"}
    assert (site / "calibrant/py.typed").exists()
    ran = python([site / "bin/calibrant", "run", "--out", "out"], tmp_path, env)
    assert ran.returncode == 0, ran.stderr
    assert "example-agent" in (tmp_path / "out/report.html").read_text()


def test_the_manuals_ten_lines_of_pytest_gate_a_closure(env, tmp_path):
    test = examples()[0]
    assert len(test.splitlines()) <= 10
    (tmp_path / "test_right.py").write_text(test)
    (tmp_path / "test_wrong.py").write_text(test.replace('"Lima"}\n', '"Cusco"}\n'))
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    said = python(["-m", "pytest", "-q", "-W", "error"], tmp_path, env).stdout
    assert "1 failed, 1 passed" in said
    assert "AssertionError: Blocked: capitals" in said
    assert "peru (mine)" in said


def test_a_notebook_shows_a_scorecard(site, env, tmp_path, monkeypatch):
    kernel = tmp_path / "kernels/wheel"
    kernel.mkdir(parents=True)
    argv = [*PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "wheel"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    env["IPYTHONDIR"] = str(tmp_path / "ipython")
    cells = [*examples()[1:], "print(calibrant.__file__)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))

    nbclient.NotebookClient(notebook, kernel_name="wheel").execute(cwd=tmp_path, env=env)

    outputs = [output for cell in notebook.cells for output in cell.outputs]
    cards = [html for output in outputs if (html := output.get("data", {}).get("text/html"))]
    assert len(cards) == 2
    assert all(text in cards[0] for text in ("Blocked", "is_brief", "chatty", "100%", "<table>"))
    assert outputs[-1].text.startswith(str(site))
