"""The batch mutations, and the status and metrics that follow from a batch's tasks."""

import pytest
from harness import eventually
from writing import METRICS, changes_after, count, cursor_now, fault, metrics, refusal, write


def state(api, batch_id="b"):
    return tuple(api.batch(batch_id, f"status {METRICS}").values())


def test_a_batch_passes_through_its_statuses(api):
    api.create_batch(id="b", open=True)
    assert state(api) == ("PENDING", metrics())
    write(api, "addBatchTasks", "b", [{"id": "x"}, {"id": "y"}])
    assert state(api) == ("PENDING", metrics(pending=2))
    assert [write(api, "closeBatch", "b")["changed"] for _ in range(2)] == [True, False]
    assert state(api) == ("JOBS_CREATED", metrics(pending=2))
    api.update(id="x", status="PROCESSING")
    assert state(api) == ("PROCESSING", metrics(pending=1, processing=1))
    api.update(id="x", status="PENDING")
    assert state(api) == ("PROCESSING", metrics(pending=2))
    api.update(id="x", status="COMPLETED")
    assert api.batch("b", "isTerminal finishedAt") == {"isTerminal": False, "finishedAt": None}
    api.update(id="y", status="FAILED")
    assert state(api) == ("COMPLETED", metrics(completed=1, failed=1))
    assert api.batch("b", "finishedAt") == api.task("y", "finishedAt")


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ("PENDING PENDING", ("JOBS_CREATED", metrics(pending=2))),
        ("PROCESSING PAUSED UNKNOWN", ("PROCESSING", metrics(processing=3))),
        ("COMPLETED PENDING", ("PROCESSING", metrics(pending=1, completed=1))),
        ("COMPLETED CANCELLED TIMED_OUT", ("COMPLETED", metrics(completed=1, failed=1, cancelled=1))),
        ("CANCELLED CANCELLED", ("CANCELLED", metrics(cancelled=2))),
        ("CANCELLED FAILED", ("FAILED", metrics(failed=1, cancelled=1))),
        ("TIMED_OUT", ("FAILED", metrics(failed=1))),
    ],
)
def test_a_batch_has_the_same_status_however_its_tasks_got_theirs(api, statuses, expected):
    tasks = [{"requestId": str(place), "status": status} for place, status in enumerate(statuses.split())]
    api.create_batch(id="born", tasks=tasks)
    api.create_batch(id="updated", tasks=[{"requestId": task["requestId"]} for task in tasks])
    write(api, "updateTasks", [{"batchId": "updated", **task} for task in tasks])
    api.create_batch(id="open", tasks=tasks, open=True)
    assert state(api, "open") == ("PENDING", expected[1])
    write(api, "closeBatch", "open")
    assert state(api, "born") == state(api, "updated") == state(api, "open") == expected


def test_a_success_that_is_reported_twice_counts_once(api):
    api.create_batch(id="b", tasks=[{"id": "x"}])
    assert [api.update(id="x", status="COMPLETED", credits=2)["changed"] for _ in range(2)] == [True, False]
    assert state(api) == ("COMPLETED", metrics(completed=1, credits=2))


def test_credits_add_up_exactly_and_follow_amendments(api):
    def credits():
        return state(api)[1]["credits"]

    api.create_batch(id="b", tasks=[{"id": "x", "credits": 0.1}, {"id": "y", "credits": 0.2}, {"id": "z"}])
    assert credits() == 0.3
    write(api, "cancelBatch", "b")
    api.update(id="x", credits=0.000001)
    assert credits() == 0.200001
    api.update(id="x", credits=None)
    api.update(id="y", credits=0)
    assert credits() == 0
    api.update(id="y", credits=None)
    assert credits() is None


def test_the_same_batch_again_is_a_repeat_even_when_it_has_finished(api):
    given = {"id": "b", "name": "n", "metadata": {"a": 1, "b": 2}, "tasks": [{"text": "x"}, {"text": "y"}]}
    api.create_batch(**given)
    write(api, "cancelBatch", "b")
    repeat = write(api, "createBatch", {**given, "metadata": {"b": 2, "a": 1}})
    assert (repeat["changed"], repeat["batch"]["status"], count(api)) == (False, "CANCELLED", 2)
    for other in ({"name": "m"}, {"open": True}, {"tasks": given["tasks"][:1]}, {"tasks": given["tasks"][::-1]}):
        assert fault(api, "createBatch", {**given, **other}) == ("CONFLICT", "input.id")


