"""The records in a file of JSON or JSON Lines, bare or wrapped, read with only a window of it in memory.

The standard decoder does the parsing. ijson and orjson refuse or alter big integers and halves of surrogate pairs.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, cast

from ...db.errors import Code, Refusal

WINDOW = 1 << 18
# The keys under which the sources' list calls put their records.
LIST_KEYS = frozenset({"items", "tasks", "batches", "data"})

# A token that the window's end cuts short, such as `-Infinity` or an escaped pair, starts within this many characters.
_MARGIN = 16
_DEEPEST_WRAPPING = 3
_TOO_LONG: Any = object()
_SPACES = " \t\r\n"
_SPACE = re.compile(f"[{_SPACES}]*")
_DECODE = json.JSONDecoder().raw_decode


class Document:
    def __init__(self, file: TextIO, is_record: Callable[[Iterable[str]], object], longest: int) -> None:
        """`is_record` tells a record from a wrapper by its keys. `longest` bounds one record, in characters."""
        self._file = file
        self._is_record = is_record
        self._longest = longest
        self._text = ""
        self._at = 0
        self._ended = False
        self._lines_before = 0

    def records(self) -> Iterator[object]:
        """Values may follow one another, as lines or as pages that were appended to one file."""
        if not self._peek():
            raise Refusal(Code.BAD_INPUT, "The file is empty.")
        while self._peek():
            yield from self._unwrapped(0)

    def _read_more(self) -> None:
        self._lines_before += self._text.count("\n", 0, self._at)
        rest = self._text[self._at :]
        more = self._file.read(max(WINDOW, len(rest)))
        self._text, self._at, self._ended = rest + more, 0, not more

    def _peek(self) -> str:
        """The next character that is not a space, or none at the end."""
        if (mark := self._text[self._at : self._at + 1]) not in _SPACES:
            return mark
        while True:
            self._at = cast(re.Match[str], _SPACE.match(self._text, self._at)).end()
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._read_more()

    def _malformed(self, problem: str, at: int) -> Refusal:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        if at == len(self._text):
            return Refusal(Code.BAD_INPUT, f"The file ends in the middle of a value, on line {line}. Was it cut short?")
        found = self._text[at : at + 30].partition("\n")[0]
        return Refusal(Code.BAD_INPUT, f"Line {line} is not valid JSON at {found!r}: {problem}.")

    def _expect(self, *marks: str) -> str:
        mark = self._peek()
        if mark not in marks:
            raise self._malformed(f"expecting {' or '.join(map(repr, marks))}", self._at)
        self._at += 1
        return mark

    def _value_within(self, longest: int) -> Any:
        while True:
            safe_end = len(self._text) if self._ended else len(self._text) - _MARGIN
            try:
                value, end = _DECODE(self._text, self._at)
                if end <= safe_end:
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                at = len(self._text) if error.msg.startswith("Unterminated") else error.pos
                if at <= safe_end:
                    raise self._malformed(error.msg.removesuffix(" at").lower(), at) from None
            except (ValueError, RecursionError):
                raise self._malformed("a number is too long or a value too deeply nested", self._at) from None
            if len(self._text) - self._at > longest:
                return _TOO_LONG
            self._read_more()

    def _value(self) -> Any:
        self._peek()
        value = self._value_within(self._longest)
        if value is _TOO_LONG:
            raise Refusal(Code.LIMIT_EXCEEDED, f"This record is longer than {self._longest:,} characters.")
        return value

    def _members(self, closing: str) -> Iterator[None]:
        """Stop before each member of the list or object that opens here."""
        self._at += 1
        if self._peek() == closing:
            self._at += 1
            return
        yield
        while self._expect(",", closing) == ",":
            if self._peek() == closing:
                raise self._malformed("a comma comes before it, after the last item", self._at)
            yield

    def _unwrapped(self, depth: int) -> Iterator[object]:
        mark = self._peek()
        if mark not in ("[", "{") or depth == _DEEPEST_WRAPPING:
            yield self._value()
        elif mark == "[":
            for _ in self._members("]"):
                yield from self._unwrapped(depth + 1)
        else:
            value = self._value_within(WINDOW)
            if value is _TOO_LONG:
                yield from self._large_object(depth)
            elif LIST_KEYS.isdisjoint(value) or self._is_record(value):
                yield value
            else:
                keys = [key for key in value if key in LIST_KEYS and type(value[key]) is list]
                yield from (record for key in keys for record in value[key]) if keys else [value]

    def _large_object(self, depth: int) -> Iterator[object]:
        members: dict[str, object] = {}
        is_wrapper = False
        for _ in self._members("}"):
            if self._peek() != '"':
                raise self._malformed("expecting a key in double quotes", self._at)
            key = self._value()
            self._expect(":")
            if key in LIST_KEYS and self._peek() == "[" and not self._is_record(members):
                is_wrapper = True
                yield from self._unwrapped(depth)
            else:
                members[key] = self._value()
        if not is_wrapper:
            yield members
