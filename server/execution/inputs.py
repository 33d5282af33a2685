"""Variables and arguments.

graphql-core visits every declared field of an input, given or not. These functions visit only what is given, and know
only how to succeed: where one raises, graphql-core coerces the same input and says what is wrong with it.
"""

# graphql-core leaves the parameters of its generic types unknown.
# pyright: reportUnknownVariableType=false, reportUnknownMemberType=false

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, cast

from cachetools import LRUCache, cached
from graphql import (
    FieldNode,
    GraphQLEnumType,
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
    is_leaf_type,
    type_from_ast,
)
from graphql.execution.values import VariableValues
from graphql.utilities.coerce_input_value import coerce_default_value, coerce_input_literal
from graphql.utilities.validate_input_value import validate_input_value

from ...db.limits import Limits
from .errors import LONGEST_MESSAGE, BadRequest, field_path
from .places import with_fields

Values = dict[str, Any]
Coercer = Callable[[Any], Any]
# More than any input type has fields.
_FEW = 50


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


def _by_type(type_: GraphQLInputObjectType, _limits: Limits) -> object:
    """A schema serves under one set of limits, so its type is enough of a key."""
    return type_


@cached(LRUCache[object, Coercer](256), key=_by_type)
def _object_coercer(type_: GraphQLInputObjectType, limits: Limits) -> Coercer:
    fields = {name: (field.out_name, _coercer(field.type, limits)) for name, field in type_.fields.items()}
    defaults, required, make = _defaults(type_.fields), _required(type_.fields), type_.out_type

    def coerce(given: Values) -> Any:
        values = defaults.copy()
        for name, value in given.items():
            out_name, coerce_field = fields[name]
            values[out_name] = None if value is None else coerce_field(value)
        return make(_complete(values, required))

    return coerce


def _list_setting(list_type: Any, limits: Limits) -> str:
    """The limit past which a list is not even read. Its field may then apply a tighter one."""
    is_tasks = isinstance(get_nullable_type(list_type.of_type), GraphQLInputObjectType)
    return "max_call_tasks" if is_tasks or limits.max_call_tasks > limits.max_list_values else "max_list_values"


def _check_lengths(value: Any, type_: Any, path: list[str | int], limits: Limits) -> None:
    """graphql-core would take seconds over the millions of items that fit a request."""
    type_ = get_nullable_type(type_)
    if isinstance(type_, GraphQLList):
        item_type = cast(Any, type_).of_type
        items = cast(list[Any], value) if type(value) is list else [value]
        limits.check(_list_setting(type_, limits), len(items), "There are {} values", field_path(path))
        if not is_leaf_type(get_nullable_type(item_type)):
            for place, item in enumerate(items):
                _check_lengths(item, item_type, [*path, place], limits)
    elif isinstance(type_, GraphQLInputObjectType) and type(value) is dict:
        for name, field in type_.fields.items():
            if name in value:
                _check_lengths(value[name], field.type, [*path, name], limits)


def _coercer(type_: Any, limits: Limits) -> Coercer:
    """For a value that is not null."""
    type_ = get_nullable_type(type_)
    if isinstance(type_, GraphQLInputObjectType):
        return _object_coercer(type_, limits)
    if isinstance(type_, GraphQLEnumType):
        # Its own method looks for names like a wrong one, however long that is.
        return {name: type_.coerce_input_value(name) for name in type_.values}.__getitem__
    if not isinstance(type_, GraphQLList):
        return type_.coerce_input_value
    coerce_item, longest = _coercer(cast(Any, type_).of_type, limits), getattr(limits, _list_setting(type_, limits))

    def coerce(given: Any) -> list[Any]:
        items = cast(list[Any], given) if type(given) is list else [given]
        if len(items) > longest or None in items:
            raise ValueError
        return [coerce_item(item) for item in items]

    return coerce


