"""Suites that share a process do not share their code."""

import os
import sys

import pytest

import calibrant
from tests.support.cli import numbered_cases, write_suite

AGENT = {"agent": {"kind": "python", "function": "agent.py:answer"}}
LAYOUTS = {
    "module": {"agent.py": "import N\ndef answer(_): return N.SAYS", "N.py": "SAYS = '{}'"},
    "late": {
        "agent.py": "def answer(_):\n from N import SAYS\n return SAYS",
        "N.py": "SAYS = '{}'",
    },
    "chain": {
        "agent.py": "from N_{} import SAYS\ndef answer(_): return SAYS",
        "N_{}.py": "from N import SAYS",
        "N.py": "SAYS = '{}'",
    },
    "package": {
        "agent.py": "import N.inner\ndef answer(_): return N.inner.SAYS",
        "N/__init__.py": "",
        "N/inner.py": "SAYS = '{}'",
    },
    "folder": {
        "agent.py": "from N.inner import SAYS\ndef answer(_): return SAYS",
        "N/inner.py": "SAYS = '{}'",
    },
    "pythons": {
        "agent.py": "import json\ndef answer(_): return json.loads('\"{}\"')",
        "json.py": "raise SystemExit",
    },
}


def said(folder):
    return calibrant.evaluate(folder).rows()[0].output


@pytest.fixture(autouse=True)
def paths_of_its_own(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_suite_imports_its_own_neighbours(tmp_path, layout):
    for suite in "ab":
        write_suite(tmp_path / suite, numbered_cases(1), targets=AGENT)
        for pair in LAYOUTS[layout].items():
            name, code = (part.replace("N", f"near_{layout}").format(suite) for part in pair)
            (file := tmp_path / suite / name).parent.mkdir(exist_ok=True)
            file.write_text(code)
    assert [said(tmp_path / suite) for suite in "aba"] == ["a", "b", "a"]


def test_a_new_link_to_an_installed_file_is_no_change(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "linked_package.py").write_text("SAYS = 'a'")
    sys.path.append(str(installed))
    write_suite(tmp_path, numbered_cases(1), targets=AGENT)
    (tmp_path / "agent.py").write_text(
        "from linked_package import SAYS\ndef answer(_): return SAYS"
    )

    assert said(tmp_path) == "a"
    os.link(installed / "linked_package.py", tmp_path / "link")
    assert said(tmp_path) == "a"
