"""Trees of files: their size, their digests, and their place in memory."""

import hashlib
import mmap
import os
import random
import time
from pathlib import Path

Digests = dict[str, str]

MAX_WARMED_BYTES = 4 << 30
# Linux hands freed memory back to a virtual machine's host this often, which stops a core for a while.
HANDING_BACK_SECONDS = 2


def files_in(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.is_file())


def total_size(directory: Path) -> int:
    return sum(path.stat().st_size for path in files_in(directory))


def digests_of(directory: Path) -> Digests:
    digests = {}
    for path in files_in(directory):
        with path.open("rb") as file:
            digests[str(path.relative_to(directory))] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def warm_memory(size: int) -> None:
    """Touches and frees memory: on a virtual machine, the first write to idle pages is much slower.

    The kernel does not hand out just the pages that were freed last, so this takes more than is needed.
    """
    if size:
        warmed = min(3 * size, MAX_WARMED_BYTES)
        # Rounds have a steady rhythm, so without this the stop can fall on one peer's step in every round.
        time.sleep(random.uniform(0, HANDING_BACK_SECONDS * min(1, warmed / 2**31)))
        mmap.mmap(-1, warmed, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def sync(directory: Path) -> float:
    """Returns the seconds until its files were on the disk."""
    began = time.perf_counter()
    for path in files_in(directory):
        with path.open("rb") as file:
            os.fsync(file.fileno())
    return time.perf_counter() - began


def evict_from_page_cache(directory: Path) -> None:
    sync(directory)
    for path in files_in(directory):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
