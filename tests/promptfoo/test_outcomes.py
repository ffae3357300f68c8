import json

import pytest

from tests.promptfoo.outcomes import RECORD, after_import
from tests.promptfoo.stub import KEYS, copy_suite, serving
from tests.support.cli import Cli


@pytest.mark.parametrize("name", ["chat", "rubric", "structured", "table", "text"])
def test_an_imported_suite_passes_and_fails_what_promptfoo_did(name, tmp_path):
    with serving() as server:
        ours = after_import(Cli(tmp_path, **KEYS), copy_suite(name, tmp_path, server))
    assert ours == json.loads(RECORD.read_text())[name]


def test_rubrics_alone_give_no_pass_until_the_judge_is_calibrated(tmp_path):
    cli = Cli(tmp_path, **KEYS)
    with serving() as server:
        config = copy_suite("rubric", tmp_path, server)
        text = config.read_text().partition("\ntests:")[0]
        config.write_text(f"{text}\ntests: [{{vars: {{say: sorry}}}}, {{provider: echo}}]")
        refused = cli("import", "promptfoo", config, "--out", "suite", expect=2)
        done = cli("import", "promptfoo", config, "--out", "suite", "--skip-unsupported", expect=0)
        cli("run", "suite", "--out", "out", expect=3)
    assert "tests[1].provider" in refused.err
    assert "tests[1].provider" in done.out
    assert "unmeasured" in done.out
    assert [row["judge"]["Apology"]["score"] for row in cli.rows()] == [5]
