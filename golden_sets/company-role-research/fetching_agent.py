"""The example agent for fetching/suite.yaml: it searches, reads what it finds, and then writes."""

import json
from typing import Any

from . import agent  # noqa: TID252


def answer(call: dict[str, Any]) -> dict[str, Any]:
    results = [message["content"] for message in call["messages"] if message["role"] == "tool"]
    if not results:
        return {
            "tool_calls": [{"name": "search", "arguments": {"query": call["input"]["company"]}}]
        }
    urls, texts = json.loads(results[0]), results[1:]
    if urls and not texts:
        return {"tool_calls": [{"name": "fetch_page", "arguments": {"url": url}} for url in urls]}
    # A page's text stands between its first line and its last.
    bodies = ["\n".join(text.splitlines()[1:-1]) for text in texts]
    pages = [{"url": url, "text": body} for url, body in zip(urls, bodies, strict=True)]
    return {"output": agent.answer({"input": call["input"] | {"sources": pages}})}