def _abridged(value: Any, type_: Any, limits: Limits) -> Any:
    """A value with the same first fault, and without the bulk that graphql-core would walk, compare and quote."""
    type_ = get_nullable_type(type_)
    if type(value) is str:
        return value[:LONGEST_MESSAGE]
    if isinstance(type_, GraphQLList):
        item_type = cast(Any, type_).of_type
        if type(value) is not list:
            return _abridged(value, item_type, limits)
        items = cast(list[Any], value)
        if len(items) > _FEW:
            with suppress(Exception):
                _coercer(type_, limits)(items)
                return []
        return [_abridged(item, item_type, limits) for item in items]
    if isinstance(type_, GraphQLInputObjectType) and type(value) is dict:
        given, fields = cast(Values, value), type_.fields
        names = given if len(given) <= _FEW else [*islice(given, _FEW), *(name for name in fields if name in given)]
        return {
            name[:LONGEST_MESSAGE]: _abridged(given[name], name in fields and fields[name].type, limits)
            for name in names
        }
    return value


class Variables:
    """An operation's variables."""

    def __init__(self, schema: GraphQLSchema, definitions: Sequence[VariableDefinitionNode], limits: Limits) -> None:
        self._schema = schema
        self._definitions = definitions
        self._limits = limits
        self._types: dict[str, Any] = {one.variable.name.value: type_from_ast(schema, one.type) for one in definitions}
        self._coercers = [(name, _coercer(type_, limits)) for name, type_ in self._types.items()]
        self._required = [name for name, type_ in self._types.items() if isinstance(type_, GraphQLNonNull)]
        self._defaults = {
            name: coerce_input_literal(one.default_value, type_)
            for one, (name, type_) in zip(definitions, self._types.items(), strict=True)
            if one.default_value
        }
        self.default_lengths = {one.variable.name.value: one.loc.end - one.loc.start for one in definitions if one.loc}

    def quickly(self, given: Values) -> Values:
        values = self._defaults.copy()
        try:
            for name, coerce in self._coercers:
                if name in given:
                    value = given[name]
                    values[name] = None if value is None else coerce(value)
            return _complete(values, self._required)
        except Exception:
            self._check(given)
            types = [(name, type_) for name, type_ in self._types.items() if name in given]
            self.fully({name: _abridged(given[name], type_, self._limits) for name, type_ in types})
            return self.fully(given)

    def _check(self, given: Values) -> None:
        for name, type_ in self._types.items():
            _check_lengths(given.get(name), type_, [name], self._limits)

    def fully(self, given: Values) -> Values:
        self._check(given)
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


def _variables_in(node: ValueNode) -> Iterator[str]:
    if isinstance(node, VariableNode):
        yield node.name.value
    elif isinstance(node, ObjectValueNode):
        for field in node.fields:
            yield from _variables_in(field.value)
    elif isinstance(node, ListValueNode):
        for item in node.values:
            yield from _variables_in(item)


def _filler(fields: dict[str, Any], given: dict[str, ValueNode]) -> Callable[[Values], Values]:
    """Fills arguments, or an input object's fields, from literals and variables."""
    constants, required = _defaults(fields), _required(fields)
    variables: list[tuple[str, str]] = []
    mixtures: list[tuple[str, Coercer]] = []
    for name, node in given.items():
        out_name, type_ = fields[name].out_name or name, fields[name].type
        if isinstance(node, VariableNode):
            variables.append((out_name, node.name.value))
        elif any(_variables_in(node)):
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
        given = {argument.name.value: argument.value for argument in node.arguments or ()}
        self._fill = _filler(field.args, given)
        self.uses = Counter(name for value in given.values() for name in _variables_in(value))

    def quickly(self, variables: Values) -> Values:
        try:
            return self._fill(variables)
        except Exception:
            return self.fully(variables)

    def fully(self, variables: Values) -> Values:
        try:
            return get_argument_values(self._field, self._node, VariableValues({}, variables))
        except GraphQLError as error:
            raise BadRequest(with_fields([error], self._node)) from None
