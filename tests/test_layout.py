import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["db", "schema", "resolvers", "server", "cli"]


def imported_by(layer):
    """The layers and the outside packages that a layer's files import."""
    names = set()
    for path in (ROOT / layer).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else ()
                module = node.module.split(".") if node.module else []
                names.update([*base, *module, alias.name][0] for alias in node.names)
    return names


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    imported = imported_by(layer)
    assert layer in imported
    assert not imported & {"tasktrail", *LAYERS[LAYERS.index(layer) + 1 :]}


def test_only_db_imports_the_orm_and_the_drivers():
    storage = {"tortoise", "pypika_tortoise", "asyncpg", "sqlite3"}
    assert [layer for layer in LAYERS if imported_by(layer) & storage] == ["db"]
