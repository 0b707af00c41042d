"""A static web server that a test can make misbehave."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.binary import Tonnage
from support.mock import Mock, Reply


def file_reply(directory, request, honours_ranges=True):
    path = directory / request.path.lstrip("/")
    if not path.is_file():
        return Reply(404, b"<h1>Not found</h1>")
    body = path.read_bytes()
    wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
    if not wanted or not honours_ranges:
        return Reply(200, body)
    first, last = int(wanted[1]), min(int(wanted[2]), len(body) - 1)
    return Reply(206, body[first : last + 1], {"content-range": f"bytes {first}-{last}/{len(body)}"})


@dataclass
class Site:
    directory: Path
    mock: Mock
    writer: Tonnage  # uses the directory
    reader: Tonnage  # uses the server

    def file_reply(self, request, **options):
        return file_reply(self.directory, request, **options)

    def intercept(self, respond=lambda request: None):
        """`respond` returns a Reply, or None to serve the file. Forgets the requests so far."""
        self.mock.respond = lambda request: respond(request) or self.file_reply(request)
        self.mock.requests.clear()


@pytest.fixture
def site(serve, tonnage):
    mock = serve()
    site = Site(
        tonnage.cwd / "site",
        mock,
        tonnage.with_env(TONNAGE_STORE="site"),
        tonnage.with_env(TONNAGE_STORE=mock.url),
    )
    site.intercept()
    return site
