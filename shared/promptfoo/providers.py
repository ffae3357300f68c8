"""promptfoo's providers as targets. A secret is replaced by the name of a variable."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import msgspec

from calibrant.shared.promptfoo.findings import Findings, Place, Unsupported, mapping
from calibrant.shared.promptfoo.names import slug, unused
from calibrant.shared.promptfoo.nunjucks import is_template, json_of
from calibrant.shared.promptfoo.sources import DATA, data_in, file_named, is_file
from calibrant.shared.suite.targets import AnyTarget

Target = dict[str, Any]


class _Service(NamedTuple):
    pattern: str
    kind: str
    key: str
    settings: dict[str, str]
    """Their name for each of ours."""
    params: tuple[str, ...]
    base_url: str | None = None


_SAME = {name: name for name in ("temperature", "top_p", "max_tokens")}
_OPENAI = _SAME | {"seed": "seed", "stop": "stop"}
_OPENAI_PARAMS = ("frequency_penalty", "presence_penalty", "response_format")
_REASONING_PARAMS = ("max_completion_tokens", "reasoning_effort")
_NOT_CHAT = "responses|completion|embeddings?|assistant|image|realtime|moderation|agents|codex"
_SERVICES = (
    _Service(
        rf"openai:(?:chat:(.+)|(?!chat$|{_NOT_CHAT})([^:]+))",
        "openai",
        "OPENAI_API_KEY",
        _OPENAI,
        _OPENAI_PARAMS,
    ),
    _Service(
        "openrouter:(.+)",
        "openai",
        "OPENROUTER_API_KEY",
        _OPENAI,
        _OPENAI_PARAMS,
        "https://openrouter.ai/api/v1",
    ),
    _Service(
        "anthropic:(?:messages:(.+)|(claude-(?!agent|code)[^:]+))",
        "anthropic",
        "ANTHROPIC_API_KEY",
        _SAME | {"stop_sequences": "stop"},
        ("top_k",),
    ),
    _Service(
        "google:(gem[^:]+)",
        "gemini",
        "GOOGLE_API_KEY",
        {
            "temperature": "temperature",
            "topP": "top_p",
            "maxOutputTokens": "max_tokens",
            "stopSequences": "stop",
        },
        ("generationConfig", "safetySettings"),
    ),
)
_ACCESS = ("apiKey", "apiKeyEnvar", "apiKeyRequired", "apiBaseUrl", "headers")
_REASONS = re.compile(r"(?:^|/)(?:o[134]|gpt-[5-9])")
_NO_SAMPLING = re.compile(r"claude-(?:[a-z]+-)?[5-9](?![0-9])|claude-opus-4-[7-9]|claude-mythos")
_VARIABLE = r"\{\{\s*env\.([A-Za-z_]\w*)\s*\}\}"
_HARMLESS = ("content-type", "accept", "user-agent", "anthropic-beta", "http-referer", "x-title")
_SECRET_KEY = re.compile(r'(?i)(?:key|token|secret|password|auth|authorization|credentials?)":')


def read_provider(given: Any, place: Place, folder: Path, findings: Findings) -> tuple[str, Target]:
    """The target, with a name for it."""
    if is_file(given):
        given, place = data_in(file_named(given, folder, DATA))
    if isinstance(given, str):
        given = {"id": given}
    elif len(mapping(given, place)) == 1 and "id" not in given:
        [(identifier, options)] = given.items()
        given = {**mapping(options, place), "id": identifier}
        place = place if "://" in identifier else place / identifier  # A URL may hold a secret.
    identifier = str(mapping(given, place).get("id"))
    config, at = mapping(given.get("config"), place / "config"), place / "config"
    if isinstance(key := config.get("apiKey"), str) and not is_template(key):
        findings.secrets.add(key)
    mapping(given, place, ("id", "label", "config"))
    if re.match("https?(:|$)", identifier):
        name, target = slug(given.get("label"), "http"), _endpoint(identifier, config, at)
    else:
        target = _model(identifier, config, at)
        _refuse_rerouted(target, findings)
        name = slug(given.get("label") or target["model"], "model")
    # Refused before the secrets' variables are named, so that no note is about nothing.
    _refuse_secrets(target)
    target |= _access(name, config, at, findings)
    try:
        msgspec.convert(target, AnyTarget)
    except msgspec.ValidationError as error:
        raise Unsupported(str(error)) from None
    return name, target


def _model(identifier: str, config: dict[str, Any], place: Place) -> Target:
    matches = ((each, re.fullmatch(each.pattern, identifier)) for each in _SERVICES)
    service, match = next((pair for pair in matches if pair[1]), (None, None))
    if not (service and match):
        raise Unsupported("only chats with OpenAI, Anthropic, Gemini or OpenRouter, and HTTP")
    model = match[match.lastindex or 0]
    target: Target = {"kind": service.kind, "model": model}
    reasons = service.kind == "openai" and _REASONS.search(model)
    params = (*service.params, *(_REASONING_PARAMS if reasons else ()))
    passthrough = ("passthrough",) if service.kind == "openai" else ()
    mapping(config, place, (*_ACCESS, *service.settings, *params, *passthrough))
    if url := config.get("apiBaseUrl", service.base_url):
        target["base_url"] = url
    if config.get("apiKeyRequired", True):
        target["api_key_env"] = service.key
    if service.kind != "gemini":
        target |= {"temperature": 0, "max_tokens": 1024}  # What promptfoo sends unasked.
    target |= {
        ours: config[theirs] for theirs, ours in service.settings.items() if theirs in config
    }
    if reasons:
        del target["temperature"], target["max_tokens"]  # promptfoo sends these models neither.
    elif service.kind == "anthropic" and _NO_SAMPLING.match(model):
        mapping(config, place, (*_ACCESS, "max_tokens", "stop_sequences"))
        del target["temperature"]
    elif service.kind == "anthropic" and "top_p" in config and "temperature" not in config:
        del target["temperature"]
    if isinstance(target.get("stop"), str):
        target["stop"] = [target["stop"]]
    extra = {key: config[key] for key in params if key in config}
    if extra := extra | mapping(config.get("passthrough"), place / "passthrough"):
        target["params"] = json.loads(json_of(extra))
    if re.search(r'\{\{|"file://', json_of(target)):
        raise Unsupported("a setting is a template or a file: write out its value", place)
    if {"tools", "functions"} & extra.keys():
        raise Unsupported("promptfoo grades a tool call as text", place / "passthrough")
    return target


def _endpoint(identifier: str, config: dict[str, Any], place: Place) -> Target:
    mapping(config, place, ("url", "method", "headers", "body", "transformResponse"))
    url, body = str(config.get("url", identifier)), config.get("body")
    if str(config.get("method")).upper() != "POST" or not isinstance(body, dict):
        raise Unsupported("only a POST with a mapping as its `body` can be sent", place)
    if is_template(url) or is_template(re.sub(r"\{\{\s*prompt\s*\}\}", "", json_of(body))):
        raise Unsupported("only {{prompt}} can be filled in, and only in the `body`", place)
    path = re.fullmatch(r"json((?:\.\w+|\[[0-9]+\])+)", str(config.get("transformResponse")))
    if not path or path[1].endswith(".length"):
        raise Unsupported(
            "it must be a plain path such as `json.text`", place / "transformResponse"
        )
    body = json.loads(json_of(body))
    return {"kind": "http", "url": url, "body": body, "paths": {"output": path[1].lstrip(".")}}


def _refuse_rerouted(target: Target, findings: Findings) -> None:
    """Prompts that were meant for a private server must not go to the public service."""
    maker = "GOOGLE" if target["kind"] == "gemini" else target["kind"].upper()
    for name in () if "base_url" in target else (*os.environ, *findings.variables):
        if re.fullmatch(f"{maker}_(API_)?(BASE_URL|HOST)", name):
            raise Unsupported(f"its address is in {name}: write it as `apiBaseUrl`")


def _refuse_secrets(target: Target) -> None:
    if _SECRET_KEY.search(json_of([target.get("params"), target.get("body")])):
        raise Unsupported("the request's body seems to hold a secret, which a suite never does")
    try:
        query = urlsplit(str(target.get("url") or target.get("base_url") or "")).query
    except ValueError:
        raise Unsupported("its address is not a URL") from None
    if any(name != "api-version" for name, _ in parse_qsl(query, keep_blank_values=True)):
        raise Unsupported("the query in its address may hold a secret, which a suite never does")


def _access(name: str, config: dict[str, Any], place: Place, findings: Findings) -> Target:
    def variable(value: Any, purpose: str, at: Place) -> str:
        if named := re.fullmatch(_VARIABLE, str(value)):
            return named[1]
        if "{{" in re.sub(_VARIABLE, "", str(value)) or is_file(value):
            raise Unsupported("a key or a header cannot come from a test or a file", at)
        # No two secrets share a variable, and none takes a provider's usual one.
        wanted = f"SUITE-{name}-{slug(purpose, 'header')}".upper()
        free = unused(wanted.replace("_", "-"), findings.stand_ins.values())
        ours = findings.stand_ins.setdefault(str(value), free).replace("-", "_")
        findings.note(at, f"not copied, as it may be a secret: put its value in {ours}")
        return ours

    found: Target = {}
    if "apiKey" in config:
        found["api_key_env"] = variable(config["apiKey"], "API_KEY", place / "apiKey")
    elif "apiKeyEnvar" in config:
        found["api_key_env"] = config["apiKeyEnvar"]
    for header, value in mapping(config.get("headers"), place / "headers").items():
        at, text = place / "headers" / header, str(value)
        if header.lower() in _HARMLESS and not is_template(text):
            found.setdefault("headers", {})[header] = text
        elif header.lower() == "authorization" and re.fullmatch(f"Bearer {_VARIABLE}", text):
            found["api_key_env"] = variable(text.removeprefix("Bearer "), "API_KEY", at)
        else:
            found.setdefault("headers_env", {})[header] = variable(text, header, at)
            if _SECRET_KEY.search(f'{header}":') and not is_template(text):
                findings.secrets.add(text.rpartition(" ")[2])
    return found
