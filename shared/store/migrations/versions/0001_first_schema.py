"""The first schema. A released migration is never edited: add the next one."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def upgrade() -> None:
    text, blob, time = sa.Text, sa.LargeBinary, sa.Double
    small, big = sa.Integer, sa.BigInteger

    op.create_table(
        "runs",
        _key("id", text),
        *_required(suite=text, plan=blob, created_at=time, revision=small, state=text),
        *_required(served=sa.Boolean, spent=big),
        *_optional(outcome=text, stopped=text, budget=big),
        *_optional(caller=text, request_id=text, request_hash=text),
        sa.UniqueConstraint("caller", "request_id", name="runs_by_request"),
    )
    op.create_index("runs_by_state", "runs", ["state"])
    op.create_index("runs_by_time", "runs", ["created_at"])
    op.create_index("runs_by_suite", "runs", ["suite", "created_at"])
    op.create_table(
        "tracks",
        _key("run", text),
        _key("target", small),
        *_required(cursor=big, open=small, done=big, done_before=big, started_at=time),
    )
    op.create_table("stops", _key("run", text), _key("name", text), *_required(reason=text))
    op.create_table(
        "work",
        _key("run", text),
        _key("number", big),
        *_required(revision=small, stage=small, sent_at=time, tries=small),
        *_optional(holder=text, ticket=big, body=blob),
    )
    op.create_table(
        "rows",
        _key("run", text),
        _key("number", big),
        *_optional(retry_stage=small),
        *_required(body=blob),
    )
    op.create_table(
        "results",
        _key("run", text),
        _key("revision", small),
        *_required(scorecard=blob),
        *_optional(verdict=blob),
    )
    op.create_table("documents", _key("hash", text), *_required(used_at=time, body=blob))
    op.create_table("cases", _key("hash", text), _key("position", big), *_required(body=blob))
    op.create_table(
        "answers", _key("hash", text), _key("key", text), *_required(stored_at=time, body=blob)
    )
    op.create_table("uploads", _key("name", text), *_required(body=blob))
    op.create_table("listeners", _key("run", text), _key("listener", blob))
    op.create_table("outbox", _key("id", text), *_required(stored_at=time, body=blob))
    op.create_table("leases", _key("name", text), *_required(holder=text, expires_at=time))
    op.create_table("paces", _key("key", text), *_required(requests_at=time, tokens_at=time))
