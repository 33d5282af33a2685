"""Every table and index.

The DDL is written out because Tortoise's operations drop constraints, cannot make these indexes and lose data when
they rebuild a SQLite table. Each statement can run twice: a migration is recorded only after it has committed.
"""

from typing import Any

from tortoise.migrations import migration
from tortoise.migrations.operations import RunPython

# SQLite answers length() of a BLOB without reading it, and seeks a (time, number) pair only if number is no rowid.
TYPES = {
    "sqlite": {"name": "TEXT", "bulky": "BLOB", "serial": "INTEGER", "rowid": "INTEGER", "roomy": ""},
    "postgres": {
        "name": 'TEXT COLLATE "C"',
        "bulky": "TEXT",
        "serial": "BIGINT GENERATED ALWAYS AS IDENTITY",
        "rowid": "BIGINT",
        "roomy": "WITH (fillfactor = 60)",
    },
}

_APART = "abs(updated_at - created_at) + coalesce(abs(updated_at - finished_at), 0)"
_SPREADS = "".join(f" WHEN {_APART} <= {1 << bits} THEN {1 << bits}" for bits in (32, 36, 40, 44))
SPREAD = f"CASE WHEN {_APART} <= {1 << 28} THEN NULL{_SPREADS} ELSE {1 << 60} END"

RECORD = f"""
    number BIGINT NOT NULL PRIMARY KEY, org BIGINT NOT NULL, feed BIGINT NOT NULL,
    created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, finished_at BIGINT, deadline BIGINT,
    spread BIGINT GENERATED ALWAYS AS ({SPREAD}) STORED,
    id {{name}} NOT NULL, status {{name}} NOT NULL, external_id {{name}}, user_id {{name}}"""
RECORD_END = """
    origin {name}, create_hash {name}, callback_url {name}, callback_receiver {name}, callback_status {name},
    callback_attempts BIGINT, callback_error {name}, callback_delivered_at BIGINT,
    failure_reason {bulky}, metadata {bulky}"""
FINISHED_IF_TERMINAL = "CHECK ((finished_at IS NOT NULL) = (status IN ('COMPLETED','FAILED','TIMED_OUT','CANCELLED')))"

# Bulky columns come last, so that SQLite reaches the others without following overflow pages.
TABLES = [
    """organization (
        number {serial} NOT NULL PRIMARY KEY, name {name} NOT NULL UNIQUE, max_running_batches BIGINT,
        keep_days BIGINT, webhook_secret {name} NOT NULL, inserted BIGINT NOT NULL, feed BIGINT NOT NULL,
        stamp BIGINT NOT NULL, feed_epoch BIGINT NOT NULL, feed_pruned BIGINT NOT NULL) {roomy}""",
    """access_key (
        id {name} NOT NULL PRIMARY KEY, digest {name} NOT NULL, signing_secret {name} NOT NULL,
        can_write BOOLEAN NOT NULL, created_at BIGINT NOT NULL, revoked_at BIGINT)""",
    """key_grant (
        number {serial} NOT NULL PRIMARY KEY, key_id {name} NOT NULL, org BIGINT NOT NULL, UNIQUE (key_id, org))""",
    "task ("
    + RECORD
    + """, is_heartbeat BOOLEAN NOT NULL, version BIGINT NOT NULL, started_at BIGINT, progress DOUBLE PRECISION,
        credits BIGINT, stage {name}, type {name}, source {name}, error_code {name}, trace_id {name},
        application_id {name}, agent_id {name}, schedule_id {name}, batch_id {name}, request_id {name},
        parent_id {name}, key {name}, result_url {name}, preview {name}, tags {name} NOT NULL,
        history {name} NOT NULL,"""
    + RECORD_END
    + f", text {{bulky}}, input {{bulky}}, output {{bulky}}, {FINISHED_IF_TERMINAL})",
    "batch ("
    + RECORD
    + """, name {name}, total BIGINT NOT NULL, pending BIGINT NOT NULL, processing BIGINT NOT NULL,
        completed BIGINT NOT NULL, failed BIGINT NOT NULL, cancelled BIGINT NOT NULL, credits {name},
        credited BIGINT NOT NULL, output_url {name}, search {bulky} NOT NULL,"""
    + RECORD_END
    + f", {FINISHED_IF_TERMINAL}, CHECK (total = pending + processing + completed + failed + cancelled))",
    "task_search (number {rowid} NOT NULL PRIMARY KEY, is_long BOOLEAN NOT NULL, body {name} NOT NULL)",
    """task_tag (
        id {serial} NOT NULL PRIMARY KEY, org BIGINT NOT NULL, number BIGINT NOT NULL, created_at BIGINT NOT NULL,
        updated_at BIGINT NOT NULL, tag {name} NOT NULL)""",
    """rollup (
        org BIGINT NOT NULL, span BIGINT NOT NULL, created_at BIGINT NOT NULL, tasks BIGINT NOT NULL,
        credited BIGINT NOT NULL, credit_units BIGINT NOT NULL, credit_millionths BIGINT NOT NULL,
        timed BIGINT NOT NULL, timed_seconds BIGINT NOT NULL, timed_micros BIGINT NOT NULL,
        is_detailed BOOLEAN NOT NULL, is_heartbeat BOOLEAN NOT NULL, status {name} NOT NULL, type {name},
        source {name}, id {name} NOT NULL PRIMARY KEY) {roomy}""",
    """tombstone (
        number {rowid} NOT NULL PRIMARY KEY, org BIGINT NOT NULL, feed BIGINT NOT NULL, deleted_at BIGINT NOT NULL,
        id {name} NOT NULL, is_batch BOOLEAN NOT NULL, is_heartbeat BOOLEAN NOT NULL, user_id {name},
        application_id {name}, type {name}, batch_id {name}, parent_id {name})""",
    """outbox (
        number {rowid} NOT NULL PRIMARY KEY, org BIGINT NOT NULL, finished_at BIGINT NOT NULL,
        due_at BIGINT NOT NULL, callback_attempts BIGINT NOT NULL, id {name} NOT NULL, is_batch BOOLEAN NOT NULL,
        status {name} NOT NULL, callback_url {name} NOT NULL, callback_receiver {name} NOT NULL)""",
]

