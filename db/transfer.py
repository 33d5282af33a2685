"""Between the database and a ledger: load what commands touch, and write in bulk what they changed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import orjson

from .engine import Dialect, Transaction
from .filters import search_body
from .ledger import Command, Ledger
from .lifecycle import is_terminal
from .models import (
    Batch,
    Organization,
    Outbox,
    Row,
    Table,
    Task,
    TaskSearch,
    TaskTag,
    Tombstone,
    blank_row,
    columns_of,
    light_columns,
    table_of,
)
from .replaced import Replaced, weighing
from .rollups import totals_of_task
from .statements import Statements
from .statuses import UNDELIVERED

# Longer search bodies are scanned: their trigrams would cost much to index and rule out little.
LONG_BODY = 4000
# Up to this many tasks share one statement, though some then bring bulky values that only their neighbours need.
FEW_TASKS = 64
_NONE = frozenset[str]()
_IN_ORG = ("org", "eq")


@lru_cache(maxsize=256)
def _loading(
    statements: Statements, model: Table, bulky: frozenset[str], weighed: frozenset[str], *lookups: tuple[str, str]
) -> str:
    columns = {*light_columns(model), *(bulky & columns_of(model).keys()), *weighed}
    return weighing(statements, model, columns, weighed, *lookups)


async def lock(transaction: Transaction, statements: Statements, org: int) -> Row:
    sql = _loading(statements, Organization, _NONE, _NONE, ("number", "eq")) + statements.dialect.lock_row
    return (await transaction.fetch(sql, (org,)))[0]


async def load(transaction: Transaction, ledger: Ledger, commands: Sequence[Command[Any]]) -> None:
    org, statements = ledger.org["number"], ledger.statements
    bulky = frozenset(name for command in commands for name in command.bulky)
    replaced = Replaced(transaction, ledger, commands)

    async def fetch(model: Table, is_light: bool = False, **lists: Collection[str]) -> None:
        if all(lists.values()):
            whole, weighed = (_NONE, _NONE) if is_light else (bulky, replaced.columns[model] - bulky)
            sql = _loading(statements, model, whole, weighed, _IN_ORG, *((column, "any") for column in lists))
            share = [replaced.share] if weighed else []
            for row in await transaction.fetch(sql, (org, *map(list, lists.values()), *share)):
                ledger.records[model][row["id"]] = replaced.known(row, weighed) if weighed else dict(row)

    task_ids = {task_id for command in commands for task_id in command.task_ids}
    if (bulky or replaced.columns[Task]) and len(task_ids) > FEW_TASKS:
        with_bulky = {task_id for one in commands if one.bulky or one.replacing for task_id in one.task_ids}
        await fetch(Task, True, id=task_ids - with_bulky)
        task_ids = with_bulky
    await fetch(Task, id=task_ids)
    requests: defaultdict[str, set[str]] = defaultdict(set)
    for command in commands:
        for batch_id, request_id in command.requests:
            requests[batch_id].add(request_id)
    for batch_id, request_ids in requests.items():
        await fetch(Task, request_id=request_ids, batch_id=[batch_id])

    batch_ids = {batch_id for command in commands for batch_id in command.batch_ids}
    for task in ledger.records[Task].values():
        if task is not None and task["batch_id"] is not None:
            batch_ids.add(task["batch_id"])
            if task["request_id"] is not None:
                ledger.requests[task["batch_id"], task["request_id"]] = task["id"]
    await fetch(Batch, id=batch_ids)
    if replaced.has_gaps:
        await replaced.load_alike()

    if ledger.org["max_running_batches"] is not None and any(command.counts_running_batches for command in commands):
        sql = "SELECT COUNT(*) AS running FROM batch WHERE org = $1 AND finished_at IS NULL AND origin IS NULL"
        ledger.running_batches = (await transaction.fetch(sql, (org,)))[0]["running"]


def _changed_columns(before: Row, after: Row) -> tuple[str, ...]:
    # A bulky column may have been set without being loaded.
    return tuple([name for name, value in after.items() if name not in before or before[name] != value])


async def _insert(transaction: Transaction, model: Table, rows: Sequence[Row]) -> None:
    if rows:
        await transaction.insert(model, rows)


async def _delete(transaction: Transaction, dialect: Dialect, model: Table, column: str, numbers: list[int]) -> None:
    if numbers:
        where = dialect.any_of.format(column=column, values="$1")
        await transaction.fetch(f"DELETE FROM {table_of(model)} WHERE {where}", (numbers,))


async def _write_records(transaction: Transaction, ledger: Ledger, model: Table) -> None:
    dialect, changes = ledger.statements.dialect, ledger.changes[model]
    # Deletions come first, because a new row may take an id that they free.
    await _delete(transaction, dialect, model, "number", [n for n, (old, new) in changes.items() if old and not new])
    await _insert(transaction, model, [new for old, new in changes.values() if new and not old])
    # Rows share a statement unless they differ in which bulky columns changed: each row has all the others in hand.
    updates: defaultdict[frozenset[str], tuple[set[str], list[Row]]] = defaultdict(lambda: (set(), []))
    bulky = frozenset(columns_of(model)).difference(light_columns(model))
    for old, new in changes.values():
        if old and new:
            changed = _changed_columns(old, new)
            names, rows = updates[bulky.intersection(changed)]
            names.update(changed)
            rows.append(new)
    for names, rows in updates.values():
        await transaction.update(model, tuple(sorted(names)), rows)


async def _write_search(transaction: Transaction, ledger: Ledger) -> None:
    stale: list[int] = []
    bodies: list[Row] = []
    for number, (old, new) in ledger.changes[Task].items():
        if not old or not new or old.get("text") != new.get("text"):
            stale += [number] if old else []
            if new:
                body = search_body(new["id"], new["text"])
                bodies.append({"number": number, "is_long": len(body) > LONG_BODY, "body": body})
    dialect = ledger.statements.dialect
    await _delete(transaction, dialect, TaskSearch, "number", stale)
    await _insert(transaction, TaskSearch, bodies)
    if bodies and dialect.index_search:
        await transaction.fetch(dialect.index_search, ([body["number"] for body in bodies],))


async def _write_tags(transaction: Transaction, ledger: Ledger) -> None:
    stale: list[int] = []
    tags: list[Row] = []
    for number, (old, new) in ledger.changes[Task].items():
        old_tags, new_tags = old["tags"] if old else "[]", new["tags"] if new else "[]"
        if old_tags != new_tags:
            stale += [number] if old_tags != "[]" else []
            tags += [{"org": ledger.org["number"], "tag": tag, "task": number} for tag in orjson.loads(new_tags)]
    await _delete(transaction, ledger.statements.dialect, TaskTag, "task", stale)
    await _insert(transaction, TaskTag, tags)


def _due_callbacks(ledger: Ledger) -> list[Row]:
    due: list[Row] = []
    for model, changes in ledger.changes.items():
        for number, (old, new) in changes.items():
            # A record may turn terminal and be deleted in one group.
            last = new or ledger.tombstones[number]
            if last["callback_status"] in UNDELIVERED and is_terminal(last) and not (old and is_terminal(old)):
                due.append({**last, "is_batch": model is Batch, "due_at": ledger.now})
    return due


async def write(transaction: Transaction, ledger: Ledger, org_before: Row) -> None:
    await _write_records(transaction, ledger, Task)
    await _write_records(transaction, ledger, Batch)
    await _write_search(transaction, ledger)
    await _write_tags(transaction, ledger)
    await _insert(transaction, Tombstone, [{**blank_row(Tombstone), **row} for row in ledger.tombstones.values()])
    await _insert(transaction, Outbox, _due_callbacks(ledger))
    for step in ledger.steps:
        await step(transaction)
    for old, new in ledger.changes[Task].values():
        for task, sign in ((old, -1), (new, 1)):
            if task:
                ledger.rollups.add(task, totals_of_task(task), sign)
    await ledger.rollups.write(transaction)
    if names := _changed_columns(dict(org_before), ledger.org):
        assignments = ", ".join(f"{name} = ${slot}" for slot, name in enumerate(names, 2))
        sql = f"UPDATE organization SET {assignments} WHERE number = $1{ledger.statements.dialect.announce}"
        await transaction.fetch(sql, [ledger.org[name] for name in ("number", *names)])
