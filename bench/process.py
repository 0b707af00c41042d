"""Runs programs with nothing of the caller's settings, and leaves none of them behind."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

TIMEOUT_SECONDS = 1200

Word = str | Path


class BenchError(Exception):
    """A measurement could not be made, or gave a wrong result."""


@dataclass(frozen=True)
class Command:
    words: Sequence[Word]
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path | None = None

    def under(self, *wrapper: Word, **env: str) -> "Command":
        return replace(self, words=[*wrapper, *self.words], env={**self.env, **env})

    def __str__(self) -> str:
        return shlex.join(map(str, self.words))


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    stolen_seconds: float
    peak_rss_bytes: int


@contextmanager
def started(command: Command, log: IO[bytes] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Each process gets an empty home directory, so no cache outlives it."""
    with (
        tempfile.TemporaryDirectory(prefix="tonnage-bench-home-") as home,
        subprocess.Popen(
            command.words,
            cwd=command.cwd or home,
            env={
                "PATH": os.environ["PATH"],
                "HOME": home,
                "LC_ALL": "C.UTF-8",
                "AWS_EC2_METADATA_DISABLED": "true",
                **command.env,
            },
            stdin=subprocess.DEVNULL,
            stdout=log or subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _finish(command: Command, process: subprocess.Popen[bytes]) -> str:
    try:
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise BenchError(f"`{command}` took over {TIMEOUT_SECONDS} s") from None
    if process.returncode != 0:
        tail = (output + errors)[-2000:].decode(errors="replace")
        raise BenchError(f"`{command}` exited with {process.returncode}:\n{tail}")
    return output.decode()


def run(command: Command) -> str:
    """Returns what it printed."""
    with started(command) as process:
        return _finish(command, process)


def run_together(commands: Sequence[Command]) -> None:
    with ExitStack() as stack:
        # Threads drain the pipes. They are joined last, once every process has ended or been killed.
        pool = stack.enter_context(ThreadPoolExecutor(len(commands)))
        processes = [stack.enter_context(started(command)) for command in commands]
        list(pool.map(_finish, commands, processes))


def _stolen_seconds() -> float:
    """For how long a virtual machine's host has kept its cores from running, summed over them."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def run_timed(command: Command) -> tuple[Usage, str]:
    # GNU time stands between, because a direct child's peak memory would start at this process's own.
    with tempfile.NamedTemporaryFile("r") as figures:
        stolen_before, began = _stolen_seconds(), time.perf_counter()
        with started(command.under("time", "--format=%U %S %M", f"--output={figures.name}")) as process:
            output = _finish(command, process)
            seconds = time.perf_counter() - began
        stolen = _stolen_seconds() - stolen_before
        user, system, peak_kib = figures.read().split()
    return Usage(seconds, float(user) + float(system), stolen, int(peak_kib) * 1024), output
