"""The application inside another Starlette application, and behind a proxy that strips a prefix."""

import httpx
import pytest
from capped import TRANSPORTS, ask
from harness import Client, Server, ServerProcess, run_command
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

OUTPUT_URL = '{ batch(id: "b") { outputUrl } }'


def stamping(app):
    async def middleware(scope, receive, send):
        async def stamp(message):
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["x-stamp"] = "seen"
            await send(message)

        await app(scope, receive, stamp)

    return middleware


def host_of(app):
    routes = [Route("/", PlainTextResponse("host")), Mount("/tasks", app)]
    return Starlette(routes=routes, lifespan=app.lifespan)


def with_finished_batch(api):
    api.create_batch(id="b", tasks=[{"id": "t", "status": "COMPLETED"}])
    return api


@pytest.fixture(scope="module")
def mounted(server):
    with Server(server.database_url, mount=host_of, metrics=True) as running:
        running.url += "/tasks"
        yield with_finished_batch(running.new_org())


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_every_transport_is_served_under_the_prefix_and_links_lead_back(mounted, transport):
    link = ask(transport, mounted, OUTPUT_URL)["data"]["batch"]["outputUrl"]
    assert link.startswith(f"{mounted.url}/output/")
    assert mounted.http.get(link).json()["id"] == "t"


def test_the_host_keeps_its_routes_and_the_other_pages_move(mounted):
    get = mounted.http.get
    assert get(mounted.url.removesuffix("tasks")).text == "host"
    assert get(f"{mounted.url}/readyz").json() == {"status": "ok"}
    assert "GraphiQL" in get(f"{mounted.url}/graphql", headers={"Accept": "text/html"}).text
    assert 'tasktrail_requests_total{route="/graphql",status="200"}' in get(f"{mounted.url}/metrics").text


def test_middleware_sees_the_api(server):
    def with_middleware(app):
        app.add_middleware(stamping)
        return app

    with Server(server.database_url, mount=with_middleware) as running:
        response = running.http.post(f"{running.url}/graphql", json={"query": "{ __typename }"})
    assert (response.json(), response.headers["x-stamp"]) == ({"data": {"__typename": "Query"}}, "seen")


def test_a_host_that_does_not_run_the_lifespan_is_told_so(server):
    with Server(server.database_url, mount=lambda app: Starlette(routes=[Mount("/tasks", app)])) as running:
        response = running.http.post(f"{running.url}/tasks/graphql", json={"query": "{ __typename }"})
    assert response.status_code == 503 and "lifespan" in response.text


def test_links_have_the_root_path(server, api, tmp_path):
    with_finished_batch(api)
    with (
        ServerProcess(server.database_url, tmp_path / "log", "--root-path", "/tasks/") as served,
        httpx.Client(trust_env=False) as http,
    ):
        link = Client(http, served.url, api.key).one(OUTPUT_URL)["outputUrl"]
        assert link.startswith(f"{served.url}/tasks/output/")
        assert http.get(link.replace("/tasks/", "/", 1)).json()["id"] == "t"
    assert "--root-path" in run_command(server.database_url, "serve", "--root-path", "tasks", fails=True).stderr
