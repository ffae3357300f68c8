"""Azure, Vertex AI and Bedrock: which of them an address is, and how each takes a key."""

import re
from typing import Literal
from urllib.parse import urlsplit

from calibrant.shared.suite.targets import ModelApi, WebTarget

Cloud = Literal["azure", "bedrock", "vertex"]

# Each is matched against the host and path. A gateway keeps the path, so that counts too.
_ADDRESSES: dict[Cloud, re.Pattern[str]] = {
    "azure": re.compile(
        r"^[^/]+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)/|/openai/deployments/"
    ),
    "bedrock": re.compile(r"^([^/]+\.)?bedrock-(runtime|mantle)[.-]"),
    "vertex": re.compile(
        r"^[^/]*aiplatform[^/]*\.googleapis\.com/"
        r"|/projects/[^/]+/locations/[^/]+/+($|publishers/|endpoints/)"
    ),
}
_JWT = "eyJ"
_GOOGLE_API_KEYS = ("AIza", "AQ.")
_KEY_HEADERS = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}


def cloud_of(target: WebTarget) -> Cloud | None:
    if not (isinstance(target, ModelApi) and target.base_url):
        return None
    url = urlsplit(target.base_url)
    address = f"{url.hostname}{url.path}/"
    return next((cloud for cloud, known in _ADDRESSES.items() if known.search(address)), None)


def key_headers(target: WebTarget, key: str) -> dict[str, str]:
    """Azure and Google take an API key in one header and an access token in another."""
    cloud, bearer = cloud_of(target), {"authorization": f"Bearer {key}"}
    if target.kind == "gemini" and key.startswith(_GOOGLE_API_KEYS):
        return {_KEY_HEADERS["gemini"]: key}
    if target.api_key_command or cloud in ("bedrock", "vertex") or (cloud and key.startswith(_JWT)):
        return bearer
    usual = {_KEY_HEADERS[target.kind]: key} if target.kind in _KEY_HEADERS else bearer
    return usual | {"api-key": key} if cloud == "azure" else usual


def vertex_model(path: str, publisher: str, model: str) -> str:
    """The path of a model. `base_url` may end at the location, the publisher or `/models`."""
    root = re.sub(rf"(/publishers/{publisher})?(/models)?/*$", "", path)
    if model.startswith("endpoints/"):  # A tuned model.
        return f"{root}/{model}"
    return f"{root}/publishers/{publisher}/models/{model.rpartition('/')[2]}"


def address_problem(target: ModelApi) -> str | None:
    """A cloud's console shows only the host, which every call would get a bare 404 from."""
    if urlsplit(target.base_url or "").path.strip("/") or not (cloud := cloud_of(target)):
        return None
    path = "/anthropic" if target.kind == "anthropic" else "/openai/v1"
    if cloud == "vertex":
        path = "/v1/projects/PROJECT/locations/LOCATION"
        path += "/endpoints/openapi" if target.kind == "openai" else ""
    return f"base_url names only the host: add {path}"
