import pytest
from operating import organization
from tasktrail.cli.demo import fill

EVERYTHING = """{ tasks(first: 1000, filter: {includeHeartbeat: true}) {
    totalCount nodes { id text status tags userId credits callback { url } history { status } batch { id } }
} }"""


@pytest.fixture
def filled(server):
    def fill_org(api, seed):
        org = organization(server, api)
        return server.run(fill(server.app.database, org["number"], 600, seed))

    return fill_org


def test_demo_data_depends_on_the_seed_alone(server, filled):
    first, same, other = (server.new_org() for _ in range(3))
    assert [filled(first, 1), filled(same, 1), filled(other, 2)] == [600] * 3
    assert first.data(EVERYTHING) == same.data(EVERYTHING) != other.data(EVERYTHING)


def test_a_second_demo_run_adds_nothing(api, filled):
    filled(api, 1)
    before = api.data(EVERYTHING)
    assert filled(api, 1) == 0
    assert api.data(EVERYTHING) == before


def test_demo_data_has_no_callbacks_and_batches_that_add_up(api, filled):
    filled(api, 1)
    tasks = api.one(EVERYTHING)
    assert tasks["totalCount"] == 600
    assert {task["callback"] for task in tasks["nodes"]} == {None}
    query = """{ batches(first: 50) { nodes {
        metrics { total completed } tasks { totalCount } done: tasks(filter: {status: COMPLETED}) { totalCount }
    } } }"""
    batches = api.one(query)["nodes"]
    assert len(batches) > 3
    for batch in batches:
        assert batch["metrics"] == {"total": batch["tasks"]["totalCount"], "completed": batch["done"]["totalCount"]}


def test_the_demo_batch_can_be_worked_to_its_end(api, filled):
    filled(api, 1)
    for task_id in api.ids(batchId="demo-batch", isTerminal=False):
        api.update(id=task_id, status="COMPLETED")
    assert api.batch("demo-batch", "status metrics { completed failed }") == {
        "status": "COMPLETED",
        "metrics": {"completed": 10, "failed": 2},
    }
