"""The fields through which a federated gateway reads the subgraph."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Annotated, Any, cast

import strawberry
from strawberry.federation.schema import FederationAny

from ..db.errors import Code, Refusal
from ..db.limits import Limits
from ..db.models import Row
from ..db.sql.projections import TYPENAME
from ..db.writes.inputs import checked_name
from ..schema.batches import Batch
from ..schema.fields import MODELS, about, length_of, plain, traits
from ..schema.tasks import Task
from ..schema.users import User
from .context import Info
from .loading import by_id, records


@strawberry.type(name="_Service", description="The subgraph, as a gateway asks for it.")
class Service:
    sdl: str = plain("The schema with its federation directives.", most_bytes=50_000)


def service_field(sdl: Callable[[], str]) -> Any:
    async def _service(info: Info) -> Row:
        return {"sdl": sdl()}

    description = "The subgraph's schema. It needs no key."
    metadata = traits(is_public=True)
    return strawberry.field(_service, name="_service", graphql_type=Service, description=description, metadata=metadata)


def _reference(representation: object, type_names: Collection[str], limits: Limits) -> tuple[str, str]:
    given = cast(Row, representation if isinstance(representation, dict) else {})
    type_name: object = given.get(TYPENAME)
    if type(type_name) is not str or type_name not in type_names:
        reason = f"A representation is an object whose __typename is one of {', '.join(type_names)}."
        raise Refusal(Code.BAD_INPUT, reason)
    entity_id: object = given.get("id")
    if type(entity_id) is not str and type(entity_id) is not int:
        raise Refusal(Code.BAD_INPUT, "A representation has an id, which is a string or an integer.", "id")
    return type_name, checked_name(str(entity_id), "id", limits)


async def _entities(
    info: Info, representations: Annotated[list[FederationAny], about("Each has a __typename and an id.")]
) -> list[Row | Refusal | None]:
    context, selected = info.context, info.context.selection.at(info.path)
    limits = context.database.limits
    limits.check("max_list_values", len(representations), "There are {} values", "representations")
    entities: list[Row | Refusal | None] = [None] * len(representations)
    wanted: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for index, representation in enumerate(representations):
        try:
            type_name, entity_id = _reference(representation, selected.beneath, limits)
            wanted[type_name][index] = entity_id
        except Refusal as refusal:
            entities[index] = refusal.within(f"representations[{index}]")
    for type_name, ids in wanted.items():
        found = await records(context, by_id(selected, MODELS.get(type_name), extra=(TYPENAME,)), list(ids.values()))
        for index, entity_id in ids.items():
            entities[index] = found.get(entity_id)
    return entities


def entities_field(*, with_user: bool) -> Any:
    """Strawberry's own `_entities` resolves one representation at a time, and has no limit."""
    union = strawberry.union("_Entity", description="A type that a gateway can ask for by its key.")
    entity: Any = Annotated[Batch | Task | User, union] if with_user else Annotated[Batch | Task, union]
    description = "For each representation its entity, or null if the caller sees none."
    metadata = traits(size=length_of("representations"))
    return strawberry.field(
        _entities, name="_entities", graphql_type=list[entity | None], description=description, metadata=metadata
    )
