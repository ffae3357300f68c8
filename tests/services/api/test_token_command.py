from tests.support.api import serving
from tests.support.cli import numbered_cases
from tests.support.providers import error

UPLOAD = {"cases": numbered_cases(6), "checks": [{"kind": "contains"}]}


async def test_only_the_operator_defines_a_command_and_its_token_is_never_stored(tmp_path, stub):
    login = tmp_path / "login.sh"
    login.write_text(f'cd "{tmp_path}"; echo >> runs; echo short-lived-$(wc -l < runs)-token')

    def script(request):
        key = request.headers["authorization"]
        return error(401, key) if "-1-" in key else f"42, said {key}"

    stub.script = script
    model = stub.target(api_key_command=["sh", "login.sh"], retries=0)
    async with serving(tmp_path, targets={"model": model}) as api:
        for brought in ({"targets": {"mine": model}}, {"variants": {"v": model}}):
            assert (await api.call("PUT", "/v1/suites/mine", UPLOAD | brought))[0] == 400
        assert (await api.call("PUT", "/v1/suites/mine", UPLOAD | {"targets": ["model"]}))[0] < 300
        run = await api.decide(suite="mine")
        _, rows = await api.call("GET", f"/v1/runs/{run.run}/files/rows.jsonl")

    assert rows.count('"output":"42, said Bearer [redacted]"') == 6
    assert (tmp_path / "runs").read_text() == "\n\n"
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("served.db*"))
    assert b"[redacted]" in stored
    assert b"short-lived" not in stored
