"""Puts a mock between tonnage and a real S3 server."""

import random
import threading
from dataclasses import dataclass

import pytest

from support.binary import Tonnage
from support.contract import run_contract
from support.mock import Mock, forward
from support.servers import S3Store


@dataclass
class Gateway:
    """Passes every request on, until a test intercepts them."""

    store: S3Store
    mock: Mock
    tonnage: Tonnage  # uses the store through the mock

    @property
    def requests(self):
        return self.mock.requests

    def forward(self, request):
        return forward(request, self.store.endpoint)

    def intercept(self, respond):
        """`respond` returns a Reply, or None to pass the request on. Forgets the requests so far."""
        self.mock.respond = lambda request: respond(request) or self.forward(request)
        self.mock.requests.clear()

    def intercept_once(self, matches, respond):
        """Intercepts the first request that matches. Returns a list that then holds it."""
        hit = []
        lock = threading.Lock()

        def respond_once(request):
            with lock:
                if hit or not matches(request):
                    return None
                hit.append(request)
            return respond(request)

        self.intercept(respond_once)
        return hit

    def gather(self, count, matches):
        """Holds requests that match until `count` are waiting. Returns an event that is then set."""
        gathered = threading.Event()
        waiting = []

        def hold(request):
            if matches(request):
                waiting.append(request)
                if len(waiting) >= count:
                    gathered.set()
                # Short of the client's own patience, so that a retry is never counted as company.
                if not gathered.wait(10):
                    waiting.remove(request)

        self.intercept(hold)
        return gathered

    def run_contract(self, tests):
        """Runs C++ tests of the back end through the mock."""
        run_contract(tests, self.tonnage.cwd, **self.tonnage.env)


def write_model(path, size=100_000, seed=0):
    """Writes bytes that do not compress, and returns them."""
    contents = random.Random(seed).randbytes(size)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return contents


def assert_round_trip(tonnage, size=100_000):
    contents = write_model(tonnage.cwd / "model.bin", size)
    tonnage("push", "model", "model.bin")
    tonnage("pull", "model", "pulled")
    assert (tonnage.cwd / "pulled/model.bin").read_bytes() == contents


@pytest.fixture
def gateway_to(serve, tonnage):
    def start(store, **options):
        mock = serve(lambda request: forward(request, store.endpoint), **options)
        variables = {**store.env, "AWS_ENDPOINT_URL": mock.url}
        client = tonnage.with_env(TONNAGE_STORE=store.url, TONNAGE_CONTRACT_STORE=store.url, **variables)
        return Gateway(store, mock, client)

    return start


@pytest.fixture
def gateway(gateway_to, moto):
    return gateway_to(moto)
