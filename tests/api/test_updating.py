"""updateTask, updateTasks and cancelTask."""

from datetime import datetime, timedelta
from itertools import pairwise, product

import pytest
from harness import Server, eventually
from tasktrail.db.times import HOUR, format_time, system_clock
from writing import LIVE, TERMINAL, count, cursor_now, fault, mutation, outcome, refusal, together, write

AMENDABLE = {"tags": ["t"], "metadata": {"a": 1}, "credits": 1.5, "externalId": "e", "resultUrl": "https://a.example/"}
FIXED = {
    "stage": "s",
    "progress": 0.5,
    "output": {"a": 1},
    "errorCode": "e",
    "failureReason": "why",
    "traceId": "t",
    "agentId": "a",
    "startedAt": "2026-03-01T00:00:00.000000Z",
}


def moves(api, starts, ends):
    """Tries every move from one set of statuses to another."""
    pairs = list(product(starts, ends))
    api.create(*({"id": f"{start}-{end}", "status": start} for start, end in pairs))
    updates = [{"id": f"{start}-{end}", "status": end} for start, end in pairs]
    return zip(pairs, write(api, "updateTasks", updates), strict=True)


def test_a_live_task_moves_to_any_status(api):
    for (start, end), result in moves(api, LIVE, LIVE + TERMINAL):
        assert (result["task"]["status"], result["changed"], result["error"]) == (end, start != end, None)
        assert result["task"]["version"] == 1 + (start != end)


def test_a_terminal_status_is_final(api):
    for (start, end), result in moves(api, TERMINAL, LIVE + TERMINAL):
        is_late = start in ("TIMED_OUT", "CANCELLED") and end in ("COMPLETED", "FAILED")
        assert (result["task"]["status"], result["task"]["version"], result["changed"]) == (start, 1 + is_late, False)
        assert (result["error"] and result["error"]["code"]) == (None if start == end else "ALREADY_TERMINAL")


def test_a_terminal_task_keeps_its_outcome(api):
    api.create({"id": "a", "status": "FAILED"})
    for name, value in {**FIXED, "finishedAt": 5, "timeoutSeconds": 60}.items():
        error = refusal(api, "updateTask", {"id": "a", name: value, "tags": ["lost"]})
        assert (error["code"], error["field"], error["status"]) == ("ALREADY_TERMINAL", f"input.{name}", "FAILED")
    assert api.task("a", "version tags") == {"version": 1, "tags": []}


def test_a_terminal_task_can_still_be_amended(api):
    api.create({"id": "a", "status": "COMPLETED", "errorCode": "partial"})
    fixed = "status errorCode finishedAt history { status at }"
    before = api.task("a", fixed)
    for name, value in AMENDABLE.items():
        assert api.update(id="a", **{name: value}) == {"changed": True}
    assert api.task("a", " ".join([*AMENDABLE, "version"])) == {**AMENDABLE, "version": 6}
    assert api.task("a", fixed) == before
    assert api.one("{ taskStats { credits } }") == [{"credits": 1.5}]


def test_a_repeated_final_report_changes_nothing_even_with_its_old_version(api):
    api.create({"id": "a", "status": "PROCESSING"})
    report = {"id": "a", "status": "COMPLETED", "expectedVersion": 1, "finishedAt": None, "timeoutSeconds": 60}
    assert api.update(**report, **FIXED | {"output": {"a": 1, "b": 2}}) == {"changed": True}
    cursor, before = cursor_now(api), api.task("a", "version updatedAt deadline output")
    assert api.update(**report, **FIXED | {"output": {"b": 2, "a": 1}}) == {"changed": False}
    assert (cursor_now(api), api.task("a", "version updatedAt deadline output")) == (cursor, before)


