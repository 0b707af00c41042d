"""An HTTP server on loopback whose every reply a test decides, and which can misbehave on the wire."""

import http.client
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.message import Message
from email.utils import formatdate
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    connection: int  # the client's port

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def size(self):
        """On the wire."""
        lines = [f"{self.method} {self.target} HTTP/1.1", *map(": ".join, self.headers.items()), ""]
        return sum(len(line) + 2 for line in lines) + len(self.body)

    @property
    def is_listing(self):
        return "list-type" in self.query


class Ending(Enum):
    CLOSE = auto()
    RESET = auto()
    STALL = auto()  # the socket stays open until the client gives up


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)  # names in lower case
    ending: Ending | None = None
    sent_bytes: int | None = None  # of the body, before that ending; with None, not even the headers

    def cut(self, sent_bytes, ending=Ending.CLOSE):
        return replace(self, sent_bytes=sent_bytes, ending=ending)


def no_reply(ending):
    return Reply(ending=ending)


def s3_error(status, code, message="staged by the test", **headers):
    body = f"<?xml version='1.0'?>\n<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Reply(status, body.encode(), {name.replace("_", "-"): value for name, value in headers.items()})


def forward(request, endpoint):
    """Passes a request to a real server. The Host header stays, so its signature holds."""
    connection = http.client.HTTPConnection(urlsplit(endpoint).netloc, timeout=60)
    try:
        target = urlsplit(request.target)._replace(scheme="", netloc="").geturl()
        connection.request(request.method, target, request.body, dict(request.headers))
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        for name in ("connection", "transfer-encoding", *(["content-length"] * (request.method != "HEAD"))):
            headers.pop(name, None)
        return Reply(response.status, response.read(), headers)
    finally:
        connection.close()


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients hang up, and distrust certificates, on purpose
            super().handle()

    def answer(self):
        size = int(self.headers.get("content-length", 0))
        request = Request(
            self.command, self.path, self.headers, self.rfile.read(size), self.client_address[1]
        )
        if len(request.body) < size:
            self.close_connection = True
            return
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply.ending is None or reply.sent_bytes is not None:
            self.write(reply)
        if reply.ending is not None:
            self.end(reply.ending)

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = answer

    def write(self, reply):
        headers = {"date": formatdate(usegmt=True), "content-length": len(reply.body), **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} Staged", *(f"{name}: {value}" for name, value in headers.items())]
        body = b"" if self.command == "HEAD" else reply.body[: reply.sent_bytes]
        message = "\r\n".join([*lines, "", ""]).encode() + body
        self.server.reply_sizes.append(len(message))
        self.wfile.write(message)

    def end(self, ending):
        self.close_connection = True
        if ending is Ending.STALL:
            self.rfile.read()
        elif ending is Ending.RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()

    def do_CONNECT(self):
        """Tunnels to the one server that the test has named, whatever the client asks for."""
        self.server.requests.append(Request("CONNECT", self.path, self.headers, b"", self.client_address[1]))
        self.close_connection = True
        if not self.server.tunnel_to:
            return
        with socket.create_connection(self.server.tunnel_to.server_address) as upstream:
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            threading.Thread(target=relay, args=(upstream, self.connection), daemon=True).start()
            relay(self.connection, upstream)


def relay(source, destination):
    with suppress(OSError):
        while data := source.recv(65536):
            destination.sendall(data)
        destination.shutdown(socket.SHUT_WR)


class Mock(ThreadingHTTPServer):
    """Calls `respond(request)` for each Reply, from many threads. A test may replace it at any time."""

    request_queue_size = 128

    def __init__(self, respond, tls=None, tunnel_to=None):
        super().__init__(("127.0.0.1", 0), Connection)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.respond = respond
        self.tunnel_to = tunnel_to
        self.requests = []
        self.reply_sizes = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"


@pytest.fixture
def serve():
    """Starts a Mock that lives until the test ends."""
    mocks = []

    def start(respond=None, **options):
        mock = Mock(respond, **options)
        mocks.append(mock)
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        return mock

    yield start
    for mock in mocks:
        mock.shutdown()
        mock.server_close()
