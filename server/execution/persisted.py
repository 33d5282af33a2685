"""Automatic persisted queries: a client sends a query's hash, and its text only when the server asks for it."""

import sys
from hashlib import sha256
from typing import Any, cast

from cachetools import LRUCache
from graphql import GraphQLError

from ...db.errors import Code, Refusal
from ...db.limits import Limits
from .errors import BadRequest

_FIELD = "extensions.persistedQuery"
# What an entry takes besides its text: the hash, and its slots in the cache's tables.
_ENTRY_BYTES = 400


class UnknownHash(BadRequest):
    """Clients know this answer by its message or its code."""

    def __init__(self) -> None:
        super().__init__([GraphQLError("PersistedQueryNotFound", extensions={"code": "PERSISTED_QUERY_NOT_FOUND"})])


def _size(text: str) -> int:
    return sys.getsizeof(text) + _ENTRY_BYTES


class PersistedQueries:
    """All callers share it. That is safe because a text is only ever kept under its own hash."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._texts = LRUCache[str, str](limits.max_persisted_bytes, _size)

    def text(self, extension: object, query: object) -> object:
        """The query that a request with this extension means."""
        given = cast(dict[str, Any], extension) if type(extension) is dict else {}
        digest = given.get("sha256Hash")
        if given.get("version") != 1 or type(digest) is not str:
            raise Refusal(Code.BAD_INPUT, "Expected `version: 1` and a `sha256Hash`.", _FIELD)
        digest = digest.lower()
        if query is None:
            if (query := self._texts.get(digest)) is None:
                raise UnknownHash
        elif type(query) is str:
            encoded = query.encode(errors="surrogatepass")
            if sha256(encoded).hexdigest() != digest:
                raise Refusal(Code.BAD_INPUT, "This is not the SHA-256 of the query.", f"{_FIELD}.sha256Hash")
            if len(encoded) <= self._limits.max_query_bytes and _size(query) <= self._texts.maxsize:
                self._texts[digest] = query
        return query
