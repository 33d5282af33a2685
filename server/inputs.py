"""Variables and arguments.

graphql-core visits every declared field of an input, given or not. These functions visit only what is given, and know
only how to succeed: where one raises, graphql-core coerces the same input and says what is wrong with it.
"""

# graphql-core leaves the parameters of its generic types unknown.
# pyright: reportUnknownVariableType=false, reportUnknownMemberType=false

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

from graphql import (
    FieldNode,
    GraphQLError,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLSchema,
    ListValueNode,
    ObjectValueNode,
    Undefined,
    ValueNode,
    VariableDefinitionNode,
    VariableNode,
    get_argument_values,
    get_nullable_type,
    get_variable_values,
    type_from_ast,
)
from graphql.execution.values import VariableValues
from graphql.utilities.coerce_input_value import coerce_default_value, coerce_input_literal
from graphql.utilities.validate_input_value import validate_input_value

from ..db.limits import Limits
from .errors import BadRequest, field_path

Values = dict[str, Any]
Coercer = Callable[[Any], Any]


def _defaults(fields: dict[str, Any]) -> Values:
    defaults = {field.out_name or name: coerce_default_value(field) for name, field in fields.items()}
    return {name: value for name, value in defaults.items() if value is not Undefined}


def _required(fields: dict[str, Any]) -> list[str]:
    return [field.out_name or name for name, field in fields.items() if isinstance(field.type, GraphQLNonNull)]


def _complete(values: Values, required: list[str]) -> Values:
    for name in required:
        if values[name] is None:
            raise ValueError(name)
    return values


@cache
def _object_coercer(type_: GraphQLInputObjectType, longest_list: int) -> Coercer:
    fields = {name: (field.out_name, _coercer(field.type, longest_list)) for name, field in type_.fields.items()}
    defaults, required, make = _defaults(type_.fields), _required(type_.fields), type_.out_type

    def coerce(given: Values) -> Any:
        values = defaults.copy()
        for name, value in given.items():
            out_name, coerce_field = fields[name]
            values[out_name] = None if value is None else coerce_field(value)
        return make(_complete(values, required))

    return coerce


class _LongList(Exception):
    pass


def _coercer(type_: Any, longest_list: int) -> Coercer:
    """For a value that is not null."""
    type_ = get_nullable_type(type_)
    if isinstance(type_, GraphQLInputObjectType):
        return _object_coercer(type_, longest_list)
    if not isinstance(type_, GraphQLList):
        return type_.coerce_input_value
    coerce_item = _coercer(cast(Any, type_).of_type, longest_list)

    def coerce(given: Any) -> list[Any]:
        items = cast(list[Any], given) if type(given) is list else [given]
        if len(items) > longest_list:
            raise _LongList(len(items))
        if None in items:
            raise ValueError
        return [coerce_item(item) for item in items]

    return coerce


class Variables:
    """An operation's variables."""

    def __init__(self, schema: GraphQLSchema, definitions: Sequence[VariableDefinitionNode], limits: Limits) -> None:
        self._schema = schema
        self._definitions = definitions
        self._limits = limits
        self._types: dict[str, Any] = {one.variable.name.value: type_from_ast(schema, one.type) for one in definitions}
        self._list_limit = max(("max_list_values", "max_call_tasks"), key=lambda name: getattr(limits, name))
        self._coercers = [
            (name, _coercer(type_, getattr(limits, self._list_limit))) for name, type_ in self._types.items()
        ]
        self._required = [name for name, type_ in self._types.items() if isinstance(type_, GraphQLNonNull)]
        self._defaults = {
            name: coerce_input_literal(one.default_value, type_)
            for one, (name, type_) in zip(definitions, self._types.items(), strict=True)
            if one.default_value
        }

    def quickly(self, given: Values) -> Values:
        values, name = self._defaults.copy(), None
        try:
            for name, coerce in self._coercers:
                if name in given:
                    value = given[name]
                    values[name] = None if value is None else coerce(value)
            return _complete(values, self._required)
        except _LongList as long:
            self._limits.check(self._list_limit, long.args[0], "A list has {} values", name)
            raise
        except Exception:
            return self.fully(given)

    def fully(self, given: Values) -> Values:
        values = get_variable_values(self._schema, self._definitions, given, max_errors=20)
        if not isinstance(values, list):
            return values.coerced
        # The errors name their place only in words, so find the first one's again.
        for name, type_ in self._types.items():
            try:
                if name in given or name not in self._defaults:
                    validate_input_value(given.get(name), type_, _stop)
            except _Invalid as invalid:
                values[0].extensions = {"field": field_path([name, *invalid.args])}
                break
        raise BadRequest(values)


class _Invalid(Exception):
    pass


def _stop(_error: GraphQLError, path: list[str | int]) -> None:
    raise _Invalid(*path)


def _has_variable(node: ValueNode) -> bool:
    if isinstance(node, ObjectValueNode):
        return any(_has_variable(field.value) for field in node.fields)
    if isinstance(node, ListValueNode):
        return any(map(_has_variable, node.values))
    return isinstance(node, VariableNode)


def _filler(fields: dict[str, Any], given: dict[str, ValueNode]) -> Callable[[Values], Values]:
    """Fills arguments, or an input object's fields, from literals and variables."""
    constants, required = _defaults(fields), _required(fields)
    variables: list[tuple[str, str]] = []
    mixtures: list[tuple[str, Coercer]] = []
    for name, node in given.items():
        out_name, type_ = fields[name].out_name or name, fields[name].type
        if isinstance(node, VariableNode):
            variables.append((out_name, node.name.value))
        elif _has_variable(node):
            mixtures.append((out_name, _mixture(node, type_)))
        else:
            constants[out_name] = coerce_input_literal(node, type_)

    def fill(coerced: Values) -> Values:
        values = constants.copy()
        for out_name, variable in variables:
            if variable in coerced:
                values[out_name] = coerced[variable]
        for out_name, mixture in mixtures:
            values[out_name] = mixture(coerced)
        return _complete(values, required)

    return fill


def _mixture(node: ValueNode, type_: Any) -> Coercer:
    """A literal that has variables in it."""
    nullable = get_nullable_type(type_)
    if isinstance(node, ObjectValueNode) and isinstance(nullable, GraphQLInputObjectType):
        fill = _filler(nullable.fields, {field.name.value: field.value for field in node.fields})
        return lambda coerced: nullable.out_type(fill(coerced))

    def coerce(coerced: Values) -> Any:
        value = coerce_input_literal(node, type_, VariableValues({}, coerced))
        if value is Undefined:
            raise ValueError
        return value

    return coerce


class Arguments:
    """One field's arguments."""

    def __init__(self, field: GraphQLField, node: FieldNode) -> None:
        self._field = field
        self._node = node
        self._fill = _filler(field.args, {argument.name.value: argument.value for argument in node.arguments or ()})

    def quickly(self, variables: Values) -> Values:
        try:
            return self._fill(variables)
        except Exception:
            return self.fully(variables)

    def fully(self, variables: Values) -> Values:
        try:
            return get_argument_values(self._field, self._node, VariableValues({}, variables))
        except GraphQLError as error:
            raise BadRequest([error]) from None
