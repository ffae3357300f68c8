"""Variants in requests and uploads, and from `run --server`."""

import pytest

from calibrant.services.engine.core import Observer
from calibrant.services.engine.remote import Remote, run_on_server
from calibrant.shared.errors import BadInput
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import load_suite
from tests.support.api import answers, serving
from tests.support.cli import numbered_cases, write_suite

VARIANTS = {"a": {"system": "A"}, "b": {"system": "B"}}
UPLOAD = {"cases": numbered_cases(1), "checks": [{"kind": "contains"}], "targets": ["shared"]}


def suite_in(folder, stub, variants=VARIANTS):
    return write_suite(folder, numbered_cases(1), targets={"own": stub.target()}, variants=variants)


def asked(stub):
    return sorted((r.body["model"], r.body["messages"][0]["content"]) for r in stub.requests)


@pytest.fixture
async def api(tmp_path, stub):
    targets = {
        "shared": stub.target(model="shared"),
        "own": {"kind": "command", "argv": ["false"]},
        "seedless": stub.target(kind="anthropic"),
    }
    async with serving(tmp_path, suite_in(tmp_path / "server", stub), targets=targets) as served:
        yield served


async def test_a_models_name_asks_for_all_its_variants(api, stub):
    assert (await api.decide(targets=["own", "shared.b"])).targets == ("own.a", "own.b", "shared.b")
    assert asked(stub) == [("shared", "B"), ("stub-model", "A"), ("stub-model", "B")]
    _, refused = await api.submit(targets=["own"], answers={"own.a": answers(1)})
    assert "`own.a` is under `targets` too" in refused["reason"]


async def test_an_upload_varies_the_operators_models(api, stub):
    variants = VARIANTS | {"b": {"prompt": "Say {{ input }}", "seed": 1}}
    body = UPLOAD | {"variants": variants, "gate": {"targets": ["shared"]}}
    _, info = await api.call("PUT", "/v1/suites/up", body)
    assert info["targets"]["shared.b"]["variant_of"] == "shared"
    assert (await api.decide(suite="up")).targets == ("shared.a", "shared.b")
    assert asked(stub) == [("shared", "A"), ("shared", "Say q0")]
    _, refused = await api.submit(suite="up", targets=["seedless"])
    assert "does not suit seedless" in refused["reason"]


async def test_an_upload_names_no_file_and_lifts_no_limit_through_a_variant(api):
    refusals = [
        ({"system": {"file": "operator.yaml"}}, 400),
        ({"prompt": {"file": "operator.yaml"}}, 400),
        ({"variants": {"a": {"system": {"file": "operator.yaml"}}}}, 400),
        ({"variants": {"a": {"max_tokens": 10**6}}}, 400),
        ({"variants": {"a": {"params": {"model": "dearer"}}}}, 400),
        ({"variants": {"a": {"prompt": "{{ input"}}}, 400),
        ({"variants": {"a": {"prompt": "{{ input * 9 }}"}}}, 403),
        ({"variants": {f"v{n}": {} for n in range(21)}}, 400),
    ]
    for fields, expected in refusals:
        assert (await api.call("PUT", "/v1/suites/up", UPLOAD | fields))[0] == expected, fields


async def test_the_command_runs_here_only_the_variants_that_the_server_lacks(api, stub, tmp_path):
    settings = Settings(database_url=f"sqlite:///{tmp_path}/here.db")

    async def run(variants, *targets):
        suite = load_suite(suite_in(tmp_path / "local", stub, variants)) if variants else "example"
        async with api.client() as client:
            remote = Remote(client, api.url, settings, Observer())
            card, _ = await run_on_server(remote, suite, Options(targets=targets), None, None)
        return {name: target.cost.replayed for name, target in card.targets.items()}

    assert await run(None, "shared") == {"shared.a": 0, "shared.b": 0}
    warmer = VARIANTS | {"b": {"system": "B", "temperature": 1}}
    assert await run(warmer, "own") == {"own.a": 0, "own.b": 1}
    with pytest.raises(BadInput, match="differs from the server's example in its prompt"):
        await run(VARIANTS | {"b": {"system": "Other"}})
