"""Measurements, and their medians."""

import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Sample:
    seconds: float
    sync_seconds: float = 0  # after a pull, until its files are on the disk
    cpu_seconds: float = 0
    stolen_seconds: float = 0
    peak_rss_bytes: float = 0
    sent_bytes: float = 0
    received_bytes: float = 0
    requests: float = 0
    dear_requests: float = 0
    stored_bytes: float = 0

    @property
    def wire_bytes(self) -> float:
        return self.sent_bytes + self.received_bytes

    def __add__(self, other: "Sample") -> "Sample":
        """One after the other."""
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return Sample(**sums | {"peak_rss_bytes": max(self.peak_rss_bytes, other.peak_rss_bytes)})


class Samples:
    """Every round of every step, for each contender."""

    def __init__(self) -> None:
        self._rounds: defaultdict[tuple[str, str], list[Sample]] = defaultdict(list)

    def add(self, step: str, contender: str, sample: Sample) -> None:
        print(f"  {step}, {contender}: {sample.seconds:.3f} s", file=sys.stderr)
        self._rounds[step, contender].append(sample)

    def contenders(self, step: str) -> list[str]:
        return [contender for taken, contender in self._rounds if taken == step]

    def median(self, step: str, contender: str) -> Sample:
        """Of each figure on its own."""
        rounds = self._rounds[step, contender]
        return Sample(*(statistics.median(getattr(one, f.name) for one in rounds) for f in fields(Sample)))

    def raw(self) -> list[dict[str, Any]]:
        return [
            {"step": step, "contender": contender, "rounds": [vars(sample) for sample in rounds]}
            for (step, contender), rounds in self._rounds.items()
        ]
