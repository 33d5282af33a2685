"""The fields through which a federated gateway reads the subgraph."""

from typing import Annotated, Any, cast

import strawberry
from strawberry.federation.schema import FederationAny
from strawberry.types.field import StrawberryField

from ..db.drafts import checked_name
from ..db.errors import Code, Refusal
from ..db.models import Row
from ..schema.batches import Batch
from ..schema.fields import about, plain
from ..schema.tasks import Task
from ..schema.users import User
from .context import Call
from .loading import need_by_id, records, with_related
from .selections import MODELS


@strawberry.type(name="_Service", description="The subgraph, as a gateway asks for it.")
class Service:
    sdl: str = plain("The schema with its federation directives.")


@strawberry.field(name="_service", graphql_type=Service, description="The subgraph's schema. It needs no key.")
async def service(call: Call) -> Row:
    return {"sdl": call.context.services.sdl}


def _reference(call: Call, representation: object, field: str) -> tuple[str, str]:
    given = cast(Row, representation) if isinstance(representation, dict) else cast(Row, {})
    type_name, entity_id = given.get("__typename"), given.get("id")
    if not isinstance(type_name, str) or type_name not in call.selected.beneath:
        reason = f"A representation is an object whose __typename is one of {', '.join(call.selected.beneath)}."
        raise Refusal(Code.BAD_INPUT, reason, field)
    if type(entity_id) not in (str, int):
        raise Refusal(Code.BAD_INPUT, "A representation has an id, which is a string or an integer.", f"{field}.id")
    return type_name, checked_name(str(entity_id), f"{field}.id", call.context.database.limits)


async def _entities(
    call: Call, representations: Annotated[list[FederationAny], about("Each has a __typename and an id.")]
) -> list[Row | Refusal | None]:
    context, selected = call
    context.database.limits.check("max_list_values", len(representations), "There are {} values", "representations")
    entities: list[Row | Refusal | None] = [None] * len(representations)
    wanted: dict[str, dict[int, str]] = {}
    for place, representation in enumerate(representations):
        try:
            type_name, entity_id = _reference(call, representation, f"representations[{place}]")
            wanted.setdefault(type_name, {})[place] = entity_id
        except Refusal as refusal:
            entities[place] = refusal
    for type_name, ids in wanted.items():
        need = need_by_id(selected, MODELS.get(type_name))
        if type_name in MODELS:
            rows = await records(context, need, list(ids.values()))
        else:
            rows = await with_related(context, need, [{"id": user_id} for user_id in ids.values()])
        for place, row in zip(ids, rows, strict=True):
            entities[place] = row and dict(row.items(), __typename=type_name)
    return entities


def entities_field(*, with_user: bool) -> StrawberryField:
    """Strawberry's own `_entities` resolves one representation at a time, and has no limit."""
    union = strawberry.union("_Entity", description="A type that a gateway can ask for by its key.")
    entity: Any = Annotated[Batch | Task | User, union] if with_user else Annotated[Batch | Task, union]
    description = "For each representation its entity, or null if the caller sees none."
    field: Any = strawberry.field(
        _entities, name="_entities", graphql_type=list[entity | None], description=description
    )
    return field
