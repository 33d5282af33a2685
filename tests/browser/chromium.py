"""Chromium through Playwright's JavaScript API, which driver.js runs for us."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import eventually
from npm import node_in

HERE = Path(__file__).parent
PACKAGES = HERE / "node_modules"


class Remote:
    """An object in the driver. A call waits for its result, and keyword arguments are its options object."""

    def __init__(self, process, handle=0, path=()):
        self._process, self._handle, self._path = process, handle, path

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return Remote(self._process, self._handle, (*self._path, name))

    def __call__(self, *arguments, **options):
        call = {"handle": self._handle, "path": self._path, "args": [*arguments, options] if options else arguments}
        print(
            json.dumps(call, default=lambda remote: {"$handle": remote._handle}), file=self._process.stdin, flush=True
        )
        answer = json.loads(self._process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return Remote(self._process, answer["handle"]) if "handle" in answer else answer["value"]


@contextmanager
def running_driver():
    program = shutil.which("chromium")
    assert program, "Chromium is not on the PATH (on Debian: apt-get install chromium)."
    command = [node_in(HERE), HERE / "driver.js", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield Remote(process)


def becomes(probe, expected):
    """Wait until the page shows what is expected, and say what it shows if it never does."""
    try:
        eventually(lambda: probe() == expected)
    except AssertionError:
        raise AssertionError(f"Expected {expected!r}, but found {probe()!r}") from None
