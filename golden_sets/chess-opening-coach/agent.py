"""An example agent: a two-ply search that follows captures, and counts material and the centre.

It needs python-chess (`pip install 'calibrant[chess]'`). It misses quiet threats and anything
deeper than its search, which is what the suite is there to show.
"""

from typing import Any

import chess

BANDS = (-400, -200, 0, 200, 400)
VALUES = {chess.PAWN: 100, chess.KNIGHT: 300, chess.BISHOP: 320, chess.ROOK: 500, chess.QUEEN: 900}
MATE = 10_000
CAPTURES_FOLLOWED = 4


def answer(call: dict[str, Any]) -> str:
    board = chess.Board(call["input"]["fen"])
    move, score = best_move(board)
    for_white = score if board.turn == chess.WHITE else -score
    wants_move = "best move" in call["input"]["question"].lower()
    final = move.uci() if wants_move else min(BANDS, key=lambda band: abs(band - for_white))
    return (
        f"Material stands at {material(board) / 100:+.1f} pawns for White. "
        f"Of {board.legal_moves.count()} legal moves I like {board.san(move)} best: "
        f"once the captures are over I make it {outlook(for_white)}. "
        "I only looked a short way ahead, so check for quiet threats.\n"
        f"FINAL ANSWER: {final}"
    )


def outlook(for_white: int) -> str:
    if abs(for_white) > MATE / 2:
        return f"mate for {'White' if for_white > 0 else 'Black'}"
    return f"{for_white / 100:+.1f} for White"


def best_move(board: chess.Board) -> tuple[chess.Move, int]:
    best, best_score = chess.Move.null(), -2 * MATE
    for move in promising_first(board, list(board.legal_moves)):
        board.push(move)
        score = -search(board, 1, -2 * MATE, -best_score)
        board.pop()
        if score > best_score:
            best, best_score = move, score
    return best, best_score


def search(board: chess.Board, depth: int, alpha: int, beta: int) -> int:
    """Alpha-beta for the side to move. Past `depth` it tries only captures and escapes."""
    if depth == -CAPTURES_FOLLOWED:
        return evaluate(board)
    if depth > 0 or board.is_check():
        moves = list(board.legal_moves)
        if not moves:
            return -MATE if board.is_check() else 0
    else:
        alpha = max(alpha, evaluate(board))
        moves = list(board.generate_legal_captures()) if alpha < beta else []
    for move in promising_first(board, moves):
        board.push(move)
        alpha = max(alpha, -search(board, depth - 1, -beta, -alpha))
        board.pop()
        if alpha >= beta:
            break
    return alpha


def promising_first(board: chess.Board, moves: list[chess.Move]) -> list[chess.Move]:
    """The biggest victim first, taken by the smallest piece, so that more is pruned."""
    kind = board.piece_type_at
    return sorted(moves, key=lambda move: (-(kind(move.to_square) or 0), kind(move.from_square)))


def evaluate(board: chess.Board) -> int:
    white, black = (
        (board.occupied_co[side] & chess.BB_CENTER).bit_count() for side in chess.COLORS
    )
    for_white = material(board) + 15 * (white - black)
    return for_white if board.turn == chess.WHITE else -for_white


def material(board: chess.Board) -> int:
    return sum(
        value * (len(board.pieces(kind, chess.WHITE)) - len(board.pieces(kind, chess.BLACK)))
        for kind, value in VALUES.items()
    )