def test_a_repeated_claim_with_a_timeout_is_no_conflict_but_a_rival_claim_is(api):
    api.create({"id": "a"})
    claim = {"id": "a", "status": "PROCESSING", "agentId": "w1", "timeoutSeconds": 600, "expectedVersion": 1}
    assert [api.update(**claim)["changed"] for _ in range(2)] == [True, False]
    stale_renewal = {"id": "a", "timeoutSeconds": 600, "expectedVersion": 1}
    for other in ({**claim, "agentId": "w2"}, {**claim, "timeoutSeconds": 601}, stale_renewal):
        assert fault(api, "updateTask", other) == ("CONFLICT", "input.expectedVersion")


def test_the_first_worker_of_a_retried_task_gets_a_conflict(api):
    api.create({"id": "a"})
    held = write(api, "updateTask", {"id": "a", "status": "PROCESSING"})["task"]["version"]
    api.update(id="a", status="PENDING")
    error = refusal(api, "updateTask", {"id": "a", "status": "COMPLETED", "expectedVersion": held})
    assert (error["code"], error["field"], error["version"]) == ("CONFLICT", "input.expectedVersion", 3)
    assert api.update(id="a", status="COMPLETED", expectedVersion=3) == {"changed": True}


def test_a_result_has_the_version_that_its_own_write_made(server, api):
    api.create({"id": "a", "text": "read again after the commit"})
    calls = [mutation("updateTask", {"id": "a", "stage": s}, select="task { version stage text }") for s in "xy"]
    assert [outcome(reply)["task"] for reply in together(server, api, calls)] == [
        {"version": 2, "stage": "x", "text": "read again after the commit"},
        {"version": 3, "stage": "y", "text": "read again after the commit"},
    ]


def test_a_worker_that_reports_after_a_timeout_is_told_so(api):
    api.create({"id": "a", "status": "PROCESSING", "timeoutSeconds": 0.001})
    eventually(lambda: api.task("a", "isTerminal")["isTerminal"])
    for report in ({"status": "COMPLETED", "expectedVersion": 1}, {"timeoutSeconds": 60}):
        error = refusal(api, "updateTask", {"id": "a", **report})
        assert (error["code"], error["status"]) == ("ALREADY_TERMINAL", "TIMED_OUT") and "TIMED_OUT" in error["message"]


def test_an_omitted_field_stays_and_null_clears(api):
    given = AMENDABLE | FIXED
    fields = " ".join([*given, "deadline"])
    api.create({"id": "a", "timeoutSeconds": 3600, **given})
    expected = api.task("a", fields)
    assert api.update(id="a") == {"changed": False}
    for name in [*given, "timeoutSeconds"]:
        assert api.update(id="a", **{name: None}) == {"changed": True}
        expected["deadline" if name == "timeoutSeconds" else name] = [] if name == "tags" else None
        assert api.task("a", fields) == expected
    assert api.ids(tags=["t"]) == []
    assert fault(api, "updateTask", {"id": "a", "status": None}) == ("BAD_INPUT", "input.status")


def test_new_tags_replace_the_old(api):
    api.create({"id": "a", "tags": ["x", "y"]})
    api.update(id="a", tags=["y", "z"])
    assert [api.ids(tags=[tag]) for tag in "xyz"] == [[], ["a"], ["a"]]


def test_a_timeout_counts_from_the_update(api):
    api.create({"id": "a", "timeoutSeconds": 3600})
    api.update(id="a", timeoutSeconds=1800.5)
    updated_at, deadline = map(datetime.fromisoformat, api.task("a", "updatedAt deadline").values())
    assert deadline - updated_at == timedelta(seconds=1800.5)


def test_the_server_stamps_the_first_start_and_the_finish(api):
    api.create({"id": "a"})
    select = "task { updatedAt startedAt finishedAt }"
    paused, started, _, again, done = (
        write(api, "updateTask", {"id": "a", "status": status}, select=select)["task"]
        for status in ("PAUSED", "PROCESSING", "PENDING", "PROCESSING", "COMPLETED")
    )
    assert paused["startedAt"] is None and again["finishedAt"] is None
    assert started["updatedAt"] == started["startedAt"] == again["startedAt"] == done["startedAt"]
    assert done["finishedAt"] == done["updatedAt"]


