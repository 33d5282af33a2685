"""What to take from an account of a record that may be late or repeated. Imports and reports share this."""

from collections.abc import Callable, Container
from typing import Any

import orjson

from ..columns import labels_text
from ..errors import Refusal
from ..models import Row

# No task may leave a scope, so these are filled in where they are null and never changed. Filling in is needed
# because some sources, such as Fotor, report a task's type late.
_FIXED = frozenset({"created_at", "user_id", "application_id", "type", "is_heartbeat"})
# All that an erased task still takes.
AMOUNTS = frozenset({"credits", "input_tokens", "output_tokens"})


def _is_cut_from(short: str | None, full: str | None) -> bool:
    # A cut through an emoji leaves half of it, which is stored as U+FFFD.
    return bool(short and full and short.endswith("…") and full.startswith(short[:-1].removesuffix("\ufffd")))


def merged_values(
    known: Row, given: Row, is_newer: Callable[[str], bool], withheld: Container[str] = ()
) -> dict[str, Any]:
    """The given values that replace an older one, and those that fill a null, unless they are `withheld`."""
    if known.get("erased_at") is not None:
        given = {name: value for name, value in given.items() if name in AMOUNTS and "attempt" in known}
    taken = {
        name: value
        for name, value in given.items()
        if (name not in _FIXED and is_newer(name)) or (known.get(name) is None and name not in withheld)
    }
    if "text" in given:
        if _is_cut_from(known.get("text"), given["text"]):
            taken["text"] = given["text"]
        elif given["text"] is None or _is_cut_from(given["text"], known.get("text")):
            taken.pop("text", None)
    return taken


def merged_labels(stored: str, given: Row) -> str:
    try:
        return labels_text({key: value for key, value in (orjson.loads(stored) | given).items() if value is not None})
    except Refusal as refusal:
        raise refusal.within("labels") from None
