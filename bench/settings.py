"""What the command line chose, as one suite sees it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
GIB = 1 << 30

BUILD = Path(__file__).resolve().parent.parent / "build"
OUTPUT = BUILD / "bench"
MEMORY = Path("/dev/shm")


def rotated(contenders: Sequence[str], turn: int) -> list[str]:
    first = turn % len(contenders)
    return [*contenders[first:], *contenders[:first]]


@dataclass(frozen=True)
class Settings:
    size: int
    rounds: int
    peers: Sequence[str]
    smoke: bool

    def scaled(self, count: int, at_least: int) -> int:
        """A count that is stated for 1 GiB shrinks with --size, so that one option makes any suite quick."""
        return max(at_least, min(count, count * self.size // GIB))

    def interleaved(self, contenders: Sequence[str]) -> Iterator[str]:
        """Each contender once a round. The order rotates, so that a machine's drift favours none."""
        for turn in range(self.rounds):
            yield from rotated(contenders, turn)

    @contextmanager
    def scratch(self, on_disk: bool = False) -> Iterator[Path]:
        # A container's /dev/shm may be too small even for the smoke run.
        parent = OUTPUT if on_disk or self.smoke else MEMORY
        with tempfile.TemporaryDirectory(prefix="tonnage-bench-", dir=parent) as path:
            yield Path(path)
