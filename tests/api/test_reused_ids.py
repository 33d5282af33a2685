"""A record that takes the id of a deleted one is a new record."""

import pytest
from importing import Org
from streams import subscribe
from writing import changes_after, count, cursor_now, delete, fault, refusal, write

DONE = {"status": "COMPLETED"}


@pytest.fixture(params=["alone", "in a batch"])
def replace(request, api):
    """Creates the task `t` with some values, and gives a function that deletes it and creates another."""

    def create(**values):
        if request.param == "alone":
            api.create({"id": "t", "userId": "old", **values})
        else:
            api.create_batch(id="b", open=True, tasks=[{"id": "t", "userId": "old", **values}])

        def again(**values):
            if request.param == "alone":
                delete(api, "t")
            else:
                write(api, "cancelBatch", "b")
                write(api, "deleteBatch", "b")
            api.create({"id": "t", "userId": "new", **values})

        return again

    return create


def test_an_old_token_neither_sees_nor_cancels_the_new_task(api, replace):
    again = replace()
    token, cursor = api.token(taskIds=["t"], canCancel=True), cursor_now(api)
    assert token.task("t", "userId") == {"userId": "old"}
    again()

    assert token.task("t", "id") is None
    assert token.one('{ waitForTask(id: "t", timeoutSeconds: 0) { id } }') is None
    assert (token.ids(), count(token)) == ([], 0)
    assert changes_after(token, cursor)[0] == [("t", None)]
    assert fault(token, "cancelTask", "t") == ("NOT_FOUND", "id")
    assert api.token(taskIds=["t"]).task("t", "userId status") == {"userId": "new", "status": "PENDING"}


def test_an_old_tokens_open_stream_shows_nothing_of_the_new_task(api, replace):
    again = replace()
    watch = "subscription($after: String) { taskChanges(after: $after) { taskId task { userId } } }"
    with subscribe("socket", api.token(taskIds=["t", "first", "last"]), watch, after=cursor_now(api)) as stream:
        api.create({"id": "first"})
        stream.one()
        again()
        api.update(id="t", status="PROCESSING")
        api.create({"id": "last"})
        seen = list(iter(stream.one, {"taskId": "last", "task": {"userId": None}}))
    assert seen[-1] == {"taskId": "t", "task": None}
    assert {"userId": "new"} not in [change["task"] for change in seen]


def test_a_token_that_is_made_before_its_task_fits_it(api):
    api.create({"id": "t"})
    delete(api, "t")
    token = api.token(taskIds=["t", "fresh"])
    api.create({"id": "t"}, {"id": "fresh"})
    assert token.ids() == ["t", "fresh"]


def test_an_old_token_neither_sees_nor_cancels_the_new_batch(api):
    api.create_batch(id="b", userId="old", tasks=[DONE])
    token, link = api.token(batchId="b", canCancel=True), api.batch("b", "outputUrl")["outputUrl"]
    write(api, "deleteBatch", "b")
    cursor = cursor_now(api)
    api.create_batch(id="b", userId="new", tasks=[{"id": "first"}], open=True)
    write(api, "addBatchTasks", "b", [{"id": "added"}])

    assert (token.batch("b", "id"), token.task("first", "id")) == (None, None)
    assert (token.ids(), count(token), token.one("{ batches { totalCount } }")) == ([], 0, {"totalCount": 0})
    assert changes_after(token, cursor)[0] == []
    assert fault(token, "cancelBatch", "b") == fault(token, "cancelTask", "added") == ("NOT_FOUND", "id")
    assert api.http.get(link).status_code == 404
    assert api.token(batchId="b").ids() == ["first", "added"]


@pytest.mark.parametrize("status", ["PROCESSING", "CANCELLED"])
def test_no_version_or_attempt_of_the_old_task_fits_the_new_one(api, replace, status):
    again = replace(status="PROCESSING", agentId="a")
    api.update(id="t", agentId="b")
    again(status="PROCESSING", agentId="c")
    api.update(id="t", status=status)

    for fence in ("expectedVersion", "expectedAttempt"):
        for number in (1, 2):
            assert fault(api, "updateTask", {"id": "t", fence: number, **DONE}) == ("CONFLICT", f"input.{fence}")
    task = api.task("t", "attempt attempts { number agentId } lateReport { status }")
    assert task["attempts"] == [{"number": task["attempt"], "agentId": "c"}] and task["lateReport"] is None


def test_numbers_go_on_rising_through_a_task_that_never_ran(api):
    api.create({"id": "t", "status": "PROCESSING"})
    for status in ("PENDING", "PROCESSING"):
        delete(api, "t")
        api.create({"id": "t", "status": status})
    assert api.task("t", "version attempt") == {"version": 3, "attempt": 2}


def test_the_new_task_adopts_no_children_and_so_forms_no_cycle(api, replace):
    again = replace()
    api.create({"id": "child", "parentId": "t"})
    again(parentId="child")

    family = "parent { id } children { totalCount nodes { id } }"
    assert api.task("t", family) == {"parent": {"id": "child"}, "children": {"totalCount": 0, "nodes": []}}
    assert api.task("child", "parent { id }") == {"parent": None}
    assert api.ids(hasParent=True) == ["child", "t"]


def test_a_restored_export_keeps_the_old_task_and_the_new_apart(server):
    org, restored = Org(server), Org(server)
    org.api.create({"id": "t", "status": "PROCESSING"}, {"id": "child", "parentId": "t"})
    delete(org.api, "t")
    org.api.create({"id": "t"})
    restored.load(stdin=org.export())

    restored.api.update(id="t", status="PROCESSING")
    assert restored.api.task("t", "children { totalCount }") == {"children": {"totalCount": 0}}
    assert refusal(restored.api, "updateTask", {"id": "t", "expectedAttempt": 1, **DONE})["code"] == "CONFLICT"
