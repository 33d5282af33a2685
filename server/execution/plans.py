"""From query text to a plan: parsed and validated once for each text, planned once for each choice of its fields."""

# graphql-core leaves the parameters of its generic types unknown.
# pyright: reportUnknownVariableType=false

import json
from collections import Counter
from collections.abc import Callable
from typing import Any, cast

from cachetools import LRUCache
from graphql import (
    DirectiveNode,
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    GraphQLError,
    GraphQLField,
    GraphQLObjectType,
    GraphQLSchema,
    OperationDefinitionNode,
    VariableNode,
    Visitor,
    get_named_type,
    get_operation_ast,
    is_abstract_type,
    parse,
    validate,
    visit,
)
from graphql.execution.collect_fields import FragmentDetails, GroupedFieldSet, collect_fields, collect_subfields
from graphql.execution.values import VariableValues
from graphql.validation.rules import overlapping_fields_can_be_merged

from ...db.errors import Code, Refusal
from ...db.limits import KIB, Limits
from ...resolvers.selections import Selected
from .binding import resolver_of
from .completers import Completer, compile_completer
from .cost import Cost
from .errors import BadRequest
from .inputs import Arguments, Values, Variables
from .places import with_fields

# The caches are bounded in characters of query text. A parsed one takes about a hundred bytes.
CACHED_TEXT = 256 * KIB
ENTRY_TEXT = 200
FIELD_TEXT = 20
_Scope = tuple[GraphQLSchema, dict[str, FragmentDetails], VariableValues]
# With its own budget graphql-core spends a second on 8 KiB that repeat one field. This allows 300 repeats.
overlapping_fields_can_be_merged.MAX_COMPLEXITY_BUDGET = 100_000
WAIT = "waitForTask"
_WRITE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_INTROSPECTION = ("__schema", "__type")


class _Switches(Visitor):
    """Finds the variables of @skip and @include."""

    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def enter_directive(self, node: DirectiveNode, *_: object) -> None:
        values = [argument.value for argument in node.arguments or ()]
        self.names.update(value.name.value for value in values if isinstance(value, VariableNode))


class Operation:
    """One valid operation of a document."""

    def __init__(self, schema: GraphQLSchema, text: str, name: str | None, limits: Limits) -> None:
        limits.check("max_query_bytes", len(text.encode(errors="replace")), "The query has {} bytes")
        try:
            self.document: DocumentNode = parse(text)
        except GraphQLError as error:
            # The parser has a depth limit of its own, and only the words tell it from a syntax error.
            raise _nested_too_deeply() if "nested too deeply" in error.message else BadRequest([error]) from None
        if errors := validate(schema, self.document):
            raise BadRequest(with_fields(errors, self.document))
        node = get_operation_ast(self.document, name)
        if node is None:
            reason = f"The query has no operation named {name!r}." if name else "Name one of the query's operations."
            raise Refusal(Code.BAD_INPUT, reason, "operationName")
        self.node: OperationDefinitionNode = node
        self.name = name
        self.kind: str = node.operation.value
        self.weight = len(text) + ENTRY_TEXT
        self.variables = Variables(schema, node.variable_definitions or (), limits)
        switches = _Switches()
        if "@" in text:
            visit(self.document, switches)
        self.switches = sorted(switches.names)


