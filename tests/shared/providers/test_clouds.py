"""Each cloud's official client and ours call one stub. A host is only ever read, never called."""

import anthropic
import msgspec
import openai
import pytest
from google import genai
from google.genai import types
from google.oauth2.credentials import Credentials

from calibrant.shared.providers import open_provider, target_problems
from calibrant.shared.providers.clouds import key_headers
from calibrant.shared.providers.credentials import key_variable
from calibrant.shared.suite.targets import AnyTarget
from tests.shared.providers.test_anthropic import TEXT, message
from tests.shared.providers.test_gemini import generated
from tests.support.providers import ask_once, asker, call_of, error
from tests.support.streams import response

ASKED = [{"role": "user", "content": call_of().prompt}]
TOKEN = ["echo", "a-token"]
PLACE = "/v1/projects/p/locations/europe-west1"
AZURE = "https://team.openai.azure.com/openai/v1"
FOUNDRY = "https://team.services.ai.azure.com/anthropic"
BEDROCK = "https://bedrock-runtime.eu-west-1.amazonaws.com"
VERTEX = "https://europe-west1-aiplatform.googleapis.com"
BEARER = "authorization"


def target(kind, url, **settings):
    return msgspec.convert({"kind": kind, "base_url": url, "model": "m", **settings}, AnyTarget)


@pytest.mark.parametrize(
    ("ours", "theirs", "header"),
    [
        ({"api_key_env": "KEY"}, {"api_key": "a-key"}, "api-key"),
        ({"api_key_command": TOKEN}, {"azure_ad_token": "a-token"}, BEARER),
    ],
)
async def test_azure_gets_what_its_sdk_sends(server, monkeypatch, ours, theirs, header):
    monkeypatch.setenv("KEY", "a-key")
    url = f"{server.url}/openai/deployments/d?api-version=2024-10-21"
    await ask_once(server.target(base_url=url, model="d", max_tokens=9, **ours))
    with openai.AzureOpenAI(azure_endpoint=server.url, api_version="2024-10-21", **theirs) as sdk:
        sdk.chat.completions.create(model="d", messages=ASKED, max_completion_tokens=9)
    mine, its = server.requests
    assert (mine.path, mine.body, mine.headers[header]) == (its.path, its.body, its.headers[header])


@pytest.mark.parametrize("ending", ["", "/publishers/anthropic/models/"])
async def test_claude_on_vertex_gets_what_its_sdk_sends(server, ending):
    server.script = [message(TEXT)]
    model = "claude@20260101"
    settings = {"base_url": server.url + PLACE + ending, "api_key_command": TOKEN, "max_tokens": 9}
    assert (await ask_once(server.target(kind="anthropic", model=model, **settings))).output == "42"
    place = {"project_id": "p", "region": "europe-west1", "base_url": server.base_url}
    with anthropic.AnthropicVertex(access_token="a-token", **place) as sdk:
        sdk.messages.create(model=model, max_tokens=9, messages=ASKED)
    mine, its = server.requests
    assert (mine.path, mine.body, mine.headers[BEARER]) == (its.path, its.body, its.headers[BEARER])


@pytest.mark.parametrize("ending", ["", "/publishers/google"])
async def test_gemini_on_vertex_gets_what_its_sdk_sends(server, ending):
    server.script = [generated({"text": "42"})]
    settings = {"base_url": server.url + PLACE + ending, "api_key_command": TOKEN}
    assert (await ask_once(server.target(kind="gemini", model="gemini", **settings))).output == "42"
    with genai.Client(
        vertexai=True,
        project="p",
        location="europe-west1",
        credentials=Credentials("a-token"),
        http_options=types.HttpOptions(base_url=server.url, api_version="v1"),
    ) as sdk:
        sdk.models.generate_content(model="gemini", contents=call_of().prompt)
    mine, its = server.requests
    assert (mine.path, mine.headers[BEARER]) == (its.path, its.headers[BEARER])
    assert mine.body["contents"] == its.body["contents"]


@pytest.mark.parametrize(
    ("kind", "method"),
    [("anthropic", ":streamRawPredict"), ("gemini", ":streamGenerateContent?alt=sse")],
)
async def test_vertex_streams_from_a_method_of_its_own(server, kind, method):
    server.script = [error(400)]
    await ask_once(server.target(kind=kind, base_url=server.url + PLACE, stream=True))
    assert server.requests[0].path.endswith(f"/models/stub-model{method}")


async def test_claude_on_bedrock_gets_what_its_sdk_sends(server):
    server.script = [message(TEXT)]
    url, model = f"{server.url}/anthropic", "anthropic.claude"
    settings = {"base_url": url, "api_key_command": TOKEN, "max_tokens": 9}
    await ask_once(server.target(kind="anthropic", model=model, **settings))
    with anthropic.AnthropicBedrockMantle(base_url=url, api_key="a-token") as sdk:
        sdk.messages.create(model=model, max_tokens=9, messages=ASKED)
    mine, its = server.requests
    assert (mine.path, mine.body) == (its.path, its.body)
    for header in (BEARER, "anthropic-version"):
        assert mine.headers[header] == its.headers[header]


