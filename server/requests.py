"""Reading a GraphQL request from JSON and headers, for every transport."""

import json
from collections.abc import Iterable
from typing import Any, NoReturn, cast

from ..db.errors import Code, Refusal
from .auth import Credentials
from .operations import Request

CREDENTIAL_HEADERS = ("authorization", "tasktrail-organization", "tasktrail-user")


def _not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


# orjson would read a big integer as a float, and refuse half an emoji.
_DECODE = json.JSONDecoder(parse_constant=_not_a_number).decode


def decode_json(text: bytes | str, what: str) -> Any:
    try:
        return _DECODE(text if isinstance(text, str) else text.decode())
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error).partition(";")[0]
        raise Refusal(Code.BAD_INPUT, f"{what} is not valid JSON in UTF-8: {cause}.") from None


def credentials_of(headers: Iterable[tuple[str, object]]) -> Credentials:
    """From headers whose names are in any case. One that is sent twice is refused rather than guessed at."""
    found: dict[str, str] = {}
    for name, value in headers:
        name = name.lower()
        if name in CREDENTIAL_HEADERS and (not isinstance(value, str) or found.setdefault(name, value) != value):
            raise Refusal(Code.BAD_INPUT, "Send this header once, as a string.", name.title())
    return Credentials(*map(found.get, CREDENTIAL_HEADERS))


def request_of(parameters: object, credentials: Credentials, base_url: str) -> Request:
    if type(parameters) is not dict:
        raise Refusal(Code.BAD_INPUT, "A request is one JSON object, with a `query`. Lists of them are not accepted.")
    given = cast(dict[str, Any], parameters)
    query, variables, name = given.get("query"), given.get("variables"), given.get("operationName")
    if type(query) is not str:
        raise Refusal(Code.BAD_INPUT, "Expected the operation's text.", "query")
    if name is not None and type(name) is not str:
        raise Refusal(Code.BAD_INPUT, "Expected a string or null.", "operationName")
    for field in ("variables", "extensions"):
        if (value := given.get(field)) is not None and type(value) is not dict:
            raise Refusal(Code.BAD_INPUT, "Expected an object or null.", field)
    return Request(query, variables or {}, name or None, credentials, base_url)
