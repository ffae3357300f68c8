import json

from tests.support.cli import numbered_cases, write_suite

CODE = """
import json

def answer(request):
    return json.dumps(request)

def check(case, answer):
    return True, json.dumps(case["metadata"])
"""


def test_python_checks_see_metadata_and_targets_and_judges_do_not(cli, stub):
    metadata = {"secret": "swordfish", "levels": [1, {"deep": None}]}
    cases = numbered_cases(2)
    cases[0]["metadata"] = metadata
    targets = {"agent": {"kind": "python", "function": "mine.py:answer"}, "model": stub.target()}
    write_suite(
        cli.folder,
        cases,
        targets=targets,
        checks=[{"name": "own", "kind": "python", "function": "mine.py:check"}],
        judge={"chain": [stub.target(model="other")], "dimensions": {"t": {"description": "?"}}},
    )
    (cli.folder / "mine.py").write_text(CODE)
    cli("run", "--out", "out")

    rows = cli.rows()
    assert [json.loads(row["checks"]["own"]["reason"]) for row in rows] == [metadata] * 2 + [{}] * 2
    assert "q0" in rows[0]["output"]
    assert {request.body["model"] for request in stub.requests} == {"stub-model", "other"}
    assert "swordfish" not in json.dumps([rows[0]["output"], *(r.body for r in stub.requests)])