@pytest.mark.parametrize(
    ("kind", "url", "key", "headers"),
    [
        ("openai", AZURE, "0a1b", {BEARER, "api-key"}),
        ("openai", AZURE, "eyJ0.e30.x", {BEARER}),
        ("anthropic", FOUNDRY, "0a1b", {"x-api-key", "api-key"}),
        ("anthropic", FOUNDRY, "eyJ0.e30.x", {BEARER}),
        ("anthropic", f"{BEDROCK}/anthropic", "ABSK", {BEARER}),
        ("anthropic", "https://bedrock-mantle.us-east-1.api.aws/anthropic", "ABSK", {BEARER}),
        ("gemini", VERTEX + PLACE, "ya29.x", {BEARER}),
        ("gemini", f"{VERTEX}/v1", "AIzaSy", {"x-goog-api-key"}),
        ("anthropic", "https://gateway.example/anthropic", "eyJ0.e30.x", {"x-api-key"}),
        ("anthropic", f"https://gateway.example{PLACE}/workspaces/w", "k", {"x-api-key"}),
    ],
)
def test_a_key_goes_in_the_header_that_its_cloud_reads(kind, url, key, headers):
    assert key_headers(target(kind, url), key).keys() == headers


@pytest.mark.parametrize(
    ("url", "cap", "variable"),
    [
        (AZURE, "max_completion_tokens", None),
        ("https://eu.api.openai.com/v1", "max_completion_tokens", "OPENAI_API_KEY"),
        ("https://eu.api.openai.com.example/v1", "max_tokens", None),
        (f"{BEDROCK}/openai/v1", "max_tokens", None),
    ],
)
def test_openais_models_get_the_newer_cap_wherever_they_are(
    monkeypatch, tmp_path, url, cap, variable
):
    model = target("openai", url, max_tokens=9)
    assert key_variable(model) == variable
    monkeypatch.setattr("calibrant.shared.providers.secrets_of", lambda _: set())
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    assert open_provider(model, tmp_path).request(call_of(), None)[cap] == 9


@pytest.mark.parametrize(
    ("path", "refused", "words"),
    [
        (
            "/v1",
            "max_tokens",
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        ),
        (
            "/openai/deployments/d",
            "max_completion_tokens",
            "Unrecognized request argument supplied: max_completion_tokens",
        ),
    ],
)
async def test_a_server_that_refuses_one_name_of_the_cap_gets_the_other(
    server, path, refused, words
):
    server.script = lambda request: error(400, words) if refused in request.body else "42"
    async with asker(server.target(base_url=server.url + path, max_tokens=9)) as ask:
        assert [(await ask()).status for _ in range(2)] == ["ok", "ok"]
    caps = [{k: v for k, v in sent.body.items() if "max_" in k} for sent in server.requests]
    [other] = {"max_tokens", "max_completion_tokens"} - {refused}
    assert caps == [{refused: 9}, {other: 9}, {other: 9}]


async def test_a_cap_that_is_too_large_is_not_sent_under_a_name_that_may_be_ignored(server):
    server.script = [error(400, "'max_tokens' or 'max_completion_tokens' is too large"), "42"]
    assert (await ask_once(server.target(max_tokens=9))).status == "error"


async def test_a_clouds_rate_limit_is_no_spent_quota(server):
    server.script = [error(429, type="rate_limit_error"), message(TEXT)]
    answer = await ask_once(server.target(kind="anthropic", base_url=server.url + PLACE))
    assert (answer.status, answer.attempts) == ("ok", 2)


@pytest.mark.parametrize(
    ("kind", "url", "path"),
    [
        ("openai", "https://team.openai.azure.com/", "/openai/v1"),
        ("anthropic", BEDROCK, "/anthropic"),
        ("gemini", VERTEX, "/v1/projects/PROJECT/locations/LOCATION"),
    ],
)
def test_a_bare_host_is_refused_with_the_path_to_add(tmp_path, kind, url, path):
    problems = list(target_problems(target(kind, url), tmp_path))
    assert problems == [f"base_url names only the host: add {path}"]


async def test_azure_has_the_responses_api_where_its_sdk_looks(server):
    server.script = [response("42")]
    url = f"{server.url}/openai/deployments/d?api-version=preview"
    await ask_once(server.target(base_url=url, model="d", api="responses"))
    place = {"azure_endpoint": server.url, "azure_deployment": "d", "api_version": "preview"}
    with openai.AzureOpenAI(api_key="k", **place) as sdk:
        sdk.responses.create(model="d", input="?")
    assert server.requests[0].path == server.requests[1].path
