"""Runs test files with unittest, or with Django if a manage.py comes first, and reports to tracer-guard.

It listens on unittest's own classes, so a project's TEST_RUNNER stays in charge.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
import runpy
import sys
import tempfile
import traceback
import unittest
from pathlib import Path
from typing import Any

SET_UP = {"setUp", "asyncSetUp", "_pre_setup", "did_not_load"}
STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}
report = open(os.environ["TRACER_GUARD_JUNIT"], "a", buffering=1)
manage = sys.argv.pop(1) if Path(sys.argv[1]).name == "manage.py" else None
files = {".".join(Path(file).with_suffix("").parts): Path(os.path.abspath(file)) for file in sys.argv[1:]}
found: set[str] = set()
FORKS = "TRACER_GUARD_FORKS"
wants_forks = FORKS in os.environ and hasattr(os, "fork")


def name_of(test: Any) -> str:
    return "::".join(test.id().rsplit(".", 1))


def record(status: str, test: Any, error: Any) -> None:
    names, detail = [name_of(getattr(test, "test_case", test) if "_SubTest" in str(type(test)) else test)], ""
    if isinstance(error, tuple) and status == "failed":
        frames = traceback.extract_tb(error[2])
        status = "unloadable" if any(frame.name in SET_UP for frame in frames) else status
        ours = [frame for frame in frames if Path(frame.filename).parent.name != "unittest"]
        detail = f"{error[0].__name__}: {error[1]}\n" + "".join(traceback.format_list(ours[-5:]))
    if not isinstance(test, unittest.TestCase):
        # It stands for a hook, as in "setUpClass (module.Class)".
        hook, _, owner = test.id().rstrip(")").partition(" (")
        below = [name for name in found if hook.startswith("setUp") and name.startswith((f"{owner}::", f"{owner}."))]
        names, status = below or [test.id()], status.replace("failed", "unloadable")
    for name in names:
        report.write(json.dumps({"case": name, "status": status, "detail": detail}) + "\n")


def listen(method: str) -> None:
    original = getattr(unittest.TestResult, method)

    def heard(self: Any, test: Any, *rest: Any, **named: Any) -> Any:
        if method != "addSubTest" or rest[-1]:
            record(STATUSES[method], test, rest[-1] if rest else None)
        return original(self, test, *rest, **named)

    setattr(unittest.TestResult, method, heard)


def module_of(file: Path) -> Any:
    roots = [Path(os.path.abspath(entry)) for entry in sys.path if entry not in lent]
    root = next((up for up in file.parents if up in roots and not (up / "__init__.py").exists()), Path.cwd())
    name = ".".join(file.relative_to(root).with_suffix("").parts)
    if manage or name in sys.modules or (file.parent / "__init__.py").exists():
        return importlib.import_module(name)
    # By its name, a loose file in test/ would be sought in Python's own `test` package.
    spec: Any = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def run_files(labels: list[str]) -> bool:
    suite = unittest.defaultTestLoader.loadTestsFromNames(labels)
    return unittest.TextTestRunner().run(in_order_for_django(suite) if manage else suite).wasSuccessful()


def each_case(suite: Any) -> list[Any]:
    return [case for inner in suite for case in each_case(inner)] if isinstance(suite, unittest.TestSuite) else [suite]


def in_order_for_django(suite: unittest.TestSuite) -> unittest.TestSuite:
    """Cases that roll their changes back come first. The others need a database that each fork has to itself."""
    test, db = importlib.import_module("django.test"), importlib.import_module("django.db")

    def may_commit(case: Any) -> bool:
        return not isinstance(case, test.TestCase) and bool(getattr(case, "databases", True))

    is_private = all(getattr(each, "is_in_memory_db", bool)() for each in db.connections.all())
    if not is_private and any(map(may_commit, each_case(suite))):
        os._exit(2)
    return unittest.TestSuite(sorted(each_case(suite), key=may_commit))


def run_in_forks() -> bool:
    group = importlib.import_module("tracer_guard_forks").fork_for_each_group()
    if isinstance(group, int):
        return group == 0
    code = 2
    try:
        code = int(not run_files([label for label, file in files.items() if file in group]))
    finally:
        sys.stdout.flush()
        os._exit(code)


class Forks(unittest.TestCase):
    """Django runs this in place of the files, once it has set up the databases."""

    databases = "__all__"

    def run(self, result: Any = None) -> Any:
        importlib.import_module("django.db").connections.close_all()
        result.testsRun += 1
        if not run_in_forks():
            result.failures.append((self, ""))


def load(self: unittest.TestLoader, label: str, module: Any = None) -> Any:
    if label == FORKS:
        return self.suiteClass([Forks()])
    if label not in files:
        return load_by_name(self, label, module)
    try:
        return self.loadTestsFromModule(module_of(files[label]))
    except Exception as error:

        def did_not_load(error: Exception = error) -> None:
            raise error

        did_not_load.__name__ = label
        return self.suiteClass([unittest.FunctionTestCase(did_not_load)])


def reuse_migrated_databases(folder: Path) -> None:
    """Has Django copy an SQLite database that an earlier run has migrated, if models and migrations are the same."""
    management, sqlite3 = importlib.import_module("django.core.management"), importlib.import_module("sqlite3")
    call = management.call_command

    def call_or_copy(name: Any, *rest: Any, **named: Any) -> Any:
        db = importlib.import_module("django.db").connections[named.get("database", "default")]
        if name != "migrate" or rest or db.vendor != "sqlite" or db.introspection.table_names():
            return call(name, *rest, **named)
        key = hashlib.sha256(db.alias.encode())
        for app in importlib.import_module("django.apps").apps.get_app_configs():
            migrations = sorted(Path(app.path).glob("migrations/*.py"))
            for file in migrations or sorted(Path(app.path).glob("models*/*.py")) + list(
                Path(app.path).glob("models.py")
            ):
                key.update(app.label.encode() + file.read_bytes())
        copy = folder / f"{key.hexdigest()}.sqlite3"
        if copy.exists():
            return sqlite3.connect(copy).backup(db.connection)
        call(name, **named)
        folder.mkdir(parents=True, exist_ok=True)
        draft = tempfile.mkstemp(dir=folder)[1]
        with contextlib.closing(sqlite3.connect(draft)) as target:
            db.connection.backup(target)
        return os.replace(draft, copy)

    management.call_command = call_or_copy  # type: ignore[attr-defined]


def add(self: unittest.TestSuite, test: Any) -> None:
    if isinstance(test, unittest.TestCase):
        found.add(name_of(test))
    add_test(self, test)


load_by_name, add_test = unittest.TestLoader.loadTestsFromName, unittest.TestSuite.addTest
unittest.TestLoader.loadTestsFromName = load  # type: ignore[method-assign, assignment]
unittest.TestSuite.addTest = add  # type: ignore[method-assign, assignment]
for method in STATUSES:
    listen(method)
sys.path[0] = os.path.abspath(Path(manage or ".").parent)
# As under `unittest discover -s`, a test may import what lies beside it.
lent = [] if manage else [str(file.parent) for file in files.values() if str(file.parent) not in sys.path]
sys.path += lent

# A process that a test spawns loads this file again, under another name.
if __name__ == "__main__" and manage:
    if "TRACER_GUARD_DATABASES" in os.environ:
        reuse_migrated_databases(Path(os.environ["TRACER_GUARD_DATABASES"]))
    sys.argv = [manage, "test", "--noinput", *([FORKS] if wants_forks else files)]
    runpy.run_path(manage, run_name="__main__")
elif __name__ == "__main__":
    sys.exit(not (run_in_forks() if wants_forks else run_files(list(files))))