def test_added_tasks_are_repeats_by_id_or_request_id_even_after_closing(api):
    tasks = [{"id": "x"}, {"requestId": "y"}, {"id": "z", "requestId": "z"}]
    api.create_batch(id="b", open=True, tasks=tasks[:2])
    assert [write(api, "addBatchTasks", "b", tasks)["changed"] for _ in range(2)] == [True, False]
    for step, code in (("closeBatch", "CONFLICT"), ("cancelBatch", "ALREADY_TERMINAL")):
        write(api, step, "b")
        assert write(api, "addBatchTasks", "b", tasks)["changed"] is False
        assert fault(api, "addBatchTasks", "b", [*tasks, {}]) == (code, "batchId")
    assert state(api) == ("CANCELLED", metrics(cancelled=3))


def test_two_different_items_with_one_request_id_are_refused_whole(api):
    tasks = [{"requestId": "r", "text": "one"}, {"requestId": "s"}, {"requestId": "r", "text": "two"}]
    error = refusal(api, "createBatch", {"id": "b", "tasks": tasks})
    assert (error["code"], error["field"]) == ("CONFLICT", "input.tasks[2].requestId") and "'r'" in error["message"]
    assert (api.batch("b", "id"), count(api)) == (None, 0)
    api.create_batch(id="b", open=True, tasks=tasks[:1])
    assert fault(api, "addBatchTasks", "b", tasks[1:]) == ("CONFLICT", "tasks[1].requestId")
    assert (state(api), count(api)) == (("PENDING", metrics(pending=1)), 1)


def test_a_task_of_one_batch_is_no_repeat_in_another(api):
    api.create_batch(id="a", tasks=[{"id": "x"}, {"requestId": "r"}])
    api.create_batch(id="b", open=True)
    assert fault(api, "addBatchTasks", "b", [{"id": "x"}]) == ("CONFLICT", "tasks[0].id")
    assert write(api, "addBatchTasks", "b", [{"requestId": "r"}])["changed"]


def test_an_empty_batch_cannot_close_but_can_be_cancelled(api):
    assert fault(api, "createBatch", {"id": "b"}) == ("BAD_INPUT", "input.tasks")
    api.create_batch(id="b", open=True)
    assert fault(api, "closeBatch", "b") == ("BAD_INPUT", "id")
    assert write(api, "cancelBatch", "b")["batch"]["status"] == "CANCELLED"


def test_the_tasks_of_a_batch_have_its_user_and_are_no_heartbeats(api):
    api.create_batch(id="b", userId="u", open=True, tasks=[{"id": "x"}, {"id": "y", "userId": "u"}])
    assert api.ids(userId="u") == ["x", "y"]
    assert fault(api, "addBatchTasks", "b", [{"userId": "v"}]) == ("BAD_INPUT", "tasks[0].userId")
    assert fault(api, "addBatchTasks", "b", [{"isHeartbeat": True}]) == ("BAD_INPUT", "tasks[0].isHeartbeat")


def test_an_unknown_batch_is_not_found(api):
    api.create({"id": "task"})
    assert fault(api, "addBatchTasks", "task", []) == ("NOT_FOUND", "batchId")
    assert fault(api, "updateBatch", {"id": "task"}) == ("NOT_FOUND", "input.id")
    assert fault(api, "closeBatch", "task") == fault(api, "cancelBatch", "task") == ("NOT_FOUND", "id")
    assert write(api, "deleteBatch", "task") == {"deletedIds": []}


def test_a_batch_can_be_renamed_at_any_time_and_is_found_by_its_new_name(api):
    def found(term):
        return api.one("query($s: String) { batches(filter: {search: $s}) { totalCount } }", s=term)["totalCount"]

    api.create_batch(id="b", name="Walrus", externalId="e", metadata={"a": 1}, tasks=[{"status": "COMPLETED"}])
    update, select = {"id": "b", "name": "Heron", "metadata": None}, "changed batch { name externalId metadata }"
    expected = {"name": "Heron", "externalId": "e", "metadata": None}
    for changed in (True, False):
        assert write(api, "updateBatch", update, select=select) == {"changed": changed, "batch": expected}
    assert (found("walrus"), found("heron")) == (0, 1)


def test_cancelling_a_batch_ends_its_unfinished_tasks_as_cancelling_each_would(api):
    task = {"status": "PROCESSING", "stage": "s", "startedAt": 100, "failureReason": "earlier", "credits": 1}
    api.create_batch(id="b", tasks=[{"id": "done", "status": "COMPLETED"}, {"id": "x", **task}, {"id": "y"}])
    api.create({"id": "alone", **task}, {"id": "bystander"})
    write(api, "cancelTask", "alone", "Stop \0 ü")
    done, cursor = api.task("done", "version updatedAt failureReason"), cursor_now(api)

    assert [write(api, "cancelBatch", "b", reason)["changed"] for reason in ("Stop \0 ü", "Other")] == [True, False]
    assert state(api) == ("CANCELLED", metrics(completed=1, cancelled=2, credits=1))
    fields = "status version failureReason startedAt credits history { status stage }"
    assert api.task("x", fields) == api.task("alone", fields)
    assert api.task("x", "failureReason finishedAt updatedAt") == api.batch("b", "failureReason finishedAt updatedAt")
    assert api.task("done", "version updatedAt failureReason") == done
    assert [count(api, status=[status]) for status in ("PENDING", "PROCESSING", "CANCELLED")] == [1, 0, 3]
    assert changes_after(api, cursor, page=1)[0] == [(name, {"status": "CANCELLED"}) for name in "xy"]


