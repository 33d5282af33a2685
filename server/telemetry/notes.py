"""What a request did, gathered for the access log and the metrics. With both off, nothing is gathered."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

from ...resolvers.selections import Selected


class Notes:
    """Only names from the schema and error codes, so they are safe to log and few enough to be labels."""

    def __init__(self, on_error: Callable[[str], None] | None) -> None:
        self.field = ""
        self.codes: set[str] = set()
        self.on_error = on_error


current_notes: ContextVar[Notes | None] = ContextVar("notes", default=None)


def note_fields(roots: Sequence[Selected]) -> None:
    if (notes := current_notes.get()) and roots:
        notes.field = roots[0].name if len(roots) == 1 else "(several)"


def note_error(code: str) -> None:
    if notes := current_notes.get():
        notes.codes.add(code)
        if notes.on_error:
            notes.on_error(code)
