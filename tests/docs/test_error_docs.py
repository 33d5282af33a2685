"""docs/errors.md has every code and every extension that the source can give."""

import ast
import re
from pathlib import Path

from tasktrail.db.errors import Code

ROOT = Path(__file__).parents[2]
INTRODUCTION, *PARTS = re.split(r"^## (.*)$", (ROOT / "docs/errors.md").read_text(), flags=re.MULTILINE)
SECTIONS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))
SOURCES = [path.read_text() for folder in ("db", "resolvers", "server") for path in (ROOT / folder).rglob("*.py")]


def test_each_code_has_its_cause_and_what_to_do():
    of_protocols = {code for source in SOURCES for code in re.findall(r'"code": "(\w+)"', source)}
    assert SECTIONS.keys() == {*Code, *of_protocols}
    for code, text in SECTIONS.items():
        assert "**Cause.**" in text and "**What to do.**" in text, code


def test_each_extension_is_listed_under_its_code():
    # These two are not keyword arguments of a `Refusal`.
    given = {(None, "field"), ("ALREADY_TERMINAL", "kept")}
    for node in (node for source in SOURCES for node in ast.walk(ast.parse(source))):
        match node:
            case ast.Call(ast.Name("Refusal"), [code, *_], keywords):
                name = getattr(code, "attr", None)
                given |= {(name if name in SECTIONS else None, one.arg) for one in keywords if one.arg}
    texts = {None: INTRODUCTION, **SECTIONS}
    listed = {(code, name) for code, text in texts.items() for name in re.findall(r"^\| `(\w+)`", text, re.MULTILINE)}
    assert listed == given
