"""Checks that each folder under src/ includes only itself and the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    {"base"},
    {"os"},
    {"backend", "chunk", "codec", "formats"},
    {"ci", "gate", "matrix", "store"},
    {"inspect"},
    {"pipeline", "report"},
    {"cli"},
]
LAYER_OF = {folder: number for number, folders in enumerate(LAYERS) for folder in folders}

PROJECT_INCLUDE = re.compile(r'#include "([^/"]*)')
# Windows and macOS spell what these declare differently.
SYSTEM_HEADERS = "sys/.*|linux/.*|dirent|dlfcn|fcntl|fnmatch|poll|pthread|sched|spawn|unistd"
SYSTEM_INCLUDE = re.compile(rf"#include <({SYSTEM_HEADERS})\.h>")


def problems_in(path: Path, folder: str) -> Iterator[str]:
    if folder not in LAYER_OF:
        yield f"{path}: {folder} has no layer; give it one in {Path(__file__).name}"
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if SYSTEM_INCLUDE.match(line) and folder != "os":
            yield f"{path}:{number}: only os may include a system header"
        included = PROJECT_INCLUDE.match(line)
        if included and included[1] != folder and LAYER_OF.get(included[1], len(LAYERS)) >= LAYER_OF[folder]:
            yield f"{path}:{number}: {folder} may not include {included[1]}"


def main(source: Path) -> int:
    problems = [
        problem
        for path in sorted(source.glob("*/**/*.[ch]pp"))
        for problem in problems_in(path, path.relative_to(source).parts[0])
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
