"""The labelling page: one item at a time, and an overview of a person's round."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from calibrant.shared.calibration.labels import Label, episode_of
from calibrant.shared.calibration.measure import class_names
from calibrant.shared.calibration.rounds.board import HELD_S, Board
from calibrant.shared.calibration.rounds.model import Drawn, needs
from calibrant.shared.checks.expected import text_of
from calibrant.shared.episodes import own_messages
from calibrant.shared.report.pages.episodes import ShownEntry, shown_whole
from calibrant.shared.report.pages.views import fill
from calibrant.shared.report.transcript import Entry, calls_apart, conversation, transcript
from calibrant.shared.rows import Row
from calibrant.shared.rubric.pairs import CHOICES
from calibrant.shared.suite.judge import Design


class Material(NamedTuple):
    """All that is shown of an answer. Nothing is cut: its score is for all of it."""

    instructions: list[ShownEntry]
    question: list[ShownEntry]
    episode: list[ShownEntry]
    answer: list[ShownEntry]
    ending: list[ShownEntry]
    truth: list[ShownEntry]


def rounds_page(boards: Sequence[Board]) -> str:
    return fill("label/rounds.html", served=False, boards=boards)


def refusal_page(message: str, round_id: str | None) -> str:
    return fill("label/refusal.html", served=False, message=message, round_id=round_id)


def overview_page(board: Board, by: str, token: str, *, reviewed: bool) -> str:
    """Whether there are disagreements shows only once someone has asked to settle them."""
    values = _common(board, by, token) | {"reviewed": reviewed}
    return fill("label/overview.html", served=False, minutes=HELD_S // 60, **values)


def item_page(board: Board, by: str, token: str, item: int, drawn: Drawn) -> str:
    settling = board.is_open(item)
    replaces = board.settlement(item) if settling else board.mark(by, item)
    return fill(
        "label/item.html",
        served=False,
        item=item,
        material=material_of(drawn),
        rival=drawn.pair and material_of(Drawn(drawn.pair.halves()[1], drawn.opening)),
        settling=settling,
        asked=board.disputed(item) if settling else board.round.rubric.dimensions,
        opinions=board.opinions(item) if settling else (),
        replaces=replaces,
        before=None if replaces is None else board.steps[replaces],
        score_keys=_score_keys(board.round.rubric.agreement),
        **_common(board, by, token),
    )


def material_of(drawn: Drawn) -> Material:
    label = drawn.label
    # The opening that the target was sent has its variant's prompts, or an agent's own.
    own = tuple(dropwhile(lambda message: message.role == "system", own_messages(label.answer())))
    episode: dict[str, Any] = episode_of(label) | {"messages": own, "given_messages": 0}
    row = Row(case="", target="", output=label.output, tool_calls=label.tool_calls, **episode)
    entries = list(transcript(row))
    said = [entry for entry in entries if entry.kind not in ("context", "state")]
    if own and own[-1].role == "assistant" and said[-1] == _reply(label, said[-1]):
        said.pop()
    if not any(message.role == "user" for message in own):
        said[:0] = (Entry("said", "user, later", turn) for turn in label.turns)
    calls = [Entry("call", "calls", f"{c.name}({text_of(c.arguments)})") for c in calls_apart(row)]
    opening = list(conversation(drawn.opening, numbered=False))
    return Material(
        instructions=_shown(entry for entry in opening if entry.label == "system"),
        question=_shown(entry for entry in opening if entry.label != "system"),
        episode=_shown(said),
        answer=_shown([*([Entry("said", "reply", label.output)] if label.output else ()), *calls]),
        ending=_shown(entry for entry in entries if entry.kind in ("context", "state")),
        truth=_shown(_truth(label)),
    )


def _shown(entries: Iterable[Entry]) -> list[ShownEntry]:
    return list(map(shown_whole, entries))


def _reply(label: Label, like: Entry) -> Entry:
    return replace(like, kind="said", text=label.output, attachments=())


def _truth(label: Label) -> Iterator[Entry]:
    if label.expected is not None:
        yield Entry("said", "expected", text_of(label.expected))
    for claim, true in label.claims.items():
        yield Entry("said", "must say" if true else "must not say", claim)
    yield from (Entry("said", "criterion", text) for text in label.criteria)


def _score_keys(design: Design) -> dict[int, str]:
    """Each score's key. A scale that the digits cannot cover has none, and is typed."""
    scores = range(design.scale[0], design.scale[1] + 1)
    fits = scores[0] >= 0 and scores[-1] <= 10 and len(scores) <= 10
    return {score: str(score % 10) for score in scores} if fits else {}


def _common(board: Board, by: str, token: str) -> dict[str, object]:
    round = board.round
    return {
        "board": board,
        "round": round,
        "path": f"/label/{round.id}",
        "by": by,
        "token": token,
        "marks": board.marks(by),
        "left": len(board.left(by)),
        "needs": [need for need in needs(round, board.scores()) if any(need.lacking)],
        "classes": CHOICES if round.of_pairs else class_names(round.rubric.agreement),
    }
