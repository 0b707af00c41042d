"""The documentation's pages, and the fenced blocks in them."""

import re
import textwrap
from dataclasses import dataclass

from support.binary import REPOSITORY

PAGES = sorted(
    str(path.relative_to(REPOSITORY))
    for pattern in ("README.md", "CONTRIBUTING.md", "docs/**/*.md", "examples/**/README.md")
    for path in REPOSITORY.glob(pattern)
)
FENCE = re.compile(
    r"^(?: *<!-- (?P<mark>.*) -->\n+)?(?P<fence> *```)(?P<language>.*)\n(?P<text>(?:.*\n)*?)(?P=fence)$", re.M
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    mark: str  # the HTML comment above it
    text: str
    lead_in: str  # the paragraph above it

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_of(page):
    text = (REPOSITORY / page).read_text()
    return [
        Block(
            page,
            text.count("\n", 0, found.start("fence")) + 1,
            found["language"],
            found["mark"] or "",
            textwrap.dedent(found["text"]),
            text[: found.start()].rstrip().rpartition("\n\n")[2],
        )
        for found in FENCE.finditer(text)
    ]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
