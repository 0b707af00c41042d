"""One exception for each exit code of the program."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SIGNAL_EXIT_BASE = 128


class Error(Exception):
    """`message` says what happened, and `hint` what to do, if anything. `reply` is the command's JSON."""

    def __init__(
        self, message: str, hint: str = "", exit_code: int = 1, reply: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.exit_code = exit_code
        self.reply = reply or {}

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class FailedError(Error):
    """Exit code 1: an export failed, or there was an error that has no code of its own."""


class UsageError(Error):
    """Exit code 2: an argument, the config or the input is bad, or there are several variants."""


class OverBudgetError(Error):
    """Exit code 3: an export was over its budget."""


class NotFoundError(Error):
    """Exit code 4: the artifact, version, run or store does not exist."""


class UnreachableError(Error):
    """Exit code 5: the store is unreachable, or it denies access."""


class DamagedError(Error):
    """Exit code 6: stored data is damaged."""


class UnsupportedError(Error):
    """Exit code 7: a later version of tonnage wrote the store or the version."""


class SignalError(Error):
    """Exit code 128+N: signal N ended the program. SIGINT raises KeyboardInterrupt instead."""


_BY_EXIT_CODE = {
    1: FailedError,
    2: UsageError,
    3: OverBudgetError,
    4: NotFoundError,
    5: UnreachableError,
    6: DamagedError,
    7: UnsupportedError,
}


def error_class(exit_code: int) -> type[Error]:
    return SignalError if exit_code > SIGNAL_EXIT_BASE else _BY_EXIT_CODE.get(exit_code, Error)


# Tracebacks then show the names that a caller would catch.
for _class in (Error, SignalError, *_BY_EXIT_CODE.values()):
    _class.__module__ = "tonnage"
