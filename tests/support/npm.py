"""Installs the locked npm packages of a folder, Node.js itself among them."""

import subprocess
from pathlib import Path


def node_in(folder):
    """The path of the `node` that the folder's package.json pins. Runs `npm ci` if the install is missing or stale."""
    folder = Path(folder).resolve()
    modules = folder / "node_modules"
    wanted = (folder / "package.json").read_bytes() + (folder / "package-lock.json").read_bytes()
    # Written last, so that an interrupted install counts as stale.
    stamp = modules / ".installed-from"
    if not stamp.exists() or stamp.read_bytes() != wanted:
        # The `node` package fetches the binary for this platform in its install script.
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts=false"], cwd=folder, check=True)
        stamp.write_bytes(wanted)
    return modules / "node" / "bin" / "node"
