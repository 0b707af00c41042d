"""A server that offers the binary under test as a release."""

import hashlib
import platform

import pytest

from support.mock import Reply


@pytest.fixture
def releases(serve, tonnage):
    """A Mock. Its `files` are served under any path that ends in this version's tag."""
    tag = "v" + tonnage("--version").stdout.split()[1]
    name, binary = f"tonnage-linux-{platform.machine()}", tonnage.program.read_bytes()
    sums = f"{hashlib.sha256(binary).hexdigest()}  {name}\n{'0' * 64}  another-file\n"

    def respond(request):
        *_, directory, file = request.path.split("/")
        return Reply(body=mock.files[file]) if directory == tag and file in mock.files else Reply(404)

    mock = serve(respond)
    mock.tag, mock.binary, mock.files = tag, name, {name: binary, "SHA256SUMS": sums.encode()}
    return mock
