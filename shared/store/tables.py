"""The schema as it is today. migrations/ has how a database gets there."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
)

from calibrant.shared.store.append_only import make_append_only
from calibrant.shared.store.sql import AnyText

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("suite", AnyText, nullable=False),
    Column("plan", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("outcome", Text),
    # False for a run that one `calibrant run` process does alone; services leave those be.
    Column("served", Boolean, nullable=False),
    Column("stopped", AnyText),
    # In units of 1e-12 USD, so that replicas can add to it atomically.
    Column("spent", BigInteger, nullable=False),
    Column("budget", BigInteger),
    Column("caller", AnyText),
    Column("request_id", AnyText),
    Column("request_hash", Text),
    UniqueConstraint("caller", "request_id", name="runs_by_request"),
    Index("runs_by_state", "state"),
    Index("runs_by_time", "created_at"),
    Index("runs_by_suite", "suite", "created_at"),
)

# One target's progress through a run.
tracks = Table(
    "tracks",
    metadata,
    Column("run", Text, primary_key=True),
    Column("target", Integer, primary_key=True, autoincrement=False),
    Column("cursor", BigInteger, nullable=False),
    Column("open", Integer, nullable=False),
    Column("done", BigInteger, nullable=False),
    Column("done_before", BigInteger, nullable=False),
    Column("started_at", Double, nullable=False),
)

# Targets and judge models that a run must not call again.
stops = Table(
    "stops",
    metadata,
    Column("run", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("reason", AnyText, nullable=False),
)

# Rows on their way through the pipeline. A finished row moves to `rows`.
work = Table(
    "work",
    metadata,
    Column("run", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("revision", Integer, nullable=False),
    Column("stage", Integer, nullable=False),
    Column("sent_at", Double, nullable=False),
    Column("holder", Text),
    Column("ticket", BigInteger),
    Column("tries", Integer, nullable=False),
    Column("body", LargeBinary),
)

rows = Table(
    "rows",
    metadata,
    Column("run", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    # The stage that a resume sends the row back to, if any.
    Column("retry_stage", Integer),
    Column("body", LargeBinary, nullable=False),
)

# What went wrong in the earlier attempts and revisions of a row that is tried again.
faults = Table(
    "faults",
    metadata,
    Column("run", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("body", LargeBinary, nullable=False),
)

# Every run that a name has stood for. The newest is the baseline.
baselines = Table(
    "baselines",
    metadata,
    Column("suite", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("set_at", Double, primary_key=True),
    # Not `run`, by which pruning finds what to delete: a name's history outlives its runs.
    Column("run_id", Text, nullable=False),
    Column("set_by", AnyText),
)

results = Table(
    "results",
    metadata,
    Column("run", Text, primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("scorecard", LargeBinary, nullable=False),
    Column("verdict", LargeBinary),
)

# Which rows have each outcome, for the latest revision that was scored.
row_indexes = Table(
    "row_indexes",
    metadata,
    Column("run", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# Snapshots and baselines by content hash, a marker for each case set and recording, and findings.
documents = Table(
    "documents",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("used_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("body", LargeBinary, nullable=False),
)

# Recordings, under their hash, and the response cache.
answers = Table(
    "answers",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("stored_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

suite_versions = Table(
    "suite_versions",
    metadata,
    Column("suite", AnyText, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("content", Text, nullable=False),
    Column("pushed_at", Double),
    Column("pushed_by", AnyText),
    Column("history", LargeBinary, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# Only revision 0004 reads it, to make each upload its suite's first version.
uploads = Table(
    "uploads",
    metadata,
    Column("name", AnyText, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

listeners = Table(
    "listeners",
    metadata,
    Column("run", Text, primary_key=True),
    Column("listener", LargeBinary, primary_key=True),
)

# Events that were stored with their cause and are not yet confirmed by the broker.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stored_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# The earliest time of a target's next call, under each of its two rate limits.
paces = Table(
    "paces",
    metadata,
    Column("key", Text, primary_key=True),
    Column("requests_at", Double, nullable=False),
    Column("tokens_at", Double, nullable=False),
)

# Who each bearer of a signed token last was. An entry of the audit log keeps a copy.
people = Table(
    "people",
    metadata,
    Column("caller", AnyText, primary_key=True),
    Column("person", AnyText, nullable=False),
)

audit_log = Table(
    "audit_log",
    metadata,
    # Random, since the gaps in a count would tell a team how busy the others are.
    Column("id", AnyText, primary_key=True),
    Column("at", Double, nullable=False),
    Column("action", AnyText, nullable=False),
    Column("caller", AnyText),
    Column("person", AnyText),
    Column("suite", AnyText, nullable=False),
    # Not `run`, by which pruning finds what to delete.
    Column("run_id", AnyText),
    Column("detail", LargeBinary, nullable=False),
    Index("audit_log_by_time", "at", "id"),
    listeners=[("after_create", make_append_only)],
)

# The webhooks that some api has lately had in its operator's file. No URL or secret is here.
webhooks = Table(
    "webhooks",
    metadata,
    Column("key", Text, primary_key=True),
    Column("team", Text),
    # Types of event, with spaces between them. Null is all.
    Column("events", Text),
    Column("listed_at", Double, nullable=False),
)

# An event on its way to one webhook. `due_at` and `body` are null once it is delivered or given up.
deliveries = Table(
    "deliveries",
    metadata,
    Column("webhook", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("stored_at", Double, nullable=False),
    Column("due_at", Double),
    Column("attempts", Integer, nullable=False),
    Column("body", LargeBinary),
    Index("deliveries_by_due_time", "due_at"),
)

# No column is named `run`, so pruning leaves it whole. Runs of no team have an empty `team`.
ledger = Table(
    "ledger",
    metadata,
    Column("month", Text, primary_key=True),
    Column("team", Text, primary_key=True),
    Column("suite", AnyText, primary_key=True),
    Column("model", AnyText, primary_key=True),
    Column("role", Text, primary_key=True),
    Column("writer", Text, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("calls", BigInteger, nullable=False),
    Column("unpriced", BigInteger, nullable=False),
    # As `runs.spent`.
    Column("units", BigInteger, nullable=False),
)

# The operator's teams, for the services that do not read the file. `usd` is a decimal.
budgets = Table(
    "budgets",
    metadata,
    Column("team", Text, primary_key=True),
    Column("usd", Text),
)

# How far each of the operator's schedules has come. `step` counts the changes to `body`.
schedules = Table(
    "schedules",
    metadata,
    Column("suite", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("step", BigInteger, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# These three keys begin with the trace. Until PostgreSQL has statistics, it takes a leading
# `monitor` to be selective, and reads all of a monitor's rows to find a few.

# Traces that wait for a window. `body` is a `Traced`, or an `Unread` with that reason.
whole_traces = Table(
    "whole_traces",
    metadata,
    Column("monitor", Text),
    Column("trace", Text),
    PrimaryKeyConstraint("trace", "monitor"),
    Column("whole_at", Double, nullable=False),
    Column("unread", Text),
    Column("version", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("whole_traces_by_time", "monitor", "whole_at"),
)

# A monitor's traces: open, or closed and kept as markers. `step` counts the changes to one.
traces = Table(
    "traces",
    metadata,
    Column("monitor", Text),
    Column("trace", Text),
    PrimaryKeyConstraint("trace", "monitor"),
    Column("state", Integer, nullable=False),
    Column("step", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("spoiled", Text),
    Column("first_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("claimed_until", Double, nullable=False),
    # Marks of the spans that its episode was made from, until a further one comes.
    Column("read_spans", LargeBinary),
    # Nor is the monitor in this index, for the same reason.
    Index("traces_by_state", "state", "seen_at"),
)

# `body` is a `Span`, or null for one that was refused and is expected again.
spans = Table(
    "spans",
    metadata,
    Column("monitor", Text),
    Column("trace", Text),
    Column("id", Text),
    PrimaryKeyConstraint("trace", "monitor", "id"),
    Column("version", Integer, nullable=False),
    Column("body", LargeBinary),
)

trace_drops = Table(
    "trace_drops",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("unit", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    Column("total", BigInteger, nullable=False),
    Column("last_at", Double, nullable=False),
)

# A `key` is the `monitor` of spans, traces and drops. They belong to whoever has its `suite`.
trace_keys = Table(
    "trace_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("monitor", Text, nullable=False),
    Column("suite", Text, nullable=False),
)

# How many windows each monitor has closed, and how long their runs are kept.
monitors = Table(
    "monitors",
    metadata,
    Column("name", Text, primary_key=True),
    Column("windows", BigInteger, nullable=False),
    Column("keep_days", Double, nullable=False),
)

# Each monitor's `Watch`, and its rates in each window. Neither is pruned with the runs.
rate_watches = Table(
    "rate_watches",
    metadata,
    Column("suite", AnyText, primary_key=True),
    Column("monitor", AnyText, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)
rate_windows = Table(
    "rate_windows",
    metadata,
    Column("suite", AnyText, primary_key=True),
    Column("monitor", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
)