LISTED_BY = {
    "task": "status batch_id parent_id user_id schedule_id agent_id key error_code application_id stage type source"
    " spread",
    "batch": "status user_id spread",
}

# Name, columns and condition. A name starts with its table's.
UNIQUE_INDEXES = [
    ("task__id", "org, id", ""),
    ("task__request_id", "org, request_id, batch_id", "request_id IS NOT NULL"),
    ("batch__id", "org, id", ""),
]
INDEXES = [
    *(
        index
        for table in ("task", "batch")
        for index in [
            (f"{table}__created", "org, created_at, number", ""),
            (f"{table}__updated", "org, updated_at, number", ""),
            (f"{table}__external_id", "org, external_id", "external_id IS NOT NULL"),
            (f"{table}__feed", "org, feed", ""),
            (f"{table}__finished", "org, finished_at", "finished_at IS NOT NULL"),
            (f"{table}__deadline", "deadline, org", "deadline IS NOT NULL AND finished_at IS NULL"),
        ]
    ),
    *(
        (
            f"{table}__{name}_{order}",
            f"org, {name}, {order}_at, number",
            "" if name == "status" else f"{name} IS NOT NULL",
        )
        for table, names in LISTED_BY.items()
        for name in names.split()
        for order in ("created", "updated")
    ),
    ("task__callback", "org, callback_status", "callback_status IS NOT NULL"),
    ("task__trace_id", "org, trace_id", "trace_id IS NOT NULL"),
    ("batch__running", "org", "finished_at IS NULL AND origin IS NULL"),
    ("task_search__long", "number", "is_long"),
    ("task_tag__created", "org, tag, created_at, number", ""),
    ("task_tag__updated", "org, tag, updated_at, number", ""),
    ("task_tag__number", "number", ""),
    ("rollup__period", "org, is_detailed, span, created_at", ""),
    ("tombstone__feed", "org, feed", ""),
    ("tombstone__deleted", "org, deleted_at", ""),
    ("outbox__due", "callback_receiver, due_at", ""),
]

TRIGRAMS = {
    "sqlite": [
        """CREATE VIRTUAL TABLE IF NOT EXISTS task_trigram USING fts5(
            body, content='', columnsize=0, detail=none, tokenize='trigram case_sensitive 1')""",
        """CREATE TRIGGER IF NOT EXISTS task_search__deleted AFTER DELETE ON task_search WHEN NOT old.is_long BEGIN
            INSERT INTO task_trigram (task_trigram, rowid, body) VALUES ('delete', old.number, old.body); END""",
    ],
    "postgres": [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        # The default collation, unlike "C", lets pg_trgm take letters of every script as parts of words.
        'ALTER TABLE task_search ALTER body TYPE TEXT COLLATE "default"',
        """CREATE INDEX IF NOT EXISTS task_search__trigram ON task_search USING gin (body gin_trgm_ops)
            WITH (gin_pending_list_limit = 512) WHERE NOT is_long""",
    ],
}


def _statements(dialect: str) -> list[str]:
    statements = [f"CREATE TABLE IF NOT EXISTS {table.format(**TYPES[dialect])}" for table in TABLES]
    for kind, indexes in (("UNIQUE INDEX", UNIQUE_INDEXES), ("INDEX", INDEXES)):
        for name, columns, condition in indexes:
            where = f" WHERE {condition}" if condition else ""
            statements.append(f"CREATE {kind} IF NOT EXISTS {name} ON {name.split('__')[0]} ({columns}){where}")
    statements += TRIGRAMS[dialect]
    if dialect == "sqlite":
        # Without statistics SQLite takes `org = ?` to match ten rows, and may scan an organization for a list of ids.
        # Fixed ones, of a large organization, give the same plans at every size.
        statements += ["ANALYZE sqlite_master", "DELETE FROM sqlite_stat1"]
        for name, columns, _ in UNIQUE_INDEXES + INDEXES:
            rows = ["1000000" if column == "org" else "10" for column in columns.split(", ")]
            figures = "10 1" if name == "task_search__long" else f"1000000 {' '.join(rows)}"
            statements.append(f"INSERT INTO sqlite_stat1 VALUES ('{name.split('__')[0]}', '{name}', '{figures}')")
    return statements


async def _create(_apps: object, editor: Any) -> None:
    for statement in _statements(editor.client.capabilities.dialect):
        await editor.client.execute_query(statement)


class Migration(migration.Migration):
    initial = True
    operations = [RunPython(_create)]  # noqa: RUF012
