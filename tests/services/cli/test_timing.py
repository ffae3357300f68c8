"""Nothing slow is done in the process, and at the time, in which calls are timed."""

from tests.support.cli import Cli, numbered_cases, write_suite

AGENT = """
def note(event):
    with open("events", "a") as file:
        print(event, file=file)

note("imported")

def agent(request):
    note("called")
    return "42"
"""


def test_every_agent_is_imported_before_any_is_called(tmp_path):
    names = [f"agent{n}" for n in range(6)]
    for name in names:
        (tmp_path / f"{name}.py").write_text(AGENT)
    targets = {name: {"kind": "python", "function": f"{name}.py:agent"} for name in names}
    Cli(write_suite(tmp_path, numbered_cases(1), targets=targets))("run", expect=0)
    assert (tmp_path / "events").read_text().split() == ["imported"] * 6 + ["called"] * 6


WATCHER = """
import sys

def agent(request):
    graded_here = "calibrant.shared.checks.language.mentions" in sys.modules
    return "No." if graded_here else "They use KMP."
"""


def test_claims_are_not_read_in_the_process_that_calls_the_agent(tmp_path):
    (tmp_path / "watcher.py").write_text(WATCHER)
    write_suite(
        tmp_path,
        numbered_cases(20, claims={"kmp": True}),
        checks=[{"kind": "claims", "concepts": {"kmp": ["KMP"]}}],
        targets={"mine": {"kind": "python", "function": "watcher.py:agent", "concurrency": 1}},
        gate={"checks": {"claims.kmp": {"min_rate": 1}}},
    )
    Cli(tmp_path)("run", expect=0)