def test_a_long_reason_is_kept_whole_on_the_batch_and_cut_on_its_tasks(api):
    batch_id, reason = api.create_batch(tasks=[{"id": "a"}]), "é" * 5000
    api.data("mutation($id: ID!, $r: String) { cancelBatch(id: $id, reason: $r) { changed } }", id=batch_id, r=reason)
    assert api.batch(batch_id, "failureReason") == {"failureReason": reason}
    assert api.task("a", "failureReason") == {"failureReason": "é" * 300 + "…"}


def test_cancelling_a_finished_batch_is_refused(api):
    api.create_batch(id="b", tasks=[{"status": "FAILED"}])
    error = refusal(api, "cancelBatch", "b")
    assert (error["code"], error["status"]) == ("ALREADY_TERMINAL", "FAILED")


def test_deleting_a_batch_removes_its_tasks_from_everything_and_frees_every_id(api):
    task = {"text": "walrus", "tags": ["t"], "credits": 1}
    api.create_batch(id="b", open=True, tasks=[{"id": "x", "requestId": "r", **task}])
    api.create({"id": "child", "parentId": "x", **task})
    write(api, "addBatchTasks", "b", [{"id": "y", **task}])
    assert fault(api, "deleteBatch", "b") == ("CONFLICT", "id")
    write(api, "cancelBatch", "b")
    cursor = cursor_now(api)

    assert [write(api, "deleteBatch", "b")["deletedIds"] for _ in range(2)] == [["b"], []]
    assert api.ids() == api.ids(search="walrus") == api.ids(tags=["t"]) == ["child"]
    assert count(api) == count(api, search="walrus") == count(api, tags=["t"]) == 1
    assert api.data("{ taskStats(groupBy: [STATUS]) { status count credits } batches { totalCount } }") == {
        "taskStats": [{"status": "PENDING", "count": 1, "credits": 1}],
        "batches": {"totalCount": 0},
    }
    assert changes_after(api, cursor, page=1)[0] == [("x", None), ("y", None)]
    api.create_batch(id="b", tasks=[{"id": "y", "requestId": "r"}])
    assert (state(api), api.ids(search="walrus")) == (("JOBS_CREATED", metrics(pending=1)), ["child"])


def test_a_deadline_closes_a_batch_and_times_out_its_unfinished_tasks(api):
    batches = {"empty": [], "late": [{"id": "x"}], "partly": [{"status": "COMPLETED"}, {}]}
    for batch_id, tasks in {**batches, "done": [{"status": "COMPLETED"}]}.items():
        api.create_batch(id=batch_id, tasks=tasks, open=True, timeoutSeconds=0.001)
    eventually(lambda: api.one("{ batches(filter: {isTerminal: true}) { totalCount } }")["totalCount"] == 4)
    assert [state(api, batch_id) for batch_id in (*batches, "done")] == [
        ("FAILED", metrics()),
        ("FAILED", metrics(failed=1)),
        ("COMPLETED", metrics(completed=1, failed=1)),
        ("COMPLETED", metrics(completed=1)),
    ]
    assert api.task("x", "status") == {"status": "TIMED_OUT"}
    assert all("deadline" in api.batch(batch_id, "failureReason")["failureReason"] for batch_id in batches)
    assert api.batch("done", "failureReason") == {"failureReason": None}


def test_the_concurrency_limit_counts_unfinished_batches_and_spares_repeats(server):
    api = server.new_org(max_running_batches=2)
    api.create_batch(id="a", open=True)
    api.create_batch(id="b", tasks=[{"id": "x"}])
    error = refusal(api, "createBatch", {"id": "c", "tasks": [{}]})
    assert (error["code"], error["limit"], error["running"]) == ("CONCURRENCY_LIMIT_REACHED", 2, 2)
    assert write(api, "createBatch", {"id": "a", "open": True})["changed"] is False
    for free_a_slot in (lambda: api.update(id="x", status="FAILED"), lambda: write(api, "cancelBatch", "a")):
        free_a_slot()
        api.create_batch(open=True)
        assert fault(api, "createBatch", {"open": True}) == ("CONCURRENCY_LIMIT_REACHED", None)
