"""Export and import, beside the database's own bulk insert of the same rows into the same indexes."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import COMMAND, environment
from tasktrail.db.models import SIDE_TABLES, Batch, Rollup, Task, blank_row, table_of
from tasktrail.db.times import format_time

from . import report
from .data import FOLDER, ORG

MODELS = (Task, Batch, *SIDE_TABLES, Rollup)
STATUSES = {"COMPLETED": "completed", "FAILED": "failed", "PROCESSING": "in_progress", "PAUSED": "paused"}


def _command(copy, *arguments, output=subprocess.DEVNULL):
    """Seconds and peak MB."""
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *arguments, "--org", ORG], env=environment(copy.url), stdout=output)
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) * 1024 / 1e6 if status else peak
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def _bulk_insert(copy):
    """Seconds to put a copy's rows back, in one statement a table, from tables without indexes beside them."""
    inserts = []
    for model in MODELS:
        table, names = table_of(model), ", ".join(blank_row(model))
        copy.rows(f"CREATE TABLE staged_{table} AS SELECT {names} FROM {table} ORDER BY 1")
        inserts.append(f"INSERT INTO {table} ({names}) SELECT * FROM staged_{table}")
    if copy.name:
        copy.rows(f"TRUNCATE {', '.join(map(table_of, MODELS))}")
    else:
        copy.rows("DROP TRIGGER task_search__deleted")
        copy.rows("INSERT INTO task_trigram (task_trigram) VALUES ('delete-all')")
        for model in MODELS:
            copy.rows(f"DELETE FROM {table_of(model)}")
        inserts.append("INSERT INTO task_trigram (rowid, body) SELECT number, body FROM task_search")
    start = time.perf_counter()
    for insert in inserts:
        copy.rows(insert)
    return time.perf_counter() - start


def _write_agent_swarm(copy, path):
    columns = "id, preview, status, source, type, user_id, agent_id, created_at, updated_at, finished_at"
    names = ("id", "task", "status", "source", "taskType", "requestedByUserId", "agentId")
    with path.open("w") as file:
        for at, row in enumerate(copy.rows(f"SELECT {columns} FROM task ORDER BY number")):
            task = dict(zip(names, row, strict=False)) | {"key": "shared/", "tags": [], "priority": 50, "dependsOn": []}
            task["status"] = STATUSES.get(task["status"], "cancelled" if row[-1] else "pending")
            times = zip(("createdAt", "lastUpdatedAt", "finishedAt"), row[-3:], strict=True)
            task |= {name: format_time(time) for name, time in times if time}
            file.write(("," if at else '{"tasks": [') + json.dumps(task) + "\n")
        file.write("]}")


def transfers(postgres, sqlite, options):
    """Export, its restore, and the import of an agent-swarm file, beside the database's own bulk insert."""
    headings = ("database", "command", "seconds", "peak MB", "bulk insert s", "ratio")
    report.table(f"Moving {options.tasks:,} tasks", *headings)
    for database in options.databases(postgres, sqlite):
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            export, foreign = Path(folder, "export.jsonl"), Path(folder, "agent-swarm.json")
            with database.copy(options.tasks) as copy, export.open("w") as output:
                report.row(database.label, "export", *_command(copy, "export", output=output), "", "")
                _write_agent_swarm(copy, foreign)
            for name, path in (("import of that export", export), ("import of an agent-swarm file", foreign)):
                if options.wants(name):
                    with database.copy(0) as copy:
                        seconds, peak = _command(copy, "import", os.fspath(path))
                        floor = _bulk_insert(copy)
                        report.row(database.label, name, seconds, peak, floor, seconds / floor)
