"""Serves the customers' invoices."""

from pathlib import Path

FOLDER = Path("invoices").resolve()


def locate(name: str) -> Path:
    path = (FOLDER / name).resolve()
    if not path.is_relative_to(FOLDER):
        raise PermissionError(name)
    return path
