"""Runs each group of test files in a process of its own, forked once the runner is up and before any of them is loaded.

pytest loads this as a plugin, and cases.py imports it.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

# A runner that a test starts must not fork too.
FOLDER = os.environ.pop("TRACER_GUARD_FORKS", "")
os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "").replace(f"-p {__name__}", "", 1).lstrip()


def fork_for_each_group() -> list[Path] | int:
    """Returns its group's files in each child, one after the other. Then returns the worst exit code in the parent."""
    codes = [0]
    # Otherwise each child's collector would touch, and so copy, every object of the parent.
    gc.freeze()
    for group in json.loads(Path(FOLDER, "groups.json").read_bytes()):
        sys.stdout.flush()
        sys.stderr.flush()
        child = os.fork()
        if child == 0:
            os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp()
            return [Path(file) for file in group]
        status = os.waitpid(child, 0)[1]
        codes.append(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 2)
    # Any code but that of a pass or of a failed case means that a group was not run to its end.
    if max(codes) <= 1:
        Path(FOLDER, "done").touch()
    return max(codes)


def pytest_collection(session: Any) -> None:
    config = session.config
    writers = [plugin for plugin in config.pluginmanager.get_plugins() if type(plugin).__name__ == "LogXML"]
    if not FOLDER or not writers or not hasattr(os, "fork") or getattr(config.option, "dist", "no") != "no":
        return
    files = fork_for_each_group()
    if isinstance(files, int):
        os._exit(files)
    config.args = [str(file) for file in files]
    writers[0].logfile = os.path.join(writers[0].logfile, f"{os.getpid()}.xml")
