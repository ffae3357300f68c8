"""Reads the one chess move that a statement commits to. Needs the optional python-chess."""

import re

import chess

from calibrant.shared.checks.base import quote
from calibrant.shared.checks.explanations import DENIAL, explains
from calibrant.shared.checks.normalize import normalized
from calibrant.shared.checks.statements import (
    NoSingleAnswer,
    alternatives,
    split_explanation,
)

_FIGURINES = str.maketrans("♔♕♖♗♘♚♛♜♝♞–×", "KQRBNKQRBN-x", "♙♟")
_PIECES = {"king": "K", "queen": "Q", "rook": "R", "bishop": "B", "knight": "N", "pawn": ""}
_SPOKEN = re.compile(rf"\b({'|'.join(_PIECES)}) (?:to|takes(?: on)?) (?=[a-h][1-8])", re.IGNORECASE)
_FROM_TO = re.compile(
    r"\b([a-h][1-8])(?: to | ?(?:->|→) ?| - )(?=[a-h][1-8]\b)|^([a-h][1-8]) (?=[a-h][1-8]$)"
)
_MOVE = re.compile(
    r"(?<![a-z\d])(?:[O0]-[O0](?:-[O0])?|[KQRBNP]?[a-h]?[1-8]?[-x]?[a-h][1-8](?:=?[QRBN])?)(?![a-z\d])",
    re.IGNORECASE,
)
_PLAY = re.compile(
    rf"""(?:[^\w?]|\d|\b(?:{"|".join(_PIECES)}|white|black|(?:check)?mat(?:es?|ing)|check(?:ing)?
        |(?:tak|captur|forc|promot|castl|sacrific)(?:es|ing)|wins|winning|delivering|followed|by
        |kingside|queenside|then|and|with|the|a|on|to|from|in|uci|san)\b)*""",
    re.VERBOSE | re.IGNORECASE,
)


def stated_move(statement: str, fen: str) -> str:
    """The move in UCI. It may be written twice, or be followed by the line it begins."""
    text = _FROM_TO.sub(r"\1\2", normalized(statement).translate(_FIGURINES))
    text = _SPOKEN.sub(lambda match: _PIECES[match[1].lower()], text)
    first = _MOVE.search(text)
    if first is None:
        raise NoSingleAnswer("holds no move in UCI or SAN")
    if DENIAL.search(text, 0, first.start()):
        raise NoSingleAnswer("does not commit to a move")
    board = chess.Board(fen)
    try:
        move = _parse(first[0], board)
    except chess.AmbiguousMoveError:
        raise NoSingleAnswer("is ambiguous: more than one piece can make that move") from None
    except ValueError:
        raise NoSingleAnswer("is an illegal move in this position") from None
    if _offers_another(text, first.end(), move, board):
        raise NoSingleAnswer("hedges between moves")
    rest = text[first.end() :]
    if not explains(rest.lstrip("+#"), _describes_play):
        raise NoSingleAnswer(f"goes on with {quote(rest, 40)}")
    return move.uci()


def _describes_play(part: str) -> bool:
    return bool(_PLAY.fullmatch(_MOVE.sub(" ", part)))


def _offers_another(text: str, position: int, move: chess.Move, board: chess.Board) -> bool:
    if any(_legal(m, board) != move for m in _MOVE.findall(alternatives(text[position:]))):
        return True
    answer, _ = split_explanation(text, position)
    line = board.copy()
    line.push(move)
    for match in _MOVE.finditer(answer, position):
        instead, reply = _legal(match[0], board), _legal(match[0], line)
        listed = answer[: match.start()].rstrip().endswith((",", "/", "and"))
        if reply and not (instead and listed):
            line.push(reply)
        elif instead != move and (instead or listed):
            return True
    return False


def _legal(written: str, board: chess.Board) -> chess.Move | None:
    try:
        return _parse(written, board)
    except ValueError:
        return None


def _parse(written: str, board: chess.Board) -> chess.Move:
    if written[0] in "Oo0":
        return board.parse_san(written.upper())
    lower = written.lower().removeprefix("p")
    # Only for b does case carry meaning: bxc3 is a pawn's move and Bxc3 a bishop's.
    is_bishop = written[0] == "B" and not re.fullmatch(r"b[1-8](-?[a-h][1-8])?[qrbn]?", lower)
    is_piece = is_bishop or written[0] in "KQRNkqrn"
    return board.parse_san(lower.capitalize() if is_piece else lower)
