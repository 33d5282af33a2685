"""graphql-core's executor, fitted to rows and plans."""

# pyright: reportIncompatibleMethodOverride=false, reportUnknownMemberType=false

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from graphql import located_error, specified_rules
from strawberry.extensions import SchemaExtension
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.utils.await_maybe import await_maybe

from ..db.models import instance_of
from ..schema.fields import MODELS
from .selections import Selection

# An error costs as much as hundreds of values, so the one after these ends the operation.
MOST_ERRORS = 1000


class Prepare(SchemaExtension):
    """Lets resolvers await querysets, and spares parsing and validating a document that the server has cached."""

    def on_operation(self) -> Iterator[None]:
        with self.execution_context.context.database.querysets():
            yield

    def on_parse(self) -> Iterator[None]:
        running = self.execution_context
        if running.context.document and not running.parse_options:
            running.graphql_document = running.context.document
            running.validation_rules = tuple(rule for rule in running.validation_rules if rule not in specified_rules)
        yield


class Executor(StrawberryGraphQLCoreExecutionContext):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        context, environment = self.context_value, (self.schema, self.fragments, self.variable_values)
        if context.document is None or context.selection.operation is not self.operation:
            context.selection = Selection(self.operation, context.database.limits, environment)
        self._selection: Selection = context.selection

    async def execute_root_grouped_field_set(
        self, root_type: Any, root: Any, fields: Any, serially: bool, at: Any
    ) -> Any:
        """graphql-core's own serial execution nests a coroutine for each field, and overflows the stack at 1,000."""
        data = dict.fromkeys(fields)
        first = {one.key: fields[one.key] for one in self._selection.roots if serially or one.traits.runs_first}
        rest = {key: details for key, details in fields.items() if key not in first}
        for group in (*({key: details} for key, details in first.items()), rest):
            data |= await await_maybe(self.execute_fields(root_type, root, None, group, at))
        return data

    def complete_value(self, type_: Any, details: Any, info: Any, path: Any, value: Any, at: Any) -> Any:
        # A schema extension that has `resolve` must see every field.
        if not path.prev and type_ is info.return_type and not getattr(self.middleware_manager, "middlewares", ()):
            with suppress(Exception):
                if complete := self._selection.at(path).complete:
                    return complete(value, self.context_value)
        return super().complete_value(type_, details, info, path, value, at)

    def complete_object_value(self, type_: Any, details: Any, info: Any, path: Any, value: Any, at: Any) -> Any:
        """Resolvers and permission classes get a task or batch as a model instance."""
        if type_.name in MODELS and hasattr(value, "keys"):
            value = instance_of(MODELS[type_.name], value)
        return super().complete_object_value(type_, details, info, path, value, at)

    def handle_field_error(self, error: Exception, type_: Any, details: Any, path: Any) -> None:
        if len(self.collected_errors.errors) >= MOST_ERRORS:
            raise located_error(error, [one.node for one in details], path.as_list())
        super().handle_field_error(error, type_, details, path)