def test_given_times_win_over_stamps(api):
    api.create({"id": "a"})
    api.update(id="a", status="PROCESSING", startedAt=100)
    assert fault(api, "updateTask", {"id": "a", "finishedAt": 102}) == ("BAD_INPUT", "input.finishedAt")
    api.update(id="a", status="COMPLETED", finishedAt=102.5)
    assert api.task("a", "startedAt finishedAt") == {
        "startedAt": "1970-01-01T00:01:40.000000Z",
        "finishedAt": "1970-01-01T00:01:42.500000Z",
    }


def test_stamps_do_not_follow_a_clock_that_is_set_back_a_little(new_database):
    with Server(new_database()) as server:
        api = server.new_org()
        api.create({"id": "a"})
        api.create_batch(id="b", tasks=[{"id": "member"}])
        for status in ("PROCESSING", "COMPLETED"):
            server.clock.skip(-2)
            api.update(id="a", status=status)
        write(api, "cancelBatch", "b")
        api.create({"id": "later"})
        task = api.task("a", "createdAt startedAt finishedAt history { at }")
        steps = [step["at"] for step in task.pop("history")]
        assert steps == list(task.values())
        ends = [api.task("member", "finishedAt")["finishedAt"], api.task("later", "createdAt")["createdAt"]]
        assert all(earlier < later for earlier, later in pairwise(steps + ends))


def test_a_task_from_the_future_does_not_finish_before_it_began(api):
    soon = format_time(system_clock() + HOUR)
    api.create({"id": "a", "createdAt": soon})
    api.create_batch(id="b", tasks=[{"id": "member", "startedAt": soon}])
    api.update(id="a", status="FAILED")
    write(api, "cancelBatch", "b")
    for task_id in ("a", "member"):
        assert api.task(task_id, "finishedAt") == {"finishedAt": soon}
    assert api.batch("b", "finishedAt")["finishedAt"] < soon


def test_history_has_each_change_of_status_or_stage_and_nothing_else(api):
    api.create({"id": "a", "stage": "offered"})
    for update in ({"status": "PROCESSING"}, {"progress": 0.5}, {"stage": None}, {"status": "FAILED", "stage": "end"}):
        api.update(id="a", **update)
    assert [tuple(step.values()) for step in api.task("a", "history { status stage }")["history"]] == [
        ("PENDING", "offered"),
        ("PROCESSING", "offered"),
        ("PROCESSING", None),
        ("FAILED", "end"),
    ]


def test_history_keeps_the_latest_hundred(api):
    def stages():
        return [step["stage"] for step in api.task("a", "history { stage }")["history"]]

    api.create({"id": "a", "stage": "0"})
    write(api, "updateTasks", [{"id": "a", "stage": str(n)} for n in range(1, 100)])
    assert stages() == [str(n) for n in range(100)]
    api.update(id="a", stage="100")
    assert stages() == [str(n) for n in range(1, 101)]
    api.update(id="a", stage="101", status="COMPLETED")
    assert stages() == [str(n) for n in range(2, 102)]


