"""The one place where exceptions become GraphQL errors."""

import logging
import re
import secrets
from collections.abc import Container, Iterable, Sequence
from typing import Any

from graphql import GraphQLError
from strawberry.exceptions import StrawberryGraphQLError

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
    """graphql-core's errors about a request that it would not run."""

    def __init__(self, errors: Sequence[GraphQLError]) -> None:
        self.errors = errors


def nested_too_deeply() -> Refusal:
    return Refusal(Code.LIMIT_EXCEEDED, "The query's fragments or values are nested too deeply.")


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


def _field_error(error: GraphQLError, committed: Container[object]) -> dict[str, Any]:
    """Of the exceptions that resolvers raise, only refusals and the denials of permission classes are shown."""
    cause = error.original_error or error
    if isinstance(cause, StrawberryGraphQLError):
        details = dict(cause.extensions or {})
        cause = Refusal(details.pop("code", Code.FORBIDDEN), cause.message or "This is not permitted.", **details)
    refusal = cause if isinstance(cause, Refusal) else _internal(cause)
    if error.path and error.path[0] in committed:
        reason = f"The write is stored, but its result could not be read. {refusal.reason}"
        refusal = Refusal(refusal.code, reason, refusal.field, **refusal.details, committed=True)
    return {**(error.formatted if error.path else {}), **_entry(refusal)}


def reply_of(result: Any, committed: Container[object]) -> Reply:
    """From the result of graphql-core or Strawberry. Without data or a field at fault, the request did not run."""
    reply: Reply = {"data": result.data}
    if errors := result.errors:
        has_run = result.data is not None or errors[0].path
        if not has_run and not errors[0].original_error:
            return failure(BadRequest(errors))
        reply = (reply if has_run else {}) | {"errors": [_field_error(error, committed) for error in errors]}
        # The frames may hold the very rows that were too large, in a cycle that would last until a collection.
        for error in errors:
            error.__traceback__ = (error.original_error or error).__traceback__ = None
    return reply | {"extensions": result.extensions} if result.extensions else reply


def _in_json_words(message: str) -> str:
    """graphql-core quotes a variable's value as Python writes it, and calls a literal null None."""
    if message.startswith("Variable '$") and " has invalid value" in message:
        return _STRING_OR_WORD.sub(lambda found: _JSON_WORDS.get(found[0], found[0]), message)
    return message.replace(" not to be None.", " not to be null.")


def _request_error(error: GraphQLError) -> dict[str, Any]:
    extensions = {"code": Code.BAD_INPUT, **(error.extensions or {})}
    note_error(extensions["code"])
    return {**error.formatted, "message": _in_json_words(_tidy(error.message)), "extensions": extensions}


def failure(error: Exception) -> Reply:
    """The reply to a request that did not run. It has no `data`."""
    if isinstance(error, BadRequest):
        return {"errors": [_request_error(one) for one in error.errors]}
    if isinstance(error, RecursionError):
        error = nested_too_deeply()
    return {"errors": [_entry(error if isinstance(error, Refusal) else _internal(error))]}
