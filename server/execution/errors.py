"""The one place where exceptions become GraphQL errors."""

import logging
import re
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from graphql import GraphQLError

from ...db.columns import free_text
from ...db.engines.base import cause_of
from ...db.errors import Code, Refusal
from ..telemetry.notes import note_error

logger = logging.getLogger("tasktrail")

Reply = dict[str, Any]
# Messages about bad input quote it.
LONGEST_MESSAGE = 1000
_JSON_WORDS = {"None": "null", "True": "true", "False": "false", "inf": "Infinity"}
_STRING_OR_WORD = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+""")


class BadRequest(Exception):
    """graphql-core's findings about a request that it would not run."""

    def __init__(self, errors: Sequence[GraphQLError]) -> None:
        self.errors = errors


def field_path(parts: Iterable[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).removeprefix(".")


def _internal(error: BaseException) -> Refusal:
    error_id = secrets.token_hex(8)
    logger.error("Internal error %s", error_id, exc_info=error)
    return Refusal(Code.INTERNAL, f"Something went wrong in the server. Its log has the id {error_id}.", id=error_id)


def _entry(refusal: Refusal) -> dict[str, Any]:
    note_error(refusal.code)
    if refusal.code is Code.UNAVAILABLE and refusal.__cause__:
        logger.warning("The database is unavailable: %s", cause_of(refusal))
    field = {"field": refusal.field} if refusal.field else {}
    return {"message": _tidy(str(refusal)), "extensions": {"code": refusal.code, **field, **refusal.details}}


def _tidy(message: str) -> str:
    half = LONGEST_MESSAGE // 2
    return free_text(message if len(message) <= LONGEST_MESSAGE else f"{message[:half]}…{message[-half:]}")


def field_error(error: GraphQLError) -> dict[str, Any]:
    """An error that the executor met."""
    cause = error.original_error
    return {**error.formatted, **_entry(cause if isinstance(cause, Refusal) else _internal(cause or error))}


def _in_json_words(message: str) -> str:
    """graphql-core quotes a variable's value as Python writes it, and calls a literal null None."""
    if message.startswith("Variable '$") and " has invalid value" in message:
        return _STRING_OR_WORD.sub(lambda found: _JSON_WORDS.get(found[0], found[0]), message)
    return message.replace(" not to be None.", " not to be null.")


def _finding(error: GraphQLError) -> dict[str, Any]:
    extensions = {"code": Code.BAD_INPUT, **(error.extensions or {})}
    note_error(extensions["code"])
    return {**error.formatted, "message": _in_json_words(_tidy(error.message)), "extensions": extensions}


def failure(error: Exception) -> Reply:
    """The reply to a request that did not run. It has no `data`."""
    if isinstance(error, BadRequest):
        return {"errors": [_finding(finding) for finding in error.errors]}
    return {"errors": [_entry(error if isinstance(error, Refusal) else _internal(error))]}
