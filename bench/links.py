"""The networks that can lie between a client and its server. Each counts what crosses it."""

import json
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from bench import proxy
from bench.process import BenchError, Command, run
from bench.traffic import Traffic


@dataclass(frozen=True)
class Link:
    listen: str  # the server's HOST:PORT
    endpoint: str  # the URL that clients are given
    traffic: Callable[[], Traffic]
    # Wrappers that put a command at one end.
    at_server: tuple[str, ...] = ()
    at_client: tuple[str, ...] = ()


@contextmanager
def proxied(shape: proxy.Shape) -> Iterator[Link]:
    """Needs no privileges. Counts requests, and the bytes of HTTP."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
        with proxy.serving(port, shape) as relay:
            reserved.close()
            yield Link(
                listen=f"127.0.0.1:{port}",
                endpoint=f"http://127.0.0.1:{relay.server_address[1]}",
                traffic=lambda: relay.traffic,
            )


def _configure(line: str) -> str:
    return run(Command(line.split()))


@contextmanager
def veth(rate: str | None = None) -> Iterator[Link]:
    """Two new namespaces with no route but to each other. `rate` is as tc spells it, for each direction."""
    if os.geteuid() != 0:
        raise BenchError("making network namespaces takes root")
    client, server = (f"tonnage-bench-{os.getpid()}-{end}" for end in ("client", "server"))
    addresses = {client: "10.99.0.1", server: "10.99.0.2"}

    def traffic() -> Traffic:
        (device,) = json.loads(_configure(f"ip -netns {client} -json -stats link show wire"))
        counters = device["stats64"]
        return Traffic(sent_bytes=counters["tx"]["bytes"], received_bytes=counters["rx"]["bytes"])

    with ExitStack() as cleanup:
        for namespace in addresses:
            _configure(f"ip netns add {namespace}")
            cleanup.callback(_configure, f"ip netns delete {namespace}")
        _configure(f"ip -netns {client} link add wire type veth peer name wire netns {server}")
        for namespace, address in addresses.items():
            _configure(f"ip -netns {namespace} address add {address}/30 dev wire")
            _configure(f"ip -netns {namespace} link set wire up")
            _configure(f"ip -netns {namespace} link set lo up")
            if rate:
                _configure(
                    f"tc -netns {namespace} qdisc add dev wire root tbf rate {rate} burst 1m latency 50ms"
                )
        yield Link(
            listen=f"{addresses[server]}:9000",
            endpoint=f"http://{addresses[server]}:9000",
            traffic=traffic,
            at_server=("nsenter", f"--net=/run/netns/{server}"),
            at_client=("nsenter", f"--net=/run/netns/{client}"),
        )
