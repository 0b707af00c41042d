"""Calls the tonnage program that was installed with this package. Safe to call from many threads.

    path = tonnage.fetch("mv3/int8@v1.0", store="https://models.example.com")

Each function runs the command of the same name, and each keyword is the option of the same name, except that
`config` is the global `--file`. The environment and tonnage.yaml apply as they do in a shell. A command that
fails raises a subclass of `Error`.
"""

from __future__ import annotations

from tonnage._errors import (
    DamagedError,
    Error,
    FailedError,
    NotFoundError,
    OverBudgetError,
    SignalError,
    UnreachableError,
    UnsupportedError,
    UsageError,
)
from tonnage._program import call as _call

# Importing typing and pathlib would take several times as long as importing this package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from pathlib import Path
    from typing import Any

__all__ = [
    "DamagedError",
    "Error",
    "FailedError",
    "NotFoundError",
    "OverBudgetError",
    "SignalError",
    "UnreachableError",
    "UnsupportedError",
    "UsageError",
    "diff",
    "fetch",
    "list",
    "pull",
    "push",
    "summary",
]


def fetch(
    name: str,
    *,
    only: str | Iterable[str] | None = None,
    runner: str | None = None,
    store: str | PathLike[str] | None = None,
    scope: str | None = None,
    run: str | int | None = None,
    config: str | PathLike[str] | None = None,
) -> Path:
    """Returns the directory of a verified, read-only copy of `NAME[@REF]` in the local cache."""
    from pathlib import Path

    options = {"only": only, "runner": runner}
    return Path(_call("fetch", [name], options, store, scope, run, config)["path"])


def pull(
    name: str,
    directory: str | PathLike[str],
    *,
    only: str | Iterable[str] | None = None,
    seed: str | PathLike[str] | Iterable[str | PathLike[str]] | None = None,
    delete: bool = False,
    runner: str | None = None,
    store: str | PathLike[str] | None = None,
    scope: str | None = None,
    run: str | int | None = None,
    config: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Restores `NAME[@REF]` into a directory, and returns the command's JSON."""
    options = {"only": only, "seed": seed, "delete": bool(delete), "runner": runner}
    return _call("pull", [name, directory], options, store, scope, run, config)


def push(
    name: str,
    path: str | PathLike[str],
    *,
    failed_budget: str | None = None,
    runner: str | None = None,
    store: str | PathLike[str] | None = None,
    scope: str | None = None,
    run: str | int | None = None,
    config: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Stores a file, or a directory's contents, and returns the command's JSON."""
    options = {"failed-budget": failed_budget, "runner": runner}
    return _call("push", [name, path], options, store, scope, run, config)


def list(
    glob: str | None = None,
    *,
    all: bool = False,
    file: str | None = None,
    store: str | PathLike[str] | None = None,
    scope: str | None = None,
    run: str | int | None = None,
    config: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Returns the store's `artifacts` and `runs`. `file` selects the versions that hold such a file."""
    options = {"all": bool(all), "file": file}
    return _call("list", [] if glob is None else [glob], options, store, scope, run, config)


def diff(
    old: str | PathLike[str],
    new: str | PathLike[str],
    *,
    all: bool = False,
    values: bool = False,
    runner: str | None = None,
    store: str | PathLike[str] | None = None,
    scope: str | None = None,
    run: str | int | None = None,
    config: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Returns what differs between two exports, each a path or a stored `NAME[@REF]`."""
    options = {"all": bool(all), "values": bool(values), "runner": runner}
    return _call("diff", [old, new], options, store, scope, run, config)


def summary(
    *,
    merge: str | PathLike[str] | Iterable[str | PathLike[str]] | None = None,
    check: bool = False,
    store: str | PathLike[str] | None = None,
    scope: str | None = None,
    run: str | int | None = None,
    config: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Returns every cell of a run. With `check`, a run that failed raises an error whose `reply` has them."""
    return _call("summary", [], {"merge": merge, "check": bool(check)}, store, scope, run, config)
