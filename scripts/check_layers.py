"""Checks that each folder under src/ includes only itself and the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    {"base"},
    {"os"},
    {"net"},
    {"backend", "chunk", "codec", "formats"},
    {"ci", "gate", "matrix"},
    {"store/format"},
    {"store/local"},
    {"store/protocol"},
    {"store/read", "store/write"},
    {"store/cache", "store/upkeep"},
    {"ledger"},
    {"diagnose", "inspect"},
    {"report", "runner", "share"},
    {"cli"},
]
LAYER_OF = {folder: number for number, folders in enumerate(LAYERS) for folder in folders}

# Each rule gives a pattern for included files, the only folders that may include them, and the reason.
RESTRICTED = [
    (
        r"<(sys/.*|linux/.*|dirent|dlfcn|fcntl|fnmatch|poll|pthread|sched|spawn|unistd)\.h>",
        {"os"},
        "Windows and macOS spell it differently",
    ),
    (r'"os/(linux|posix)/', {"os"}, "it is for one system"),
    (r'"ci/console', {"ci", "cli"}, "the rest reports through an observer"),
    (
        r'"(ci|gate|matrix)/',
        {name for name in LAYER_OF if "store" not in name},
        "a store knows nothing of CI",
    ),
]


def folder_of(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[: 2 if parts[0] == "store" else 1])


def problems_in(path: Path, folder: str) -> Iterator[str]:
    if folder not in LAYER_OF:
        yield f"{path}: {folder} has no layer; give it one in {Path(__file__).name}"
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if not line.startswith("#include "):
            continue
        included = line.split()[1]
        for pattern, allowed, reason in RESTRICTED:
            if re.match(pattern, included) and folder not in allowed:
                yield f"{path}:{number}: {folder} may not include {included}, because {reason}"
        other = folder_of(included.strip('"'))
        if (
            included.startswith('"')
            and other != folder
            and LAYER_OF.get(other, len(LAYERS)) >= LAYER_OF[folder]
        ):
            yield f"{path}:{number}: {folder} may not include {other}"


def main(source: Path) -> int:
    problems = [
        problem
        for path in sorted(source.glob("*/**/*.[ch]pp"))
        for problem in problems_in(path, folder_of(path.relative_to(source).as_posix()))
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
