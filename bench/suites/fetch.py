"""Fetching a published model from nginx: for the first time, after a re-export, and from the cache."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench import generated, links
from bench.client import Contents
from bench.consumers import CONSUMERS, Consumer
from bench.files import warm_memory
from bench.links import Link
from bench.nginx import nginx
from bench.process import Command, run_timed
from bench.proxy import Shape
from bench.report import Report, at_least, at_most, count, seconds, size, table, times
from bench.samples import Sample, Samples
from bench.settings import Settings

COLD = "cold"
RE_EXPORT = "next night's re-export"
SWITCH = "back to the first"
BY_DIGEST = "cached, by digest"
BY_TAG = "cached, by tag"
BY_TAG_FAR = "cached, by tag, far"

SPEEDUPS = {COLD: 1.4, RE_EXPORT: 8}
DELAY_SECONDS = 0.1
# A cached fetch is so short that one sample would be mostly noise.
REPEATS = 7
# This is less than the weights of the smallest model, and enough for a tag and a list of files.
NO_WEIGHTS_KB = 100


@dataclass(frozen=True)
class Model:
    """Two versions, as every peer has published them."""

    label: str
    scratch: Path
    expected: dict[str, Contents]
    samples: Samples

    @contextmanager
    def consumer(self, peer: str, link: Link) -> Iterator[Consumer]:
        """On a machine that has fetched nothing."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as machine:
            yield CONSUMERS[peer](self.scratch / "www" / peer, f"{link.endpoint}/{peer}", Path(machine))

    def measure(
        self, consumer: Consumer, link: Link, tag: str, command: Command, check: bool = True
    ) -> Sample:
        before = link.traffic()
        usage, output = run_timed(command.under(*link.at_client))
        sample = Sample(**vars(usage), **vars(link.traffic() - before))
        if check:
            self.expected[tag].check(consumer.fetched(tag, output), command)
        return sample

    def add(self, step: str, peer: str, sample: Sample) -> None:
        self.samples.add(f"{step}, {self.label}", peer, sample)


def _publish(settings: Settings, scratch: Path, total: int, samples: Samples) -> Model:
    sources = {
        "v1": generated.export(scratch / "v1", total),
        "v2": generated.re_export(scratch / "v2", total),
    }
    for peer in settings.peers:
        for tag, source in sources.items():
            CONSUMERS[peer](scratch / "www" / peer, "", scratch / "publisher").publish(tag, source)
    return Model(size(total), scratch, {tag: Contents.of(path) for tag, path in sources.items()}, samples)


def _download(model: Model, peer: str, link: Link) -> None:
    with model.consumer(peer, link) as consumer:
        for step, tag in ((COLD, "v1"), (RE_EXPORT, "v2"), (SWITCH, "v1")):
            command = consumer.fetch(tag)
            warm_memory(0 if step == SWITCH else model.expected[tag].size)
            model.add(step, peer, model.measure(consumer, link, tag, command))


def _fetch_cached(model: Model, peer: str, near: Link, far: Link, repeats: int) -> None:
    with model.consumer(peer, near) as consumer:
        distant = replace(consumer, url=f"{far.endpoint}/{peer}")
        # A client learns what to ask a server from its first fetch there.
        for client, link in ((consumer, near), (distant, far)):
            model.measure(client, link, "v1", client.fetch("v1"), check=False)
        for step, link, command in (
            (BY_DIGEST, near, consumer.fetch_by_digest("v1")),
            (BY_TAG, near, consumer.revalidate("v1")),
            (BY_TAG_FAR, far, distant.revalidate("v1")),
        ):
            if command is None:
                continue
            for left in reversed(range(repeats)):
                model.add(step, peer, model.measure(consumer, link, "v1", command, check=left == 0))


def _medians(samples: Samples, step: str, label: str) -> dict[str, Sample]:
    name = f"{step}, {label}"
    return {peer: samples.median(name, peer) for peer in samples.contenders(name)}


def _round_trips(samples: Samples, label: str) -> dict[str, float]:
    near, far = (_medians(samples, step, label) for step in (BY_TAG, BY_TAG_FAR))
    return {peer: (far[peer].seconds - near[peer].seconds) / DELAY_SECONDS for peer in near}


def _verdict(samples: Samples, step: str, label: str) -> list[str]:
    """Returns tonnage's figure that has a target, and whether it meets that."""
    peers = _medians(samples, step, label)
    if not (own := peers.pop("tonnage", None)):
        return ["", ""]
    if step in SPEEDUPS and peers:
        rival = min(peers, key=lambda peer: peers[peer].seconds)
        speedup = peers[rival].seconds / own.seconds
        return [f"{times(speedup)} {rival}", at_least(speedup, SPEEDUPS[step])]
    if step == SWITCH:
        return [
            f"{size(own.received_bytes)} received",
            at_most(own.received_bytes / 1e3, NO_WEIGHTS_KB, " kB"),
        ]
    if step == BY_DIGEST:
        return [f"{count(own.requests)} requests", at_most(own.seconds * 1e3, 20, " ms")]
    if step == BY_TAG_FAR:
        trips = _round_trips(samples, label)["tonnage"]
        return [f"{trips:.2f} round trips", at_most(round(trips), 1, "")]
    return ["", ""]


def fetch(settings: Settings) -> Report:
    samples = Samples()
    labels = []
    for total in (settings.size // 16, settings.size):
        with settings.scratch() as scratch:
            model, root = _publish(settings, scratch, total, samples), scratch / "www"
            labels.append(model.label)
            with nginx(root, links.proxied(Shape()) if settings.smoke else links.veth("1gbit")) as link:
                for peer in settings.interleaved(settings.peers):
                    _download(model, peer, link)
            with (
                nginx(root, links.proxied(Shape())) as near,
                nginx(root, links.proxied(Shape(DELAY_SECONDS))) as far,
            ):
                for peer in settings.interleaved(settings.peers):
                    _fetch_cached(model, peer, near, far, 1 if settings.smoke else REPEATS)

    taken, received = [], []
    for label in labels:
        for step in (COLD, RE_EXPORT, SWITCH, BY_DIGEST, BY_TAG, BY_TAG_FAR):
            medians = _medians(samples, step, label)
            row = [medians.get(peer) for peer in settings.peers]
            name = f"{step}, {label}"
            cells = [seconds(sample.seconds) if sample else "" for sample in row]
            taken.append([name, *cells, *_verdict(samples, step, label)])
            received.append([name, *(size(sample.received_bytes) if sample else "" for sample in row)])
    blocks = [
        table(["time", *settings.peers, "tonnage's result", "target"], taken),
        f"A far server adds {DELAY_SECONDS * 1000:.0f} ms to each request.",
        table(["received", *settings.peers], received),
    ]
    return Report("Fetching from nginx at 1 Gbit/s", blocks, samples)
