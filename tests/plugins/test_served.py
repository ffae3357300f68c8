"""What comes over the network can use only the plug-ins that the operator lists."""

import pytest

from tests.support.api import answers, request, serving
from tests.support.cli import numbered_cases, write_suite

BRIEF = {"kind": "word_count", "most": 2}
FAQ = {"kind": "faq", "answers": {"q0": "42"}, "otherwise": "it is 42"}


def everywhere(check):
    negated = {"kind": "not", "check": {"kind": "not", "check": check}}
    for placed in (check, negated):
        yield {"cases": numbered_cases(2), "checks": [placed]}
        yield {"cases": numbered_cases(2, checks=[placed])}


async def put(api, body):
    return await api.call("PUT", "/v1/suites/mine", body)


async def test_an_upload_cannot_use_or_import_what_the_operator_has_not_allowed(site, tmp_path):
    trace = tmp_path / "imported"
    site.add("other", f"open({str(trace)!r}, 'w').close()", checks=["other"])
    site.add("shoddy", "raise ImportError(__file__)", checks=["bad"])
    refusals = [
        ({"kind": "other"}, 403, "does not allow uploads to use the plug-in `other`"),
        ({"kind": "python", "function": "calibrant.checks:word_count"}, 403, "Python function"),
        (BRIEF | {"function": "json:loads"}, 400, "function: unknown key"),
        (BRIEF | {"most": "many"}, 400, "should be a whole number"),
        (BRIEF | {"timeout_s": "600"}, 403, "10 at most"),
        ({"kind": "bad"}, 400, "cannot load the plug-in `bad`"),
        (FAQ, 400, "faq"),
    ]
    async with serving(tmp_path, plugins=["word_count", "bad"], workers=()) as api:
        for check, status, said in refusals:
            for body in everywhere(check):
                got, error = await put(api, body)
                assert (got, said in error["reason"]) == (status, True), error
                assert str(tmp_path) not in error["reason"]
    assert not trace.exists()


async def test_an_allowed_plugin_grades_an_upload_until_it_is_taken_off_the_list(site, tmp_path):
    async with serving(tmp_path, plugins=["word_count"], targets={"faq": FAQ}) as api:
        for body in everywhere(BRIEF):
            status, info = await put(api, body)
            assert (status, info["targets"]["faq"]["kind"]) == (200, "faq")
        verdict = await api.decide(suite="mine", targets=["faq"])
        async with api.client() as client:
            rows = [row async for row in client.rows(verdict.run)]
        assert [row.checks["not"].outcome for row in rows] == ["pass", "fail"]
        assert "check_code" in verdict.hashes

    async with serving(tmp_path, workers=()) as api:
        fields = {"suite": "mine", "answers": {"a": answers(2)}}
        assert (await api.submit(**fields))[0] == 403
        assert "does not allow" in (await api.publish(request(**fields)))["reason"]


@pytest.mark.parametrize("fields", [{"targets": [FAQ]}, {"checks": [BRIEF]}, {"targets": ["faq"]}])
async def test_a_request_cannot_define_a_check_or_a_target(site, tmp_path, fields):
    suite = write_suite(tmp_path / "suite", numbered_cases(1))
    async with serving(tmp_path, suite, plugins=["word_count"], workers=()) as api:
        assert (await api.submit(**fields))[0] == 400
        assert (await api.publish(request(**fields)))["type"] == "run.rejected"


def test_six_services_run_the_operators_suite_and_see_its_check_change(site, deployment, tmp_path):
    module = site.add("git", "def fine(case, answer): return False", checks=["fine"])
    checks = [BRIEF, {"kind": "fine"}]
    deployment.configure(
        write_suite(tmp_path / "suite", numbered_cases(2), targets={"t": FAQ}, checks=checks)
    )
    deployment.start()

    def outcomes(name):
        return [row["checks"][name]["outcome"] for row in deployment.rows(decided["run"])]

    decided = deployment.decide()
    assert (outcomes("word_count"), outcomes("fine")) == (["pass", "fail"], ["fail", "fail"])
    module.write_text("def fine(case, answer): return bool(answer)")
    decided = deployment.decide(baseline=decided["run"])
    assert outcomes("fine") == ["pass", "pass"]
    assert [note["code"] for note in decided["notes"]] == ["checks_changed"]