class Plan:
    def __init__(self, schema: GraphQLSchema, operation: Operation, variables: Values, limits: Limits) -> None:
        self._schema = schema
        self._limits = limits
        self._operation = operation
        self._fields = 0
        self.arguments: list[tuple[Selected, Arguments]] = []
        # Fragments can repeat a field thousands of times, and its arguments can be long.
        self._read: dict[tuple[int, int], Arguments] = {}
        definitions = operation.document.definitions
        fragments = {
            one.name.value: FragmentDetails(one) for one in definitions if isinstance(one, FragmentDefinitionNode)
        }
        scope = (schema, fragments, VariableValues({}, variables))
        root_type = cast(GraphQLObjectType, schema.get_root_type(operation.node.operation))
        try:
            self.roots = self._select(scope, root_type, collect_fields(*scope, root_type, operation.node)[0], 1)
        except GraphQLError as error:
            raise BadRequest([error]) from None
        self.cost = Cost(self.roots, limits)
        # taskChangeCursor goes first: it promises to be older than all else that the operation reads.
        resolved = sorted(
            (root for root in self.roots if root.name[:2] != "__"), key=lambda root: root.name != "taskChangeCursor"
        )
        self.resolvers: list[tuple[Selected, Callable[..., Any]]] = [
            (root, resolver_of(root.definition)) for root in resolved
        ]
        self.needs_caller = any(root.name != "_service" for root in resolved)
        # Waits and subscriptions last long and do little, so they have limits of their own.
        self.watchers = sum(root.name == WAIT or operation.kind == "subscription" for root in resolved)
        uses = Counter[str]()
        for _, arguments in self.arguments:
            uses.update(arguments.uses)
        self.repeated = {name: times for name, times in uses.items() if times > 1}
        is_introspection = any(root.name in _INTROSPECTION for root in self.roots)
        self.complete: Completer | None = None if is_introspection else compile_completer(root_type.name, self.roots)
        self.weight = operation.weight + FIELD_TEXT * self._fields

    def repeated_bytes(self, given: Values) -> int:
        """The size of the variables that are used more than once, written out at each use."""
        try:
            sizes = {name: len(_WRITE(given[name])) for name in self.repeated if name in given}
        except RecursionError:
            raise _nested_too_deeply() from None
        defaults = self._operation.variables.default_lengths
        size = sum(times * sizes.get(name, defaults.get(name, 0)) for name, times in self.repeated.items())
        self._limits.check("max_body_bytes", size, "Written out at each use, the variables have {} bytes", "variables")
        return size

    def _arguments(self, definition: GraphQLField, node: FieldNode) -> Arguments:
        key = (id(definition), id(node))
        return self._read.get(key) or self._read.setdefault(key, Arguments(definition, node))

    def _select(self, scope: _Scope, parent: GraphQLObjectType, fields: GroupedFieldSet, depth: int) -> list[Selected]:
        selection: list[Selected] = []
        for key, details in fields.items():
            node = details[0].node
            definition = self._schema.get_field(parent, node.name.value)
            assert definition is not None, "The document was validated."
            self._fields += 1
            # Fragments can multiply a short text, so the limits are checked while it is expanded.
            self._limits.check(
                "max_query_fields", self._fields, "With its fragments spread the query has {} fields or more"
            )
            if not parent.name.startswith("__"):
                self._limits.check("max_query_depth", depth, "The query is {} levels deep or more")
            selected = Selected(key, node.name.value, definition)
            if definition.args:
                self.arguments.append((selected, self._arguments(definition, node)))
            named: Any = get_named_type(cast(Any, definition).type)
            for type_ in self._schema.get_possible_types(named) if is_abstract_type(named) else [named]:
                if isinstance(type_, GraphQLObjectType):
                    beneath = collect_subfields(*scope, self._operation.node, type_, details)[0]
                    selected.beneath[type_.name] = self._select(scope, type_, beneath, depth + 1)
            selection.append(selected)
        return selection


def _weight(entry: Operation | Plan) -> int:
    return min(entry.weight, CACHED_TEXT)


class Plans:
    def __init__(self, schema: GraphQLSchema, limits: Limits) -> None:
        self._schema = schema
        self._limits = limits
        self._operations = LRUCache[tuple[str, str | None], Operation](CACHED_TEXT, _weight)
        self._plans = LRUCache[tuple[object, ...], Plan](2 * CACHED_TEXT, _weight)

    def operation(self, text: str, name: str | None) -> Operation:
        try:
            return self._operations[text, name]
        except KeyError:
            pass
        try:
            operation = self._operations[text, name] = Operation(self._schema, text, name, self._limits)
        except RecursionError:
            raise _nested_too_deeply() from None
        return operation

    def plan(self, operation: Operation, variables: Values) -> Plan:
        key = (operation, *[variables.get(name) for name in operation.switches])
        try:
            return self._plans[key]
        except KeyError:
            pass
        try:
            plan = self._plans[key] = Plan(self._schema, operation, variables, self._limits)
        except RecursionError:
            raise _nested_too_deeply() from None
        return plan


def _nested_too_deeply() -> Refusal:
    return Refusal(Code.LIMIT_EXCEEDED, "The query's fragments or values are nested too deeply.")
