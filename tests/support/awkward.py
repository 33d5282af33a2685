"""Values that tend to break servers, and the judge of what a server says to them."""

import json
import re

STRINGS = [
    *("", " ", "\0", "a\0b", "\ud83d", "\udc00x", "😀", "\ufeff", "\uffff", "\U0010ffff", "\u2028", "\r\n", "\x7f\x1b"),
    *("'", '"', '"""', "\\", "\\u0000", "%", "_%_", "%s %(x)s", "{}", "{0.real}", "$1", "?", "*", "[a", "a OR b", "--"),
    *("İß", "ǆ", "\ufdfa" * 40, "e\u0301", "٣", "²", "null", "-1", "1e999", "__typename", "../..", "shared//", "a/\0"),
    *(
        "x" * 255,
        "x" * 256,
        "😀" * 255,
        "ab " * 3000,
        "9" * 5000,
        "http://[",
        "//",
        "personal/",
        "shared/" + "㍿" * 200,
    ),
]
INTEGERS = [0, -1, 1, 1000, 1001, 10**6, 10**6 + 1, 2**31 - 1, -(2**31), 2**31, 2**53 + 1, 2**63, -(2**63) - 1, 10**400]
FLOATS = [-0.0, 5e-324, 1e-7, 1.0000001, 999_999_999.9999999, 1e9, 315_360_000.0, 1e19, 1.7e308, -1.7e308, float("inf")]
TIMES = [
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.999999-23:59", "9999-12-31T23:59:59.999999Z", "2026-03-01"),
    *("1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00Z", "2026-02-30T00:00:00Z", "2026-03-01T24:00:00Z"),
    *("2016-12-31T23:59:60Z", "2026-W10-1T00:00Z", "2026-03-01T09:00:00+00:00:00.000001", "2026-03-01\ud83d09:00Z"),
    *(0, -1, 1e-9, 99_999_999_999.9, -99_999_999_999, 1_772_442_000_000),
]


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


ANYTHING = [*STRINGS, *INTEGERS, *FLOATS, None, True, False, [], {}, [None], [[True]], {"a": None}, {"\ud83d": 1.5}]
ANYTHING += [nested(64), nested(65), nested(300)]

_INTERNAL_DETAIL = re.compile(
    r"""Traceback | \bINTERNAL\b | Internal\ Server | \w+\.py\b | site-packages | /(tmp|usr|home|work)/
    | \b(SELECT|INSERT\ INTO|DELETE\ FROM|WHERE)\b | (?i:sqlite|postgres|asyncpg|tortoise|strawberry|orjson|python)
    | \b[A-Z]\w+(Error|Exception|Node)\b | \b(None|NoneType|True|False|Undefined|UNSET)\b | \b0x[0-9a-f]{6}
    | <(class|function|built-in|\w+\ instance|[\w.]+\ object|\w+\.\w+:) | \b(dict|tuple|str|codec|datetime|Decimal)\b
    | :\ b['"] | encountered\ error | integer\ string\ conversion""",
    re.VERBOSE,
)


def as_json(value):
    """JSON has no infinity, but it has numbers that are read as one."""
    return json.dumps(value).replace("Infinity", "1e999")


def _said(value):
    """The server's own words in a reply, as against the data that it holds."""
    if isinstance(value, list):
        for item in value:
            yield from _said(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in ("message", "code", "field") and isinstance(item, str):
                yield item
            elif name not in ("input", "output", "metadata"):
                yield from _said(item)


class Judge:
    """Collects faults rather than stopping at the first, so that a long run shows them all."""

    def __init__(self):
        self.faults = {}
        self.replies = 0

    def fault(self, what, sent):
        """One example is kept of those that begin alike."""
        self.faults.setdefault(what[:70], f"{what[:400]}\n    from {sent!a:.1500}")

    def hear(self, sent, reply, status=200):
        """A reply is decoded JSON, or plain text. It may quote what was sent."""
        self.replies += 1
        if status >= 500:
            self.fault(f"Status {status}", sent)
        for words in [reply] if isinstance(reply, str) else _said(reply):
            for found in _INTERNAL_DETAIL.finditer(words):
                if found[0] not in str(sent):
                    self.fault(f"{found[0]} in {words!a}", sent)
        for error in reply.get("errors", ()) if isinstance(reply, dict) else ():
            if error.get("extensions", {}).get("code") in (None, "UNAVAILABLE"):
                self.fault(ascii(error), sent)

    def hear_http(self, sent, status, media_type, body):
        if media_type.startswith("text/event-stream"):
            replies = [json.loads(line[6:]) for line in body.split(b"\n") if line.startswith(b"data: ")]
        elif "json" in media_type:
            replies = [json.loads(line) for line in body.splitlines()]
        else:
            replies = ["" if media_type.startswith("text/html") else body.decode()]
        for reply in replies or [""]:
            self.hear(sent, reply, status)
        return replies[0] if replies else ""
