"""Joining Strawberry's types to the mappings that resolvers give.

Strawberry's own wrapper converts every declared input field on each call, and reads attributes. Here graphql-core
makes the inputs itself, root resolvers are called directly, and fields read keys.
"""

from collections.abc import Callable
from typing import Any, cast

from graphql import GraphQLField, GraphQLInputObjectType, GraphQLObjectType, GraphQLResolveInfo, GraphQLSchema

from ...db.models import Row, columns_of
from ...db.sql.projections import TYPENAME
from ...resolvers.context import Context
from ...resolvers.root import TaskSchema
from ...resolvers.selections import MODELS
from ...schema.fields import SOURCE, Derived, Members, Relation


def declared(part: Any) -> Any:
    """The Strawberry definition of a type, field or argument."""
    return part.extensions["strawberry-definition"]


def resolver_of(field: GraphQLField) -> Callable[..., Any]:
    return declared(field).base_resolver.wrapped_func


def decoder_of(type_name: str, attribute: str) -> Callable[[Any], Any] | None:
    return columns_of(MODELS[type_name])[attribute].decode if type_name in MODELS else None


def _instance_maker(input_class: type) -> Callable[[dict[str, Any]], Any]:
    def make(values: dict[str, Any]) -> Any:
        instance = cast(Any, object.__new__(input_class))
        instance.__dict__ = values
        return instance

    return make


def _replay(_root: None, info: "GraphQLResolveInfo[Context]", **_arguments: Any) -> Any:
    # The executor raises an outcome that is an exception.
    return info.context.outcomes[str(info.path.key)]


def _type_name(row: Row, *_: object) -> str:
    return row[TYPENAME]


def _reader(type_name: str, field: GraphQLField) -> Callable[..., Any]:
    """How graphql-core's executor reads a field. `completers` generates code that does the same."""
    definition = declared(field)
    source = definition.metadata.get(SOURCE)
    if isinstance(source, Members):
        return resolver_of(field)
    is_plain = not isinstance(source, Derived | Relation)
    decode = decoder_of(type_name, definition.python_name) if is_plain else None

    def read(row: Row, info: "GraphQLResolveInfo[Context]") -> Any:
        if isinstance(source, Derived):
            return source.read(row, info.context)
        if isinstance(source, Relation):
            return info.context.loaded(row, info.path)
        value = row[definition.python_name]
        return value if decode is None or value is None else decode(value)

    return read


def bind(schema: TaskSchema) -> GraphQLSchema:
    core = schema._schema  # pyright: ignore[reportPrivateUsage]
    roots = (core.query_type, core.mutation_type, core.subscription_type)
    for name, type_ in core.type_map.items():
        if isinstance(type_, GraphQLInputObjectType):
            type_.out_type = _instance_maker(declared(type_).origin)  # pyright: ignore[reportAttributeAccessIssue]
            for input_field in type_.fields.values():
                input_field.out_name = declared(input_field).python_name
        elif isinstance(type_, GraphQLObjectType) and not name.startswith("__"):
            type_.is_type_of = None
            for field in type_.fields.values():
                field.resolve = _replay if type_ in roots else _reader(name, field)
                for argument in field.args.values():
                    argument.out_name = declared(argument).python_name
        elif hasattr(type_, "resolve_type"):
            cast(Any, type_).resolve_type = _type_name
    return core
