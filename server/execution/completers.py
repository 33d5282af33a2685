"""Generated functions that turn loaded values into a response.

They hold no logic for errors, null propagation or fragments. When one raises, or meets a null that the schema forbids,
graphql-core's executor completes the same values. A client's text enters the code only as a quoted literal.
"""

# graphql-core leaves the parameters of its generic types unknown.
# pyright: reportUnknownVariableType=false, reportUnknownMemberType=false

from collections.abc import Callable
from typing import Any, NoReturn

from graphql import GraphQLList, GraphQLNonNull, GraphQLObjectType

from ...db.models import Row
from ...resolvers.selections import Selected
from ...schema.fields import Context, Derived
from .binding import decoder_of

Completer = Callable[[Row, Context], dict[str, Any]]


def _forbidden_null() -> NoReturn:
    raise ValueError("A value that cannot be null is null.")


class _Generator:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, Any] = {"null": _forbidden_null}

    def name(self, value: object) -> str:
        name = f"f{len(self.names)}"
        self.names[name] = value
        return name

    def function(self, type_name: str, fields: list[Selected], *, is_root: bool = False) -> str:
        entries = ", ".join(f"{field.key!r}: {self._field(type_name, field, is_root)}" for field in fields)
        name = self.name(None)
        self.lines.append(f"def {name}(row, context): return {{{entries}}}")
        return name

    def _field(self, type_name: str, field: Selected, is_root: bool) -> str:
        if field.name == "__typename":
            return repr(type_name)
        decode = None
        if isinstance(field.source, Derived):
            value = f"{self.name(field.source.read)}(row, context)"
        elif field.source:
            value = f"context.related[{self.name(field)}].get(row[{field.parent_column!r}])"
        elif is_root:
            value = f"row[{field.key!r}]"
        else:
            value, decode = f"row[{field.attribute!r}]", decoder_of(type_name, field.attribute)
        return self._value(field.definition.type, field, value, "value", decode and self.name(decode))

    def _value(self, type_: Any, field: Selected, source: str, variable: str, decode: str | None = None) -> str:
        is_required = isinstance(type_, GraphQLNonNull)
        type_ = type_.of_type if is_required else type_
        value = f"{decode}({variable})" if decode else variable
        if isinstance(type_, GraphQLList):
            item = f"{variable}_item"
            value = f"[{self._value(type_.of_type, field, item, item)} for {item} in {value}]"
        elif isinstance(type_, GraphQLObjectType):
            value = f"{self.function(type_.name, field.beneath[type_.name])}({value}, context)"
        elif field.beneath:
            by_type = ", ".join(f"{name!r}: {self.function(name, fields)}" for name, fields in field.beneath.items())
            value = f"{{{by_type}}}[{value}['__typename']]({value}, context)"
        if value == variable and not is_required:
            return source
        tested = source if source == variable else f"({variable} := {source})"
        return f"({value} if {tested} is not None else {'null()' if is_required else 'None'})"


def compile_completer(type_name: str, roots: list[Selected]) -> Completer:
    """It takes the root fields' values, by response key."""
    generator = _Generator()
    name = generator.function(type_name, roots, is_root=True)
    exec("\n".join(generator.lines), generator.names)
    return generator.names[name]
