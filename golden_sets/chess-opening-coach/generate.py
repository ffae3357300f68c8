"""Write cases.jsonl from seeded Stockfish games: `python generate.py [STOCKFISH]`.

Every search uses one thread, a fixed number of nodes and a cleared hash table, so one version of
Stockfish gives the same file on any machine. The committed file is from Stockfish 15.1.
"""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import chess
from chess.engine import Limit, SimpleEngine

SEED = 1
TACTICS_PER_SIDE = 10
HIDDEN_PER_SIDE = 5
BANDS = (-400, -200, 0, 200, 400)
PER_BAND = 4

GLANCE_NODES = 100
PLAY_NODES = 2_000
KEY_NODES = (30_000, 300_000)
"""A key is kept only if it holds at both budgets."""
TACTIC_MARGIN = 200
BAND_TOLERANCE = 50
"""Half the way to where the next band would be nearer, so no key is a close call."""

OPENINGS = (
    "e4 e5 Nf3 Nc6 Bc4 Bc5",  # Italian Game
    "e4 e5 Nf3 Nc6 Bb5 a6",  # Ruy Lopez
    "e4 e5 Nf3 Nc6 d4 exd4",  # Scotch Game
    "e4 e5 f4 exf4 Nf3",  # King's Gambit
    "e4 c5 Nf3 d6 d4 cxd4 Nxd4 Nf6",  # Open Sicilian
    "e4 e6 d4 d5 Nc3",  # French Defence
    "e4 c6 d4 d5 e5 Bf5",  # Caro-Kann Defence
    "e4 d5 exd5 Qxd5 Nc3 Qa5",  # Scandinavian Defence
    "d4 d5 c4 e6 Nc3 Nf6",  # Queen's Gambit Declined
    "d4 d5 c4 c6 Nf3 Nf6",  # Slav Defence
    "d4 d5 Bf4 Nf6 e3 c5",  # London System
    "d4 Nf6 c4 g6 Nc3 Bg7 e4 d6",  # King's Indian Defence
    "d4 Nf6 c4 e6 Nc3 Bb4",  # Nimzo-Indian Defence
    "c4 e5 Nc3 Nf6 g3",  # English Opening
)
QUESTIONS = {
    "tactics": "Find the best move for the side to move.",
    "judgement": "Estimate the evaluation in centipawns, from White's side.",
}


class Line(NamedTuple):
    move: chess.Move
    score: int
    """Centipawns for the side to move."""


def search(engine: SimpleEngine, board: chess.Board, nodes: int, width: int) -> list[Line]:
    """The best lines, best first. A new `game` object makes the engine forget earlier searches."""
    found = engine.analyse(
        board.copy(stack=False), Limit(nodes=nodes), multipv=width, game=object()
    )
    return [Line(info["pv"][0], info["score"].relative.score(mate_score=10_000)) for info in found]


def play_on(engine: SimpleEngine, rng: random.Random, board: chess.Board, plies: int) -> None:
    """Make sound moves: any of the best three that is close to the best."""
    for _ in range(plies):
        if not board.is_game_over():
            lines = search(engine, board, PLAY_NODES, width=3)
            board.push(rng.choice([x for x in lines if lines[0].score - x.score <= 40]).move)


def positions(engine: SimpleEngine, rng: random.Random, plies_after: int) -> Iterator[chess.Board]:
    """Without end: an opening, some sound moves, one move at random, then more sound moves."""
    while True:
        game = chess.Board()
        for san in rng.choice(OPENINGS).split():
            game.push_san(san)
        play_on(engine, rng, game, rng.randint(12, 27) - game.ply())
        moves = sorted(game.legal_moves, key=chess.Move.uci)
        for move in rng.sample(moves, len(moves)):
            board = game.copy()
            board.push(move)
            play_on(engine, rng, board, plies_after)
            if not board.is_check() and not board.is_game_over():
                yield board


def tactic(board: chess.Board, lines: list[Line]) -> str | None:
    """The one move that wins, unless it only takes back or picks up an unguarded piece."""
    best, second = lines[0], lines[-1]
    wins = best.score >= TACTIC_MARGIN and best.score - second.score >= TACTIC_MARGIN
    square = best.move.to_square
    gift = board.is_capture(best.move) and (
        square == board.peek().to_square or not board.is_attacked_by(not board.turn, square)
    )
    return best.move.uci() if wins and second.score <= 150 and not gift else None


def band(board: chess.Board, lines: list[Line]) -> str | None:
    score = lines[0].score if board.turn == chess.WHITE else -lines[0].score
    return next((str(x) for x in BANDS if abs(score - x) <= BAND_TOLERANCE), None)


def find_tactic(
    engine: SimpleEngine, rng: random.Random, side: chess.Color, hidden: bool
) -> tuple[str, str]:
    """A hidden tactic is one that the engine overlooks at a glance."""
    return next(
        (board.fen(), key)
        for board in positions(engine, rng, plies_after=0)
        if board.turn == side
        and (key := tactic(board, search(engine, board, PLAY_NODES, width=2)))
        and (search(engine, board, GLANCE_NODES, width=1)[0].move.uci() != key) == hidden
        and all(tactic(board, search(engine, board, n, width=2)) == key for n in KEY_NODES)
    )


def find_judgement(engine: SimpleEngine, rng: random.Random, key: str) -> tuple[str, str]:
    """Play goes on for a varying time, so that whose turn it is does not tell who is better."""
    return next(
        (board.fen(), key)
        for board in positions(engine, rng, plies_after=rng.randint(1, 2))
        if all(
            band(board, search(engine, board, n, width=1)) == key for n in (PLAY_NODES, *KEY_NODES)
        )
    )


def case(tag: str, number: int, fen: str, key: str) -> str:
    fields = {"fen": fen, "question": QUESTIONS[tag]}
    return json.dumps({"id": f"{tag}-{number:02}", "input": fields, "expected": key, "tags": [tag]})


def main(stockfish: str = "/usr/games/stockfish") -> None:
    rng = random.Random(SEED)
    with SimpleEngine.popen_uci(stockfish) as engine:
        engine.configure({"Threads": 1, "Hash": 16})
        tactics = [
            find_tactic(engine, rng, side, hidden=number < HIDDEN_PER_SIDE)
            for number in range(TACTICS_PER_SIDE)
            for side in chess.COLORS
        ]
        judgements = [find_judgement(engine, rng, str(key)) for key in BANDS * PER_BAND]
    # Shuffled, so that an id gives nothing away; alternating, so --limit gets both kinds.
    rng.shuffle(tactics)
    rng.shuffle(judgements)
    lines = []
    for number, pair in enumerate(zip(tactics, judgements, strict=True), 1):
        lines += [case("tactics", number, *pair[0]), case("judgement", number, *pair[1])]
    Path(__file__).with_name("cases.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
