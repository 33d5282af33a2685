"""The statements with which operations read records, apart from those of background jobs and key lookups."""

import re
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import pytest

_RECORDS = re.compile(r'FROM "?(task|batch|rollup)')
_in_operation = ContextVar("in_operation", default=False)


class Statement(NamedTuple):
    sql: str
    values: list
    # The characters of text in its result.
    size: int


@contextmanager
def statement_log(server):
    operations, engine = server.app.operations, server.app.database.engine
    execute, fetch, log = operations.execute, engine.fetch, []

    async def marked_execute(*arguments):
        mark = _in_operation.set(True)
        try:
            return await execute(*arguments)
        finally:
            _in_operation.reset(mark)

    async def logged_fetch(sql, values=()):
        rows = await fetch(sql, values)
        if _in_operation.get() and _RECORDS.search(sql):
            log.append(
                Statement(sql, values, sum(len(value) for row in rows for value in row.values() if type(value) is str))
            )
        return rows

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "execute", marked_execute)
        patch.setattr(engine, "fetch", logged_fetch)
        yield log
    assert log, "No statement was seen, so the log proves nothing."
