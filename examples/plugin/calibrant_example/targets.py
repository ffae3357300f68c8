from typing import Any


def faq(request: dict[str, Any], *, answers: dict[str, str], otherwise: str = "No idea.") -> str:
    """Answers by the first keyword that the prompt has: a floor that a real agent should beat."""
    prompt = request["prompt"].casefold()
    return next((text for word, text in answers.items() if word.casefold() in prompt), otherwise)
