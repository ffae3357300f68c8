"""Which provider of the price list is at an address, and which of its entries is a model's own."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from calibrant.shared.files.problems import excerpt
from calibrant.shared.suite.targets import ModelApi, Target

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_OWN_SERVICE = {"openai": "openai", "anthropic": "anthropic", "gemini": "google"}
# Models that nobody can host for themselves, so that a name alone has a list price.
_MAKERS = {
    "openai": re.compile(r"gpt-\d|chatgpt-|o\d"),
    "anthropic": re.compile(r"claude-"),
    "google": re.compile(r"gemini-"),
    "x-ai": re.compile(r"grok-[3-9]"),
}
# The list takes these for providers, but anybody's own gateway or server has such an address.
_ANYBODYS = re.compile(r".*\.(azure-api\.net|modal\.run|modal\.direct)")
_VERTEX_REGION = re.compile(
    r"([\w-]+-aiplatform|aiplatform\.\w+\.rep)\.googleapis\.com"
    r"|aiplatform\.googleapis\.com/.*/locations/(?!global)"
)
_SAME_IN_ALL_REGIONS = re.compile(r"gemini-[12]\.|claude-3")
# What a cloud puts before a name, and what pins a release of the same model after it.
_REGION = r"(?:(?:global|us|us-gov|eu|apac|au|ca|jp)\.)?(?:[a-z]+\.)?"
_RELEASE = r"(?:[-@]20\d{6}|-20\d\d-\d\d-\d\d|-latest|-00\d)?(?:-v\d(?::\d)?|:\d)?"
_DATES = {"-20??????": "-20991231", "-20??-??-??": "-2099-12-31"}


class NotListed(Exception):
    """Why a target has no list price."""


def seller_of(target: Target, model: str) -> str:
    """A provider's id, or an address. What is ruled out here costs no import of the list."""
    if not isinstance(target, ModelApi):
        for maker, names in _MAKERS.items():
            if names.match(model.lower()):
                return maker
        raise NotListed("its model could be hosted anywhere")
    if target.base_url is None:
        return _OWN_SERVICE[target.kind]
    url = urlsplit(target.base_url)
    host = url.hostname or ""
    if url.scheme != "https" or url.port not in (None, 443) or _ANYBODYS.fullmatch(host):
        raise _unknown_address(url.netloc)
    if _VERTEX_REGION.match(host + url.path) and not _SAME_IN_ALL_REGIONS.search(model):
        raise NotListed("the list has Vertex AI's global prices, and a region charges more")
    return f"https://{host}{url.path}"


def provider_of(seller: str, providers: "list[Provider]") -> "Provider":
    for provider in providers:
        if provider.id == seller or _is_at(provider.api_pattern, seller):
            return provider
    raise _unknown_address(urlsplit(seller).netloc or seller)


def _unknown_address(host: str) -> NotListed:
    return NotListed(f"{excerpt(host)} is not the address of a listed provider")


def _is_at(pattern: str, address: str) -> bool:
    """The list's patterns are open at the end, so would also fit api.openai.com.example.org."""
    found = re.match(f"(?:{pattern})(?:(?<=\\.)ai)?", address)  # Moonshot's has no last label.
    if not found or not (found.group().endswith("/") or address[found.end() :][:1] in ("", "/")):
        return False
    return not re.match(pattern, f"https://host.invalid{urlsplit(address).path}")


def entry_for(model: str, provider: "Provider", providers: "list[Provider]") -> "ModelInfo | None":
    """The list takes any name that starts as an entry's does, such as that of its successor."""
    name = model.lower()
    if provider.id == "google":
        name = name.removeprefix("models/").removeprefix("google/")
    entry = provider.find_model(name, all_providers=providers)
    if entry is None:
        return None
    before = _REGION if provider.id == "aws" else ""
    spelled = "|".join(map(re.escape, _spellings(entry)))
    if re.fullmatch(f"{before}(?:{spelled}){_RELEASE}", name):
        return entry
    patterns = (clause.regex for clause in _clauses(entry.match) if hasattr(clause, "regex"))
    closed = (pattern for pattern in patterns if not re.search(r"[*+]", pattern))
    return entry if any(re.fullmatch(pattern, name) for pattern in closed) else None


def names_of(
    entry: "ModelInfo", model: str, provider: "Provider", providers: "list[Provider]"
) -> tuple[str, ...]:
    """What an answer may call the model, as patterns that need no list to be matched."""
    names = dict.fromkeys((model.lower(), *_spellings(entry)))
    tried = {name: name for name in names}
    tried |= {name + end: name + date for name in names for end, date in _DATES.items()}
    # A dated release that is listed apart has a price of its own.
    apart = [name for other in provider.models if other is not entry for name in _spellings(other)]
    return tuple(
        pattern
        for pattern, example in tried.items()
        if entry_for(example, provider, providers) is entry
        and not ("?" in pattern and any(fnmatchcase(name, pattern) for name in apart))
    )


def _spellings(entry: "ModelInfo") -> Iterator[str]:
    yield entry.id.lower()
    for clause in _clauses(entry.match):
        for way in ("equals", "starts_with", "contains", "ends_with"):
            if text := getattr(clause, way, None):
                yield text.lower().removesuffix("-v").rstrip("-@")


def _clauses(match: Any) -> Iterator[Any]:
    for part in getattr(match, "or_", ()):
        yield from _clauses(part)
    yield match
