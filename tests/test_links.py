"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("golden_sets/*/README.md")]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them. A heading that comes again gets a number."""
    found, seen = tokens(page), Counter()
    for place, token in enumerate(found):
        if token.type == "heading_open":
            words = "".join(part.content for part in found[place + 1].children)
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    parts = (part for token in tokens(page) for part in token.children or ())
    addresses = (part.attrs.get("href") or part.attrs.get("src") for part in parts)
    return [address for address in addresses if address and not urlsplit(address).scheme]


def broken_links(page):
    for link in links(page):
        path, _, anchor = unquote(link).partition("#")
        file = page.parent / path if path else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            yield link


def test_every_relative_link_and_anchor_resolves():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked == set()


def test_a_missing_file_image_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `run`'s end\n\n[a](#the-runs-end) [b](page.md#gone) ![c](c.png) `[d](d.md)`\n\n"
        "| x |\n|---|\n| [e](e.md) |\n\n```sh\n# Comment\n```\n\n[f](#comment)\n"
    )
    assert list(broken_links(page)) == ["page.md#gone", "c.png", "e.md", "#comment"]
