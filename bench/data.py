"""Databases of demo tasks. Each is made once for a version of the tables, and every benchmark works on a copy."""

import hashlib
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster, run_sql
from harness import run_command

ROOT = Path(__file__).parent.parent
ORG = "bench"
# Durability stays at PostgreSQL's defaults. The rest lets the whole table lie in memory, for both servers alike.
POSTGRES = {"shared_buffers": "4GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h", "random_page_cost": 1.1}

_sources = [*sorted((ROOT / "db/migrations").glob("0*.py")), ROOT / "cli/invented.py"]
_version = hashlib.sha256(b"".join(path.read_bytes() for path in _sources)).hexdigest()[:8]
FOLDER = Path(tempfile.gettempdir()) / f"tasktrail-bench-{_version}"


class Copy(NamedTuple):
    url: str
    key: str
    # PostgreSQL's name for it.
    name: str | None = None

    def rows(self, sql):
        if self.name:
            return [tuple(row) for row in run_sql(self.url, sql)]
        with closing(sqlite3.connect(self.url.removeprefix("sqlite:///"), isolation_level=None)) as connection:
            return connection.execute(sql).fetchall()

    def some_ids(self):
        return [task_id for (task_id,) in self.rows("SELECT id FROM task WHERE number % 17 = 0")]


def _fill(url, tasks):
    run_command(url, "org", "create", ORG)
    if tasks:
        print(f"Inventing {tasks:,} tasks, once, in {FOLDER}", flush=True)
        run_command(url, "demo", "--org", ORG, "--tasks", tasks, timeout=None)


def _with_key(url, name=None):
    return Copy(url, run_command(url, "key", "create", "--org", ORG).stdout.strip(), name)


class Sqlite:
    label = "SQLite"

    @contextmanager
    def copy(self, tasks, _name=None):
        original, scratch = FOLDER / f"{tasks}.db", Path(tempfile.mkdtemp(dir=FOLDER))
        try:
            if not original.exists():
                _fill(f"sqlite:///{scratch}/new.db", tasks)
                (scratch / "new.db").rename(original)
            yield _with_key(f"sqlite:///{shutil.copy(original, scratch)}")
        finally:
            shutil.rmtree(scratch)


class Postgres:
    label = "PostgreSQL"

    def __init__(self, cluster):
        self.cluster = cluster

    @contextmanager
    def copy(self, tasks, name="ours"):
        sql, original = self.cluster.sql, f"tasks_{tasks}"
        sql(f"DROP DATABASE IF EXISTS {name}")
        if not sql(f"SELECT 1 FROM pg_database WHERE datname = '{original}'"):
            sql(f"CREATE DATABASE {name}")
            _fill(self.cluster.url(name), tasks)
            sql("VACUUM ANALYZE" if tasks else "SELECT", name)
            sql(f"ALTER DATABASE {name} RENAME TO {original}")
        sql(f"CREATE DATABASE {name} TEMPLATE {original} STRATEGY FILE_COPY")
        try:
            yield _with_key(self.cluster.url(name), name)
        finally:
            sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def databases():
    FOLDER.mkdir(exist_ok=True)
    with Cluster(FOLDER / "postgres", **POSTGRES) as cluster:
        yield Postgres(cluster), Sqlite()
