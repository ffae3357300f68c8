"""promptfoo's prompts: reading them, and the settings that send each case the same messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from calibrant.shared.conversation import ChatMessage
from calibrant.shared.errors import BadInput
from calibrant.shared.promptfoo.cases import Test
from calibrant.shared.promptfoo.findings import Findings, Place, Unsupported, entries, mapping
from calibrant.shared.promptfoo.names import slug, unused
from calibrant.shared.promptfoo.nunjucks import SPACE, render
from calibrant.shared.promptfoo.sources import DATA, data_in, files_named, is_file, text_in
from calibrant.shared.suite.template import Template

Chat = tuple[ChatMessage, ...]

_PATH = re.compile(
    r"(?!.*\{\{)(?:\S*[/\\*]\S*|.*\.(?:txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(?::\w+)?)"
)
_OPEN_TAG = re.compile(r"\{%[^%\n]*$|\{\{[^}\n]*$|\{#[^#\n]*$", re.MULTILINE)
_ELSEWHERE = re.compile(r"exec:|(?:portkey|langfuse|helicone)://")


@dataclass
class Prompt:
    place: Place
    templates: Chat
    is_text: bool

    def sent(self, test: Test) -> Chat:
        filled = [ChatMessage(m.role, render(m.text, test.variables)) for m in self.templates]
        if not self.is_text:
            if test.prefix or test.suffix:
                raise Unsupported("a chat cannot have a prefix or a suffix")
            return tuple(filled)
        text = test.prefix + filled[0].text + test.suffix
        return _chat_in(text) or (ChatMessage("user", text),)


def read_prompts(given: Any, place: Place, folder: Path, findings: Findings) -> dict[str, Prompt]:
    listed = entries(given or "{{prompt}}", place)
    if isinstance(given, dict):
        listed = [({"id": path, "label": label}, place / path) for path, label in given.items()]
    prompts: dict[str, Prompt] = {}
    for entry, at in listed:
        with findings.leaving_out("the prompt", at):
            for label, written in list(_written(entry, at, folder)):
                chat = _chat_in(written) if isinstance(written, str) else _chat(written)
                if chat is None and _OPEN_TAG.search(written):
                    raise Unsupported("promptfoo fills nothing in if a line leaves a tag open")
                name = unused(slug(label, f"prompt-{len(prompts) + 1}"), prompts)
                prompts[name] = Prompt(at, chat or (ChatMessage("user", written),), chat is None)
    return prompts


def _written(entry: Any, place: Place, folder: Path) -> Iterator[tuple[Any, Any]]:
    fields = (
        {"raw": entry} if isinstance(entry, str) else mapping(entry, place, ("id", "raw", "label"))
    )
    source, label = fields.get("raw") or fields.get("id"), fields.get("label")
    if not isinstance(source, str) or _ELSEWHERE.match(source):
        raise Unsupported("only text, or a local file, can be a prompt")
    if not (is_file(source) or _PATH.fullmatch(source)):
        yield label, source
        return
    for path in files_named(source, folder, (".txt", ".md", ".j2", *DATA)):
        if path.suffix.lower() in DATA:
            found = [data_in(path)[0]]
        elif path.suffix.lower() == ".txt":
            parts = re.split(r"(?m)^[ \t]*---[ \t]*$", text_in(path))
            found = [text for part in parts if (text := part.strip(SPACE))]
        else:
            found = [text] if (text := text_in(path)).strip() else []
        if not found:
            raise Unsupported(f"{path.name} is empty")
        yield from ((label or path.stem, each) for each in found)


def _chat_in(text: str) -> Chat | None:
    """promptfoo sends a prompt that is JSON, or a YAML list of roles, as the messages."""
    if text.lstrip().startswith("- role:"):
        raise Unsupported("a chat in YAML is read only from a .yaml file")
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    return _chat(value) if isinstance(value, list | dict) else None


class _Text(msgspec.Struct, forbid_unknown_fields=True):
    role: Literal["system", "user", "assistant"]
    content: str


def _chat(value: Any) -> Chat:
    try:
        chat = tuple(ChatMessage(m.role, m.content) for m in msgspec.convert(value, list[_Text]))
    except msgspec.ValidationError:
        chat = ()
    if not any(message.role == "user" for message in chat):
        raise Unsupported("a prompt that is JSON must be a chat of text, with a user's message")
    return chat


def is_one_question(chats: list[Chat]) -> bool:
    """Whether a `system` that is sent as written and a `prompt` can say it all."""
    openings = {chat[:-1] for chat in chats}
    if len(openings) > 1 or any(chat[-1].role != "user" for chat in chats):
        return False
    return all(len(o) < 2 and all(m.role == "system" and m.text for m in o) for o in openings)


def settings_for(
    name: str, prompt: Prompt, chats: list[Chat], inputs: list[dict[str, Any]], findings: Findings
) -> dict[str, str]:
    """Keeps the template if it gives every case the same text here. Adds to `inputs` as needed."""
    settings = {"system": chats[0][0].text} if len(chats[0]) > 1 else {}
    source, texts = prompt.templates[-1].text, [chat[-1].text for chat in chats]
    # Jinja drops a template's last line break.
    source += "\n" * source.endswith("\n")
    # To promptfoo, a variable that a test lacks is empty.
    lenient = re.sub(r"\{\{\s*(\w+)\s*\}\}", r'{{ \1 | default("") }}', source)
    for candidate in (source, lenient):
        if _gives(candidate, inputs, texts):
            return settings | {"prompt": candidate}
    taken = {key.replace("_", "-") for each in inputs for key in each}
    field = unused(f"sent-{name}".replace("_", "-"), taken).replace("-", "_")
    for given, text in zip(inputs, texts, strict=True):
        given[field] = text
    findings.note(
        prompt.place, f"Jinja would fill it in otherwise, so each case has it as `{field}`"
    )
    return settings | {"prompt": f"{{{{ {field} }}}}"}


def _gives(source: str, inputs: list[dict[str, Any]], texts: list[str]) -> bool:
    try:
        template = Template(source)
        if "messages" not in template.fields and any(list(i) == ["messages"] for i in inputs):
            return False  # It would be taken for the chat to send.
        filled = (template.render({"input": given, **given}) for given in inputs)
        return all(ours == theirs for ours, theirs in zip(filled, texts, strict=True))
    except BadInput:
        return False
