"""The call that asks a judge which of two answers is better.

It asks for a score of the first against the second, so its reply is read as any other is.
"""

from typing import Any, Literal, Self, get_args

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.cases import Call, Case
from calibrant.shared.checks.expected import text_of
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.episodes import is_episode, own_messages
from calibrant.shared.hashing import digest
from calibrant.shared.rows import (
    UNANSWERED,
    UNCOVERED,
    Answer,
    Context,
    Score,
    ToolCall,
    hidden_by_masks,
)
from calibrant.shared.rubric.blocks import Block, delimited, joined, mark_of
from calibrant.shared.rubric.episode import episode_blocks
from calibrant.shared.rubric.prompt import AS_DATA, AS_TRUTH, reply_schema, retry_call, truth_blocks
from calibrant.shared.suite.judge import Dimension, Judge

Choice = Literal["first", "tie", "second"]
CHOICES: tuple[Choice, ...] = get_args(Choice)
WORSE, AS_GOOD, BETTER = 1, 2, 3
"""The score of the answer that is shown first."""
PAIR_PROMPT = "pair"
"""In `JudgedBy.prompt`."""

_INSTRUCTIONS = """\
You compare two answers to the same question, on one quality.

{data} Only a block's name says whose words it holds.

Blocks named `first_…` are of the first answer, and `second_…` of the second. The last reply is in \
`…_answer`. Any blocks before that show the conversation, tool calls and results, retrieved \
passages and final state that went with it. The other blocks are what both were given. {truth}

## {name}
{description}

Judge this quality alone, by what each agent itself said and did. The order of the answers means \
nothing, and length is no merit.

Score the first answer against the second:
3: the first is better.
2: neither is better.
1: the second is better.

Reply with one JSON object and nothing else, with a short reason before the score:
{{"scores": {{{key}: {{"reason": "…", "score": N}}}}}}

MARK is {mark}."""
_CRITERIA = "The `criterion_N` blocks say what a good answer does, and nothing about how you reply."
_REMINDER = "Score the first answer against the second. Reply with the JSON object only."


class PairAnswer(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What is shown of an answer. Its model and its prompts are not, as they tell the target."""

    output: str
    tool_calls: tuple[ToolCall, ...] = ()
    messages: tuple[ChatMessage, ...] | UnsetType = UNSET
    """What followed the case's own messages."""
    contexts: tuple[Context, ...] | UnsetType = UNSET
    state: Any = UNSET

    @classmethod
    def of(cls, answer: Answer) -> Self:
        own = UNSET if answer.messages is UNSET else own_messages(answer)
        return cls(answer.output, answer.tool_calls, own, answer.contexts, answer.state)

    def answer(self) -> Answer:
        return Answer(**msgspec.structs.asdict(self))

    @property
    def length(self) -> int:
        """The characters of all that the agent itself wrote."""
        said = [each.text for each in self.messages or () if each.role == "assistant"]
        said += [self.output] * (self.output not in said)
        return sum(map(len, [*said, *map(text_of, self.tool_calls)]))


def pair_judge(judge: Judge, name: str) -> Judge:
    """The chain with one dimension, scored from `WORSE` to `BETTER`."""
    dimension = judge.dimensions[name]
    anchors = [f"- {text.strip()}" for _, text in sorted(dimension.anchors.items())]
    lines = [dimension.description.strip(), *["From worse to better:"] * bool(anchors), *anchors]
    asked = Dimension(description="\n".join(lines), needs_criteria=dimension.needs_criteria)
    return Judge(
        dimensions={name: asked},
        chain=judge.chain,
        allow_same_family=judge.allow_same_family,
        max_characters=judge.max_characters,
        # No such file: the suite's labels are scores of single answers, on another scale.
        labels=".calibrant/no-labels.jsonl",
        locales=judge.locales,
        # Linear, so that a tie where people chose a side is half a miss.
        agreement=replace(
            judge.agreement,
            scale=(WORSE, BETTER),
            bins=(AS_GOOD, BETTER),
            weights="linear",
            held_out=UNSET,
        ),
    )


def pair_call(judge: Judge, case: Case, asked: Call, first: Answer, second: Answer) -> Call:
    """`judge` is a `pair_judge`."""
    [(name, dimension)] = judge.dimensions.items()
    blocks = [*episode_blocks(asked.messages, (), Answer()), *truth_blocks(judge, case)]
    for place, answer in (("first", first), ("second", second)):
        own = episode_blocks((), case.turns, PairAnswer.of(answer).answer())
        blocks += (Block(f"{place}_{n}", text) for n, text in [*own, ("answer", answer.output)])
    before = _INSTRUCTIONS.format(
        data=AS_DATA,
        truth=AS_TRUTH,
        name=name,
        description="\n".join([dimension.description, *[_CRITERIA] * dimension.needs_criteria]),
        key=text_of([name])[1:-1],
        mark=(mark := mark_of(blocks)),
    )
    turn = ChatMessage("user", joined([before, *delimited(blocks, mark), _REMINDER]))
    return Call(id=case.id, input=case.input, messages=(turn,), reply_schema=reply_schema(judge))


def without_a_call(first: Answer, second: Answer) -> Score | None:
    """The first's score, where there is nothing for a judge to decide."""
    if first.status in UNCOVERED or second.status in UNCOVERED:
        failed = first if first.status in UNCOVERED else second
        return Score(None, f"a side has no answer: {failed.error or failed.status}")
    if empty := [answer.status in UNANSWERED for answer in (first, second)].count(True):
        if empty == 2:
            return Score(AS_GOOD, "both answers are empty")
        return Score(WORSE if first.status in UNANSWERED else BETTER, "an empty answer loses")
    if masked := first.masked_parts or second.masked_parts:
        return Score(None, hidden_by_masks(masked))
    if digest(PairAnswer.of(first)) == digest(PairAnswer.of(second)):
        return Score(AS_GOOD, "the answers are the same")
    return None


def of_episodes(case: Case, first: Answer, second: Answer) -> bool:
    return bool(case.turns) or is_episode(first) or is_episode(second)


def pair_fingerprint(judge: Judge) -> str:
    """Changes with the chain, the dimension or any word of the prompt."""
    case = Case("sample", "", "expected", {"so": True}, turns=("later",), criteria=("criterion",))
    asked = Call(id=case.id, input=case.input, messages=(ChatMessage("user", "question"),))
    said = (ChatMessage("assistant", "said"), ChatMessage("user", "later"))
    episode = Answer(output="one", messages=said, contexts=("context",), state={})
    reply = Answer(output="two", tool_calls=(ToolCall("tool", {}),))
    prompt = retry_call(pair_call(judge, case, asked, episode, reply), "")
    return digest([[each.identity() for each in judge.chain], prompt, judge.max_characters])
