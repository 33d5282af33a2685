"""Finding records by something other than their id, before a write that names them so."""

from collections.abc import Sequence

from tortoise.functions import Max, Min

from ..database import Database
from ..models import Row, Table, Task


async def ids_by_external_id(database: Database, org: int, external_ids: list[str]) -> dict[str, set[str]]:
    """For each external id that is known, the id of its task, or two of the ids where it has several."""
    with database.querysets():
        tasks = Task.filter(database.statements.any_of("external_id", external_ids), org=org)
        rows = (
            await tasks.annotate(low=Min("id"), high=Max("id"))
            .group_by("external_id")
            .values("external_id", "low", "high")
        )
    return {row["external_id"]: {row["low"], row["high"]} for row in rows}


async def records_of_user(database: Database, model: Table, org: int, user_id: str, most: int) -> Sequence[Row]:
    """The `id` and `number` of some of a user's tasks or batches."""
    with database.querysets():
        return (
            await model.filter(org=org, user_id=user_id)
            .order_by("created_at", "number")
            .limit(most)
            .values("id", "number")
        )
