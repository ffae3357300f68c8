"""The command in locales that know no `é`."""

import json
import subprocess
import sys

from tests.support.cli import COMMAND, Cli, write_lines, write_suite
from tests.support.gated import Project

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
AGENT = "import json, sys; print(json.load(sys.stdin)['prompt'].upper(), sys.argv[1], '✓')"


def test_an_ascii_locale_changes_no_output_path_argument_or_subprocess(tmp_path):
    folder = write_suite(
        tmp_path / "señal",
        [],
        targets={"agent": {"kind": "command", "argv": [sys.executable, "-c", AGENT, "né"]}},
        checks=[{"kind": "contains"}, {"kind": "python", "name": "ok", "function": "é.py:check"}],
    )
    write_lines(folder / "cases.jsonl", [{"id": "año", "input": "sí", "expected": "SÍ né ✓"}])
    (folder / "é.py").write_text("def check(*_): return True")
    cli = Cli(folder, **ASCII)

    def printed(*arguments):
        done = subprocess.run([COMMAND, *arguments], cwd=folder, env=cli.env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    assert "1 case × 1 target · café" in printed("run", "--subject", "café", "--out", "año")
    assert json.loads((folder / "año/scorecard.json").read_bytes())["subject"] == "café"
    assert "answer │ SÍ né ✓" in printed("show", "latest", "año")


def test_a_stream_in_another_encoding_is_written_as_utf8(cli):
    Project(cli, None, count=1).scorecard("run", expect=0)
    cli.env["PYTHONIOENCODING"] = "latin-1"
    with cli.start("report", "latest") as process:
        assert "100% [21–100]" in process.communicate()[0]


def test_an_argument_that_is_not_utf8_is_named(cli):
    Project(cli, None, count=1)
    assert "`caf\\udce9` is not in UTF-8" in cli("run", "--subject", "caf\udce9", expect=2).err