def test_each_of_several_updates_stands_alone(api):
    api.create({"id": "a"}, {"id": "done", "status": "COMPLETED"})
    updates = [
        ({"id": "a", "status": "PROCESSING"}, 2, None),
        ({"id": "done", "status": "FAILED"}, 1, ("ALREADY_TERMINAL", "status")),
        ({"id": "unknown", "stage": "x"}, None, ("NOT_FOUND", "id")),
        ({"id": "a", "stage": "lost", "progress": 2}, 2, ("BAD_INPUT", "progress")),
        ({"id": "a", "stage": "lost", "expectedVersion": 1}, 2, ("CONFLICT", "expectedVersion")),
        ({"id": "a", "stage": "x" * 256}, 2, ("LIMIT_EXCEEDED", "stage")),
        ({"id": "a\0", "stage": "lost"}, None, ("BAD_INPUT", "id")),
        ({"stage": "lost"}, None, ("BAD_INPUT", "id")),
        ({"id": "a", "status": "COMPLETED", "expectedVersion": 2}, 3, None),
    ]
    results = write(api, "updateTasks", [update for update, _, _ in updates])
    for place, (result, (_, version, error)) in enumerate(zip(results, updates, strict=True)):
        assert result["error"] == (error and {"code": error[0], "field": f"inputs[{place}].{error[1]}"})
        assert (result["task"] and result["task"]["version"], result["changed"]) == (version, error is None)
    assert api.task("a", "status stage") == {"status": "COMPLETED", "stage": None}


def test_a_task_can_be_named_by_its_batch_and_request_id(api):
    for batch_id in ("b1", "b2"):
        api.create_batch(id=batch_id, tasks=[{"id": f"{batch_id}-{name}", "requestId": name} for name in "xy"])
    updates = [
        {"batchId": "b1", "requestId": "x", "output": 1},
        {"batchId": "b2", "requestId": "y", "status": "PAUSED"},
        {"id": "b1-x", "status": "PAUSED", "output": 1},
    ]
    results = write(api, "updateTasks", updates)
    assert [(one["task"]["id"], one["task"]["version"]) for one in results] == [("b1-x", 2), ("b2-y", 2), ("b1-x", 3)]
    assert api.ids(status=["PAUSED"]) == ["b1-x", "b2-y"]
    assert fault(api, "updateTask", {"batchId": "b1", "requestId": "z"}) == ("NOT_FOUND", "input.requestId")


@pytest.mark.parametrize("names", [(), ("batchId",), ("requestId",), ("id", "batchId"), ("id", "batchId", "requestId")])
def test_a_task_is_named_in_exactly_one_way(api, names):
    api.create_batch(id="batchId", tasks=[{"id": "id", "requestId": "requestId"}])
    assert fault(api, "updateTask", {name: name for name in names}) == ("BAD_INPUT", "input.id")


def test_cancelling_keeps_the_first_reason(api):
    api.create({"id": "a", "status": "PROCESSING"})
    select = "changed task { status failureReason version }"
    cancelled = {"status": "CANCELLED", "failureReason": "Not needed.", "version": 2}
    assert write(api, "cancelTask", "a", "Not needed.", select=select) == {"changed": True, "task": cancelled}
    assert write(api, "cancelTask", "a", "Other.", select=select) == {"changed": False, "task": cancelled}
    assert count(api, status=["CANCELLED"]) == 1


def test_cancelling_a_finished_or_unknown_task_is_refused(api):
    api.create({"id": "a", "status": "COMPLETED"})
    assert refusal(api, "cancelTask", "a")["status"] == "COMPLETED"
    assert [fault(api, "cancelTask", name) for name in "ab"] == [("ALREADY_TERMINAL", "id"), ("NOT_FOUND", "id")]


def test_a_fenced_heartbeat_renews_its_lease_each_time(api):
    api.create({"id": "a", "status": "PROCESSING"})
    ends = []
    for _ in range(3):
        assert api.update(id="a", leaseSeconds=60, expectedAttempt=1) == {"changed": True}
        ends.append(api.task("a", "leaseExpiresAt")["leaseExpiresAt"])
    assert ends[0] < ends[1] < ends[2]


def test_a_fenced_outcome_can_be_repeated_after_an_amendment(api):
    api.create({"id": "a", "status": "PROCESSING"})
    api.update(id="a", status="COMPLETED", output=1, expectedVersion=1)
    api.update(id="a", tags=["seen"])
    assert api.update(id="a", status="COMPLETED", output=1, expectedVersion=1) == {"changed": False}
    assert fault(api, "updateTask", {"id": "a", "tags": [], "expectedVersion": 1})[0] == "CONFLICT"
