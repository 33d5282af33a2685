"""Naming the input at fault in graphql-core's errors about literals, which give only a line and a column."""

from typing import Any

from graphql import ArgumentNode, GraphQLError, ListValueNode, Node, ObjectFieldNode, Visitor, visit

from .errors import field_path


class _Places(Visitor):
    def __init__(self, errors: list[GraphQLError]) -> None:
        super().__init__()
        self._errors = {id(error.nodes[0]): error for error in errors if error.nodes}

    def enter(self, node: Node, _key: object, parent: Any, path: list[Any], ancestors: list[Any]) -> None:
        if error := self._errors.get(id(node)):
            parts: list[str | int] = []
            for depth, outer in enumerate([*ancestors, parent, node]):
                if isinstance(outer, ArgumentNode | ObjectFieldNode):
                    parts.append(outer.name.value)
                elif isinstance(outer, ListValueNode) and outer is not node:
                    parts.append(path[depth + 1])
            if parts:
                error.extensions = {"field": field_path(parts)}


def with_fields(errors: list[GraphQLError], within: Node) -> list[GraphQLError]:
    visit(within, _Places(errors))
    return errors
