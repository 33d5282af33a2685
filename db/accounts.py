"""Organizations and their keys."""

import base64
import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from .database import Database
from .engines.base import Insert
from .errors import Code, Refusal
from .models import AccessKey, KeyGrant, Organization, Row, blank_row, columns_of
from .writes.unit_of_work import Command

KEY_PATTERN = re.compile(r"tt_(?P<id>[0-9a-f]{12})_[0-9a-f]{48}")
# A name travels in an HTTP header.
_ORG_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class StoredKey:
    row: Row
    # By name, in order.
    organizations: dict[str, Row]


def new_feed_epoch() -> int:
    return secrets.randbits(62)


def key_digest(key: str) -> str:
    """A key is 192 random bits, so a fast hash keeps it as safe as a slow one."""
    return hashlib.sha256(key.encode()).hexdigest()


async def organizations(database: Database) -> list[Row]:
    rows = await database.engine.fetch(database.statements.matching(Organization, columns_of(Organization)))
    return sorted(rows, key=lambda org: org["name"])


async def organization(database: Database, name: str) -> Row:
    sql = database.statements.matching(Organization, columns_of(Organization), ("name", "eq"))
    rows = await database.engine.fetch(sql, (name,)) if _ORG_NAME.fullmatch(name) else ()
    if not rows:
        raise Refusal(Code.NOT_FOUND, f"There is no organization {name!r}. Make it with `tasktrail org create`.")
    return rows[0]


async def create_organization(database: Database, name: str, **options: int | None) -> Row:
    """The options are `max_running_batches` and `keep_days`."""
    if not _ORG_NAME.fullmatch(name):
        reason = "An organization's name is 1 to 64 ASCII letters, digits, dots, dashes and underscores."
        raise Refusal(Code.BAD_INPUT, f"{reason} It starts with a letter or digit.")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    row = {**blank_row(Organization), **options, "name": name, "webhook_secret": secret, "feed_epoch": new_feed_epoch()}
    async with database.engine.transaction() as transaction:
        await transaction.write(Insert(Organization, [row], "ON CONFLICT (name) DO NOTHING"))
    stored = await organization(database, name)
    if stored["webhook_secret"] != secret:
        raise Refusal(Code.CONFLICT, f"The organization {name!r} already exists.")
    return stored


async def set_organization(database: Database, name: str, **options: int | None) -> Row:
    org = await organization(database, name)
    await database.writer.submit(org["number"], Command(lambda unit: unit.org.update(options)))
    return await organization(database, name)


async def end_feed_cursors(database: Database) -> None:
    """A restored database gives its lost changes' feed numbers to other changes, which an old cursor would skip."""
    for org in await organizations(database):
        await set_organization(database, org["name"], feed_epoch=new_feed_epoch())


async def create_key(database: Database, org_names: Sequence[str], *, can_write: bool) -> str:
    """The key itself, which is not stored and cannot be shown again."""
    orgs = [await organization(database, name) for name in dict.fromkeys(org_names)]
    key_id = secrets.token_hex(6)
    key = f"tt_{key_id}_{secrets.token_hex(24)}"
    row = {
        "id": key_id,
        "digest": key_digest(key),
        "signing_secret": secrets.token_hex(32),
        "can_write": can_write,
        "created_at": database.clock(),
        "revoked_at": None,
    }
    async with database.engine.transaction() as transaction:
        grants = [{"key_id": key_id, "org": org["number"]} for org in orgs]
        await transaction.write(Insert(AccessKey, [row]), Insert(KeyGrant, grants))
    return key


async def keys(database: Database, key_id: str | None = None) -> list[StoredKey]:
    """All keys, revoked ones too, or the one with an id."""
    fetch, matching = database.engine.fetch, database.statements.matching
    lookups, values = ([("id", "eq")], [key_id]) if key_id is not None else ([], [])
    rows = await fetch(matching(AccessKey, columns_of(AccessKey), *lookups), values)
    if not rows:
        return []
    grants = await fetch(matching(KeyGrant, ("key_id", "org"), ("key_id", "any")), ([row["id"] for row in rows],))
    org_sql = matching(Organization, columns_of(Organization), ("number", "any"))
    orgs = {org["number"]: org for org in await fetch(org_sql, ([grant["org"] for grant in grants],))}
    found = {row["id"]: StoredKey(row, {}) for row in sorted(rows, key=lambda row: row["created_at"])}
    for grant in sorted(grants, key=lambda grant: orgs[grant["org"]]["name"]):
        found[grant["key_id"]].organizations[orgs[grant["org"]]["name"]] = orgs[grant["org"]]
    return list(found.values())


async def revoke_key(database: Database, key_id: str) -> None:
    sql = "UPDATE access_key SET revoked_at = COALESCE(revoked_at, $2) WHERE id = $1 RETURNING id"
    async with database.engine.transaction() as transaction:
        revoked = key_id.isascii() and key_id.isalnum() and await transaction.fetch(sql, (key_id, database.clock()))
    if not revoked:
        # The argument is not echoed: it may be a whole key, pasted by mistake.
        raise Refusal(Code.NOT_FOUND, "There is no key with that id. `tasktrail key list` shows the ids.")
