"""A web that holds only the case's own pages. Nothing here opens a connection."""

from typing import Any

Json = dict[str, Any]


def takes(name: str) -> Json:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


class Web:
    def __init__(self, pages: list[Json]) -> None:
        self.pages = {page["url"]: page["text"] for page in pages}
        self.tools = [
            {
                "name": "search",
                "description": "Find pages' addresses.",
                "parameters": takes("query"),
            },
            {"name": "fetch_page", "description": "Read a page.", "parameters": takes("url")},
        ]

    def call(self, name: str, arguments: Json) -> Any:
        if name == "search":
            # Any query finds them all, so that no wording is favoured. Some are near misses.
            return list(self.pages)
        if (url := arguments.get("url")) not in self.pages:
            raise LookupError("there is no page at that address")
        return f'<page url="{url}">\n{self.pages[url]}\n</page>'


def make(case: Json) -> Web:
    return Web(case["metadata"]["pages"])
