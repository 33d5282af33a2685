"""The manual's examples run, and its links lead somewhere."""

import json
import re
from pathlib import Path

import pytest
from graphql import OperationType, get_operation_ast, parse, validate
from tasktrail.resolvers.root import TaskSchema

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block with more than the language after its fence needs other settings, or is only a part.
EXAMPLE = re.compile(r"```graphql\n(.*?)```(?:\s*Variables:\s*```json\n(.*?)```)?", re.DOTALL)


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=name)
def test_a_pages_examples_run_in_order(page, api):
    for query, variables in EXAMPLE.findall(page.read_text()):
        document = parse(query)
        if get_operation_ast(document).operation is OperationType.SUBSCRIPTION:
            assert validate(TaskSchema()._schema, document) == [], query
        else:
            reply = api.reply(query, **json.loads(variables or "{}"))
            assert "errors" not in reply, f"{query}\n{reply}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
