"""The commands for organizations and keys, and the small ones."""

import base64
import hashlib
import re
import secrets
from importlib.metadata import version

import pytest
from harness import Client, eventually
from operating import command, refusal, sql

VIEWER = "{ tasks { totalCount } }"


@pytest.fixture
def url(server):
    return server.database_url


@pytest.fixture
def name():
    return f"acme-{secrets.token_hex(4)}"


def row_of(listing, first_cell):
    (row,) = [line.split() for line in listing.stdout.splitlines() if line.startswith(first_cell)]
    return row[1:]


def test_an_organization_starts_with_no_limit_and_keeps_everything(url, name):
    command(url, "org", "create", name)
    assert row_of(command(url, "org", "list"), name) == ["none", "forever"]


def test_setting_one_option_keeps_the_other(url, name):
    command(url, "org", "create", name, "--max-running-batches", 3, "--keep-days", 30)
    assert row_of(command(url, "org", "set", name, "--keep-days", 7), name) == ["3", "7"]
    assert row_of(command(url, "org", "set", name, "--max-running-batches", "none"), name) == ["none", "7"]
    assert row_of(command(url, "org", "set", name, "--keep-days", "forever"), name) == ["none", "forever"]


def test_creating_an_organization_again_is_a_conflict_and_keeps_its_secret(url, name):
    command(url, "org", "create", name)
    secret = command(url, "org", "webhook-secret", name).stdout
    assert len(base64.b64decode(secret.removeprefix("whsec_"))) == 32
    assert refusal(url, "org", "create", name).startswith("CONFLICT")
    assert command(url, "org", "webhook-secret", name).stdout == secret


@pytest.mark.parametrize("bad", ["", "two words", ".hidden", "é", "a" * 65, "a\n", "x'; DROP TABLE task", "\udcff"])
def test_a_bad_name_is_refused(url, bad):
    assert refusal(url, "org", "create", bad).startswith("BAD_INPUT: An organization's name is")
    assert refusal(url, "key", "create", "--org", bad).startswith("NOT_FOUND")


@pytest.mark.parametrize("days", ["0", "-1", "1.5", "soon", "9" * 30])
def test_a_bad_option_is_refused_and_creates_nothing(url, name, days):
    assert refusal(url, "org", "create", name, f"--keep-days={days}").startswith("BAD_INPUT: --keep-days:")
    assert name not in command(url, "org", "list").stdout


def test_setting_needs_an_organization_and_an_option(url, name):
    assert refusal(url, "org", "set", name, "--keep-days", 1).startswith("NOT_FOUND")
    assert refusal(url, "org", "set", name).startswith("BAD_INPUT")


def test_a_new_key_is_all_that_is_printed_and_only_its_hash_is_stored(server, url, api):
    printed = command(url, "key", "create", "--org", api.org).stdout
    key, key_id, secret = re.fullmatch(r"(tt_([0-9a-f]{12})_([0-9a-f]{48}))\n", printed).groups()
    assert api.like(key=key).create({"id": "a"}) == ["a"]
    (stored,) = sql(server, f"SELECT * FROM access_key WHERE id = '{key_id}'")
    assert stored["digest"] == hashlib.sha256(key.encode()).hexdigest()
    assert secret not in repr(stored) + command(url, "key", "list").stdout


def test_a_read_only_key_of_two_organizations_reads_both_and_writes_neither(server, url, api):
    other = server.new_org()
    other.create({"id": "theirs"})
    key = command(url, "key", "create", "--org", api.org, "--org", other.org, "--read-only").stdout.strip()
    orgs, access, _, revoked = row_of(command(url, "key", "list"), key.split("_")[1])
    assert (orgs, access, revoked) == (",".join(sorted([api.org, other.org])), "read", "-")
    for org, ids in ((api.org, []), (other.org, ["theirs"])):
        reader = Client(server.http, server.url, key, headers={"Tasktrail-Organization": org})
        assert reader.ids() == ids
        assert reader.error("mutation { createTask(input: {}) { changed } }")["code"] == "FORBIDDEN"


def test_no_key_is_made_when_one_of_its_organizations_is_missing(url, api):
    before = command(url, "key", "list").stdout
    assert refusal(url, "key", "create", "--org", api.org, "--org", "missing").startswith("NOT_FOUND")
    assert command(url, "key", "list").stdout == before


def test_a_revoked_key_stops_working_in_a_running_server(url, api):
    key_id = api.key.split("_")[1]
    api.data(VIEWER)
    command(url, "key", "revoke", key_id)
    eventually(lambda: "errors" in api.reply(VIEWER))
    assert api.error(VIEWER)["code"] == "UNAUTHENTICATED"
    listed = row_of(command(url, "key", "list"), key_id)
    command(url, "key", "revoke", key_id)
    assert listed[-1] != "-" and row_of(command(url, "key", "list"), key_id) == listed


def test_revoking_an_unknown_id_does_not_echo_it(url, api):
    for given in (api.key, "0" * 12, "\udcff"):
        line = refusal(url, "key", "revoke", given)
        assert line.startswith("NOT_FOUND") and given not in line


def test_version_and_schema_need_no_database():
    assert command("nonsense", "--version").stdout == f"tasktrail {version('tasktrail')}\n"
    usual, fitted = command("nonsense", "schema"), command("nonsense", "schema", relay_node=False, user_entity=True)
    assert "  node(" in usual.stdout and "type User " not in usual.stdout
    assert "  node(" not in fitted.stdout and "type User " in fitted.stdout


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("max_page", "0"),
        ("max_page", "many"),
        ("max_read_seconds", "inf"),
        ("max_lock_seconds", "1e9"),
        ("metrics", "perhaps"),
        ("log_level", "loud"),
        ("public_url", "tasks.example.com"),
        ("trusted_proxies", "10.0.0.0/8,*"),
        ("allowed_origins", "app.example.com"),
        ("allowed_origins", "https://app.example.com/page"),
    ],
)
def test_a_bad_setting_is_named(url, setting, value):
    assert refusal(url, "migrate", **{setting: value}).startswith(f"BAD_INPUT: TASKTRAIL_{setting.upper()}: ")
