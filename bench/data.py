"""Databases of demo tasks. Each is made once for a version of the tables, and every benchmark works on a copy."""

import hashlib
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster, run_sql
from harness import run_command
from tasktrail.db.engines.sqlite import BULK

from .multiplying import multiply

ROOT = Path(__file__).parent.parent
ORG = "bench"
# Larger databases repeat these tasks under other ids, which is many times quicker.
MOST_INVENTED = 1_000_000
# Durability stays at PostgreSQL's defaults. The rest lets the whole table lie in memory, for both servers alike.
POSTGRES = {"shared_buffers": "4GB", "max_wal_size": "8GB", "checkpoint_timeout": "1h", "random_page_cost": 1.1}
POSTGRES["maintenance_work_mem"] = "1GB"

_sources = [*sorted((ROOT / "db/migrations").glob("0*.py")), ROOT / "cli/demo_data.py"]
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
            # A bulk insert gets the cache that an import has.
            connection.executescript(BULK)
            return connection.execute(sql).fetchall()

    def some_ids(self):
        return [task_id for (task_id,) in self.rows("SELECT id FROM task WHERE number % 17 = 0")]


def _fill(copy, tasks):
    """An empty database; or, for more than are invented, one that has those."""
    print(f"Making {tasks:,} tasks, once, in {FOLDER}", file=sys.stderr)
    if tasks > MOST_INVENTED:
        multiply(copy, tasks // MOST_INVENTED)
        return
    run_command(copy.url, "org", "create", ORG)
    if tasks:
        run_command(copy.url, "demo", "--org", ORG, "--tasks", tasks, timeout=None)


def _with_key(url, name=None):
    return Copy(url, run_command(url, "key", "create", "--org", ORG).stdout.strip(), name)


class Sqlite:
    label = "SQLite"

    def _path(self, tasks):
        path, new = FOLDER / f"{tasks}.db", FOLDER / "new.db"
        if not path.exists():
            for unfinished in FOLDER.glob("new.db*"):
                unfinished.unlink()
            if tasks > MOST_INVENTED:
                shutil.copy(self._path(MOST_INVENTED), new)
            _fill(Copy(f"sqlite:///{new}", ""), tasks)
            new.rename(path)
        return path

    def original(self, tasks):
        """For a benchmark that only reads."""
        return _with_key(f"sqlite:///{self._path(tasks)}")

    @contextmanager
    def copy(self, tasks):
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            yield _with_key(f"sqlite:///{shutil.copy(self._path(tasks), scratch)}")


class Postgres:
    label = "PostgreSQL"

    def __init__(self, cluster):
        self.cluster = cluster

    def _create(self, name, like_tasks=None):
        template = "" if like_tasks is None else f" TEMPLATE {self._name(like_tasks)} STRATEGY FILE_COPY"
        self.cluster.sql(f"DROP DATABASE IF EXISTS {name}")
        self.cluster.sql(f"CREATE DATABASE {name}{template}")

    def _name(self, tasks):
        sql, name = self.cluster.sql, f"tasks_{tasks}"
        if not sql(f"SELECT 1 FROM pg_database WHERE datname = '{name}'"):
            self._create("unfinished", MOST_INVENTED if tasks > MOST_INVENTED else None)
            _fill(Copy(self.cluster.url("unfinished"), "", "unfinished"), tasks)
            if tasks:
                sql("VACUUM ANALYZE", "unfinished")
            sql(f"ALTER DATABASE unfinished RENAME TO {name}")
        return name

    def original(self, tasks):
        """For a benchmark that only reads."""
        return _with_key(self.cluster.url(name := self._name(tasks)), name)

    @contextmanager
    def copy(self, tasks, name="ours"):
        self._create(name, tasks)
        try:
            yield _with_key(self.cluster.url(name), name)
        finally:
            self.cluster.sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def databases():
    FOLDER.mkdir(exist_ok=True)
    with Cluster(FOLDER / "postgres", **POSTGRES) as cluster:
        yield Postgres(cluster), Sqlite()
