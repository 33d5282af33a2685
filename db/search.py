"""The text in which `search` looks."""

# Casefolded text has no capital A, so no term can match across the two parts of a search body.
_SEPARATOR = "A"


def search_body(record_id: str, text: str | None) -> str:
    return f"{record_id.casefold()}{_SEPARATOR}{(text or '').casefold()}"
