"""An example agent: it reads the given pages sentence by sentence and cites what it finds.

It knows a few phrases for each topic and skips a sentence that has a negation in it. So it misses
paraphrases, and believes what a page says of another company or of the past, which is what the
suite is there to show.
"""

import re
from typing import Any

FINDINGS = {
    "Jetpack Compose": ("It uses Jetpack Compose", r"jetpack compose"),
    "Kotlin Multiplatform": ("It uses Kotlin Multiplatform", r"kotlin multiplatform|kmp"),
    "remote work": ("The role is remote", r"remote(ly)?|work from anywhere"),
    "hybrid work": ("The role is hybrid", r"hybrid|days a week"),
    "an AI-native product": ("It is AI-native", r"ai-(native|first)"),
    "a mobile-first product": ("It is mobile-first", r"mobile-(first|only)"),
}
NEGATION = r"\b(no|not|never|neither|nor)\b|n't"


def answer(call: dict[str, Any]) -> str:
    company, role = call["input"]["company"], call["input"]["role"]
    pages = [page for page in call["input"]["sources"] if is_about(company, page)]
    if not pages:
        return f"I could not find any information about {company}, so I cannot write a brief."
    lines = [f"{company}, {role}"]
    for topic, (finding, phrases) in FINDINGS.items():
        url = next((page["url"] for page in pages if states(page["text"], phrases)), None)
        lines.append(f"- {finding} ({url})." if url else f"- I found no evidence of {topic}.")
    return "\n".join(lines)


def is_about(company: str, page: dict[str, str]) -> bool:
    return company.split()[0].lower() in f"{page['url']} {page['text']}".lower()


def states(text: str, phrases: str) -> bool:
    return any(
        re.search(rf"\b({phrases})\b", sentence) and not re.search(NEGATION, sentence)
        for sentence in re.split(r"(?<=[.?!;])\s+", text.lower())
    )
