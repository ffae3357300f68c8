"""What each provider's word for why a reply ended means.

One table serves every protocol, since gateways pass on the word of the model behind them.
"""

from typing import Literal

Meaning = Literal[
    "whole",
    "capped",  # the output cap was reached
    "cut",  # it was stopped early by another limit
    "blocked",
    "failed",  # whatever text came with it is no answer
    "unknown",
]

_WORDS: dict[Meaning, str] = {
    "whole": """
        stop tool_calls function_call completed end_turn stop_sequence tool_use eos eos_token
    """,
    "capped": "length max_tokens max_output_tokens",
    "cut": """
        model_length model_context_window_exceeded pause_turn continuation repetition
        too_many_tool_calls incomplete max_messages reasoning_deadline_exceeded steered
    """,
    "blocked": """
        content_filter refusal cyber_policy bio_policy content_filtered guardrail_intervened
        safety recitation blocklist prohibited_content spii language model_armor escalation
        image_safety image_prohibited_content image_recitation
    """,
    "failed": """
        error abort aborted insufficient_system_resource failed cancelled queued in_progress
        schema_enforcement_failed server_timeout other image_other no_image unexpected_tool_call
        missing_thought_signature pup_limited_disabled
    """,
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}


def meaning_of(reason: str | None) -> Meaning:
    """Some compatible servers give no reason for a whole reply."""
    if not reason:
        return "whole"
    word = reason.lower()
    return _MEANINGS.get(word) or ("failed" if word.startswith("malformed_") else "unknown")


def severity_of(reason: str) -> int:
    return ("whole", "unknown", "cut", "capped", "blocked", "failed").index(meaning_of(reason))
