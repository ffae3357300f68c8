"""A process that outlives a run answers and grades the next with the code as it is then."""

import subprocess
import sys

from tests.support.cli import numbered_cases, write_suite
from tests.support.library import ALL_RIGHT

FILES = {
    "agent.py": (
        "import pathlib, helper\n"
        "TAIL = pathlib.Path(__file__).with_name('tail.txt').read_text()\n"
        "def answer(request):\n"
        "    import late\n"
        "    return '<42' + helper.SAYS + late.SAYS + TAIL\n"
    ),
    "helper.py": "SAYS = 'a'\n",
    "late.py": "SAYS = 'a'\n",
    "tail.txt": "a",
    "checks.py": "import rule\ndef fits(case, answer): return rule.holds(answer['output'])\n",
    "rule.py": "WANTED = open('wanted.txt').read()\ndef holds(text): return text == WANTED\n",
    "wanted.txt": "<42aaa",
}
EDITS = {
    "agent.py": ("<42", ">42"),
    "helper.py": ("a", "b"),
    "late.py": ("a", "b"),
    "tail.txt": ("a", "b"),
    "rule.py": ("== WANTED", "== WANTED * 2"),
    "wanted.txt": ("42", "41"),
}


def test_services_see_an_edit_to_any_file_of_an_agent_or_a_check(deployment, tmp_path):
    write_suite(
        tmp_path,
        numbered_cases(1),
        targets={"agent": {"kind": "python", "function": "agent.py:answer"}},
        checks=[{"name": "contains", "kind": "python", "function": "checks.py:fits"}],
        gate=ALL_RIGHT,
    )
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    deployment.configure(tmp_path)
    deployment.start("all")
    assert deployment.decide()["verdict"] == "pass"

    for name, (old, new) in EDITS.items():
        (tmp_path / name).write_text(FILES[name].replace(old, new))
        assert deployment.decide()["verdict"] == "blocked", name
        (tmp_path / name).write_text(FILES[name])
        assert deployment.decide()["verdict"] == "pass", name


NOTEBOOK = """
import pathlib, sys, calibrant
sys.path.append("site-packages")

def said():
    [row] = calibrant.evaluate(".").rows()
    print(row.output or row.error)

said(), said()
pathlib.Path("site-packages/library.py").write_text("VERSION = 'upgraded'")
said()
"""


def test_an_agent_is_imported_once_while_unchanged_and_never_runs_on_a_replaced_package(cli):
    write_suite(
        cli.folder, numbered_cases(1), targets={"a": {"kind": "python", "function": "agent:f"}}
    )
    (cli.folder / "site-packages").mkdir()
    (cli.folder / "site-packages/library.py").write_text("VERSION = 'call'")
    (cli.folder / "agent.py").write_text(
        "import itertools, library\ncalls = itertools.count(1)\n"
        "def f(request): return f'{library.VERSION} {next(calls)}'"
    )
    said = subprocess.check_output([sys.executable, "-c", NOTEBOOK], cwd=cli.folder, env=cli.env)
    first, second, third = said.decode().splitlines()
    assert (first, second) == ("call 1", "call 2")
    assert third.endswith(
        "library.py has changed since this process imported it. Restart the process."
    )
