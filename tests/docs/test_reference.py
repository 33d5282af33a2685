"""The pages that list commands, settings and metrics list exactly those that exist."""

import re
from pathlib import Path

from harness import Server
from tasktrail.cli.main import app
from tasktrail.db.limits import KIB, MIB
from tasktrail.server.settings import PREFIX, Settings
from typer.main import get_command

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = (DOCS / "reference.md").read_text()


def written(default):
    if default in (None, []):
        return "none"
    if isinstance(default, bool):
        return str(default).lower()
    if isinstance(default, str):
        return f"`{default}`"
    sizes = (f"{default // unit} {name}" for unit, name in ((MIB, "MiB"), (KIB, "KiB")) if default % unit == 0)
    return next(sizes, f"{default:,}")


def options_by_command(command, name):
    options = {option for parameter in command.params for option in parameter.opts if option.startswith("--")}
    beneath = getattr(command, "commands", {})
    if options or not beneath:
        yield name, options
    for word, inner in beneath.items():
        yield from options_by_command(inner, f"{name} {word}")


def test_the_reference_gives_every_setting_with_its_default():
    listed = dict(re.findall(r"^\| `(TASKTRAIL_\w+)` \| (.*?) \|", REFERENCE, re.MULTILINE))
    assert listed == {PREFIX + name.upper(): written(field.default) for name, field in Settings.model_fields.items()}


def test_the_reference_gives_every_command_with_its_options():
    rows = re.findall(r"^\| `(tasktrail(?: [a-z][a-z-]*)*)(.*?)` \|", REFERENCE, re.MULTILINE)
    listed = {name: set(re.findall(r"--[a-z-]+", usage)) for name, usage in rows}
    assert listed == dict(options_by_command(get_command(app), "tasktrail"))


def test_the_guide_to_deploying_gives_every_metric(new_database):
    with Server(new_database(), metrics=True) as server:
        served = re.findall(r"^# TYPE (\w+)", server.http.get(f"{server.url}/metrics").text, re.MULTILINE)
    listed = re.findall(r"^\| `(tasktrail_\w+)` \|", (DOCS / "deploying.md").read_text(), re.MULTILINE)
    # prometheus-client adds the time at which each series began.
    assert set(listed) == {name for name in served if not name.endswith("_created")}
