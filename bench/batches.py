"""The life of the largest batch."""

import time

from . import report, servers
from .operations import new_task

SIZE, CALL = 100_000, 1_000
ADD = "mutation($id: ID!, $tasks: [CreateTaskInput!]!) { addBatchTasks(batchId: $id, tasks: $tasks) { changed } }"
REPORT = "mutation($inputs: [UpdateTaskInput!]!) { updateTasks(inputs: $inputs) { changed } }"


def _seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _calls():
    return ([f"item-{at}" for at in range(start, start + CALL)] for start in range(0, SIZE, CALL))


def _fill(api, batch_id):
    api.create_batch(id=batch_id, open=True)
    for names in _calls():
        api.data(ADD, id=batch_id, tasks=[{**new_task(), "requestId": name} for name in names])
    api.data("mutation($id: ID!) { closeBatch(id: $id) { changed } }", id=batch_id)


def _report(api, batch_id):
    outcome = {"batchId": batch_id, "status": "COMPLETED", "output": {"frames": 240}, "credits": 0.5}
    for names in _calls():
        results = api.one(REPORT, inputs=[{**outcome, "requestId": name} for name in names])
        assert all(result["changed"] for result in results)


def _download(api, batch_id):
    with api.http.stream("GET", api.batch(batch_id, "outputUrl")["outputUrl"]) as response:
        assert sum(1 for _ in response.iter_lines()) == SIZE


def _cancel(api, batch_id):
    query = "mutation($id: ID!) { cancelBatch(id: $id) { batch { metrics { cancelled } } } }"
    assert api.one(query, id=batch_id)["batch"]["metrics"]["cancelled"] == SIZE


def _delete(api, batch_id):
    assert api.one("mutation($id: ID!) { deleteBatch(id: $id) { deletedIds } }", id=batch_id)["deletedIds"]


def batch(postgres, sqlite, options):
    """A batch of 100,000 is filled, reported and downloaded; a second is cancelled and deleted."""
    steps = ("fill", "report", "download", "cancel", "delete")
    report.table(f"A batch of {SIZE:,}", "database", *(f"{step} s" for step in steps), "peak MB")
    for database in options.databases(postgres, sqlite):
        with database.copy(0) as copy, servers.tasktrail(copy) as api:
            times = [_seconds(step, api, "first") for step in (_fill, _report, _download)]
            _fill(api, "second")
            times += [_seconds(step, api, "second") for step in (_cancel, _delete)]
            report.row(database.label, *times, servers.megabytes(api.pid, "VmHWM"))
