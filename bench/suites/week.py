"""Seven nights of a real export matrix, stored by each peer."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import links
from bench.client import Contents, new_client
from bench.exporters import Export, Gguf, Onnx
from bench.peers import Version
from bench.proxy import LIKE_S3
from bench.report import Report, count, seconds, size, table
from bench.samples import Sample, Samples
from bench.settings import GIB, Settings, rotated
from bench.sites import Site, minio

# S3 Standard in us-east-1, in dollars.
PER_GIB_MONTH = 0.023
PER_DEAR_REQUEST = 0.005 / 1000
PER_OTHER_REQUEST = 0.0004 / 1000
PER_GIB_TO_THE_INTERNET = 0.09


# What happened before each night, and the cells whose options it changed.
NIGHTS: tuple[tuple[str, Mapping[str, Export]], ...] = (
    (
        "the first export",
        {
            "minilm/int8": Onnx("int8"),
            "minilm/fp16": Onnx("fp16"),
            "minilm/int4": Onnx("int4"),
            "smollm/q4_0": Gguf("Q4_0"),
        },
    ),
    ("no change", {}),
    (
        "ONNX operators fused",
        {
            "minilm/int8": Onnx("int8", fused=True),
            "minilm/fp16": Onnx("fp16", fused=True),
            "minilm/int4": Onnx("int4", fused=True),
        },
    ),
    ("no change", {}),
    ("int8 scaled by channel", {"minilm/int8": Onnx("int8", fused=True, per_channel=True)}),
    ("GGUF embeddings in Q8_0", {"smollm/q4_0": Gguf("Q4_0", embeddings="Q8_0")}),
    ("no change", {}),
)


@dataclass(frozen=True)
class Output:
    directory: Path
    contents: Contents


Night = dict[Version, Output]


def _export_week(settings: Settings, scratch: Path) -> list[Night]:
    """A cell is exported only when its options change, since the exporters would repeat their bytes."""
    all_cells = list(NIGHTS[0][1])
    cells = all_cells[: settings.scaled(len(all_cells), at_least=1)]
    outputs: dict[str, Output] = {}
    nights = []
    for number, (_, changes) in enumerate(NIGHTS, 1):
        for cell in filter(changes.__contains__, cells):
            directory = scratch / f"night-{number}" / cell
            directory.mkdir(parents=True)
            changes[cell].write(directory / changes[cell].file_name)
            outputs[cell] = Output(directory, Contents.of(directory))
        nights.append({Version(cell, f"night-{number}"): output for cell, output in outputs.items()})
    return nights


def _cents(sample: Sample) -> str:
    dollars = (
        PER_GIB_MONTH * sample.stored_bytes / GIB
        + PER_DEAR_REQUEST * sample.dear_requests
        + PER_OTHER_REQUEST * (sample.requests - sample.dear_requests)
        + PER_GIB_TO_THE_INTERNET * sample.received_bytes / GIB
    )
    return f"{100 * dollars:.2f}¢"


def _store_week(nights: list[Night], peers: list[str], bucket: Site, scratch: Path, samples: Samples) -> None:
    """The order of the peers rotates from cell to cell, and from night to night."""
    with ExitStack() as stack:
        clients = {
            peer: stack.enter_context(
                new_client(peer, Site(scratch) if peer == "hf_xet" else bucket, scratch)
            )
            for peer in peers
        }
        stored = dict.fromkeys(peers, 0)
        for number, night in enumerate(nights, 1):
            pushes = dict.fromkeys(peers, Sample(0))
            for turn, (version, output) in enumerate(night.items(), number):
                for peer in rotated(peers, turn):
                    pushes[peer] += clients[peer].push(version, output.directory)
            for peer, client in clients.items():
                growth = client.stored_bytes() - stored[peer]
                stored[peer] += growth
                samples.add(f"night {number}", peer, pushes[peer] + Sample(0, stored_bytes=growth))
        pulls = dict.fromkeys(peers, Sample(0))
        for turn, (version, output) in enumerate(nights[-1].items()):
            for peer in rotated(peers, turn):
                pulls[peer] += clients[peer].pull(version, output.contents)
        for peer in peers:
            samples.add("pull", peer, pulls[peer])


def week(settings: Settings) -> Report:
    samples = Samples()
    with settings.scratch() as scratch:
        exports = _export_week(settings, scratch)
        with minio(scratch, links.proxied(LIKE_S3)) as bucket:
            for turn in range(settings.rounds):
                _store_week(exports, rotated(settings.peers, turn), bucket, scratch, samples)

    nights = {f"night {night}": change for night, (change, _) in enumerate(NIGHTS, 1)}
    totals = []
    for peer in settings.peers:
        pushes = sum((samples.median(night, peer) for night in nights), Sample(0))
        pull = samples.median("pull", peer)
        sent, requests, cost, pull_cost = (
            size(pushes.sent_bytes),
            count(pushes.requests),
            _cents(pushes),
            _cents(pull),
        )
        if not pushes.requests:
            sent = requests = pull_cost = ""
        stored, time = size(pushes.stored_bytes), seconds(pushes.seconds)
        totals.append([peer, stored, sent, requests, time, cost, seconds(pull.seconds), pull_cost])
    growth = (
        [f"{night}: {change}", *(size(samples.median(night, peer).stored_bytes) for peer in settings.peers)]
        for night, change in nights.items()
    )
    exported = [output.contents for night in exports for output in night.values()]
    distinct = {tuple(contents.digests.values()): contents.size for contents in exported}
    plain_size = sum(contents.size for contents in exported)
    blocks = [
        f"{len(exports[0])} cells a night, {size(plain_size)} in all. "
        f"A cache of whole files, keyed by their digests, would hold {size(sum(distinct.values()))}.",
        table(["peer", "stored", "sent", "requests", "time", "cost", "pull of night 7", "its cost"], totals),
        table(["added to the store", *settings.peers], growth),
        "Costs are S3 Standard's list prices in us-east-1: a month of storage, the requests, and downloads "
        "to a runner outside AWS. hf_xet writes to a directory, so it meets no network and is priced on "
        "storage alone.",
    ]
    return Report("A week of CI, with S3's latency", blocks, samples)
