"""Finds the program and runs it. Slow imports wait for the first call, so that `import tonnage` is quick."""

from __future__ import annotations

import os
import sys

from tonnage._errors import SIGNAL_EXIT_BASE, FailedError, UsageError, error_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

_SITE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def _recorded_programs() -> Iterator[tuple[str, str]]:
    """Yields the program's path and size from the installer's list of this package's files."""
    import csv

    for entry in os.listdir(_SITE) if os.path.isdir(_SITE) else ():
        record = os.path.join(_SITE, entry, "RECORD")
        if entry.startswith("tonnage-") and entry.endswith(".dist-info") and os.path.isfile(record):
            with open(record, encoding="utf-8", newline="") as rows:
                for path, _, size in filter(None, csv.reader(rows)):
                    if os.path.basename(path) in ("tonnage", "tonnage.exe"):
                        yield path, size


def find_program() -> str:
    """Returns the program that came in the same wheel. PATH is never searched, since it may hold another."""
    for path, size in _recorded_programs():
        # `pip install --target` moves the program beside the package after it has recorded the path, which
        # then leads out of the target. The size tells this program from one that happens to be there.
        moved = os.path.join(*path.split("/")[-2:])
        for relative in (moved, path):
            program = os.path.normpath(os.path.join(_SITE, relative))
            if os.path.isfile(program) and str(os.path.getsize(program)) == size:
                return program
    raise FailedError(
        f"the program that was installed with the tonnage package in {_SITE} is missing or was replaced",
        "install the wheel again with --force-reinstall; with --target, install all packages in one command",
    )


def _option_words(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if value is True:
            yield f"--{name}"
        elif value is not None and value is not False:
            values = [value] if isinstance(value, (str, bytes, int, os.PathLike)) else [*value]
            # The command would take no pattern for every file.
            if name == "only" and not values:
                raise UsageError("`only` is empty", "give a pattern, or None for every file", 2)
            for one in values:
                text = str(one) if isinstance(one, int) else os.fsdecode(one)
                # The = keeps a leading dash from starting an option, but with nothing after it the parser
                # would take the next word.
                yield from [f"--{name}={text}"] if text else [f"--{name}", ""]


def _terminal() -> int | None:
    """Returns the descriptor of sys.stderr, if that is a terminal."""
    try:
        return sys.stderr.fileno() if sys.stderr.isatty() else None
    except (AttributeError, OSError, ValueError):  # it is None, closed, or not a real file
        return None


def _run(words: list[str]) -> tuple[int, bytes, str]:
    """Returns the exit code, the output, and the messages that no terminal has shown."""
    from subprocess import DEVNULL, PIPE, Popen

    terminal = _terminal()
    with Popen(words, stdin=DEVNULL, stdout=PIPE, stderr=PIPE if terminal is None else terminal) as process:
        try:
            output, messages = process.communicate()
        except BaseException:
            # A notebook or a timeout interrupts only Python. The program is asked to stop, and not killed,
            # so that it tidies up and keeps what it has transferred. A second Ctrl-C does kill it.
            try:
                process.terminate()
                for pipe in filter(None, (process.stdout, process.stderr)):
                    pipe.close()
                process.wait()
            finally:
                process.kill()
            raise
    code = process.returncode
    return SIGNAL_EXIT_BASE - code if code < 0 else code, output, (messages or b"").decode(errors="replace")


def _log(messages: str) -> None:
    import logging

    for line in messages.splitlines():
        level = logging.WARNING if line.startswith(("warning: ", "note: ")) else logging.INFO
        logging.getLogger("tonnage").log(level, "%s", line)


def call(
    command: str,
    arguments: Iterable[str | os.PathLike[str]],
    options: Mapping[str, object],
    store: str | os.PathLike[str] | None,
    scope: str | None,
    run: str | int | None,
    config: str | os.PathLike[str] | None,
) -> dict[str, Any]:
    """Runs a command, and returns its JSON."""
    import json
    import signal

    # The global options go first, because `list` has a --file of its own.
    shared = {"json": True, "store": store, "scope": scope, "run": run, "file": config}
    words = [find_program(), *_option_words(shared), command, *_option_words(options)]
    if positional := [os.fsdecode(argument) for argument in arguments]:
        words += ["--", *positional]
    exit_code, output, messages = _run(words)
    if messages:
        _log(messages)
    if exit_code == SIGNAL_EXIT_BASE + signal.SIGINT:
        raise KeyboardInterrupt
    try:
        reply: dict[str, Any] = json.loads(output)
    except ValueError:
        message = f"`tonnage {command}` exited with {exit_code} and printed no result\n{messages}".rstrip()
        raise error_class(exit_code or 1)(message, "", exit_code or 1) from None
    if exit_code != 0:
        error = reply.get("error", {"message": f"`tonnage {command}` exited with {exit_code}"})
        raise error_class(exit_code)(error["message"], error.get("hint", ""), exit_code, reply)
    return reply
