"""Pushing and pulling one large model: the same steps, across four kinds of link."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from bench import generated, links
from bench.client import Contents, new_client
from bench.peers import Version
from bench.proxy import LIKE_S3, Shape
from bench.report import Report, at_least, at_most, count, seconds, size, table, times
from bench.samples import Sample, Samples
from bench.settings import Settings
from bench.sites import Site, minio

NEW = "new weights"
UNCHANGED = "unchanged push"
RE_EXPORT = "re-export"
COLD_PULL = "cold pull"
WARM_PULL = "pull over yesterday's"


@dataclass(frozen=True)
class Target:
    speedup: float | None = None
    over: Sequence[str] = ("s5cmd", "aws", "restic", "hf_xet")  # the fastest of these sets the pace


@dataclass(frozen=True)
class Race:
    steps: Mapping[str, Target]
    peers: Sequence[str]
    samples: Samples

    def figures(self, title: str, figure: Callable[[Sample], str]) -> str:
        rows = (
            [step, *(figure(self.samples.median(step, peer)) for peer in self.peers)] for step in self.steps
        )
        return table([title, *self.peers], rows)

    def report(self, title: str, *more: str) -> Report:
        times_taken = table(["time", *self.peers, "speed", "target"], map(self._time_row, self.steps))
        cpu = self.figures("client's CPU", lambda sample: seconds(sample.cpu_seconds))
        stolen = self.figures("cores' time taken by the host", lambda sample: seconds(sample.stolen_seconds))
        return Report(title, [times_taken, cpu, stolen, *more], self.samples)

    def wire(self) -> str:
        return self.figures("on the wire", lambda sample: size(sample.wire_bytes))

    def _time_row(self, step: str) -> list[str]:
        target = self.steps[step]
        taken = {peer: self.samples.median(step, peer).seconds for peer in self.peers}
        cells = [step, *map(seconds, taken.values())]
        rivals = [peer for peer in target.over if peer in taken]
        if not rivals or "tonnage" not in taken:
            return [*cells, "", ""]
        rival = min(rivals, key=taken.__getitem__)
        speedup = taken[rival] / taken["tonnage"]
        return [
            *cells,
            f"{times(speedup)} {rival}",
            at_least(speedup, target.speedup) if target.speedup else "",
        ]


def _race(
    settings: Settings, steps: Mapping[str, Target], open_site: Callable[[Path], AbstractContextManager[Site]]
) -> Race:
    samples = Samples()
    with settings.scratch() as scratch, open_site(scratch) as site:
        yesterday = generated.export(scratch / "yesterday", settings.size)
        today = generated.re_export(scratch / "today", settings.size)
        expected = Contents.of(today)
        latest = Version("model", "today")
        for peer in settings.interleaved(settings.peers):
            with new_client(peer, site, scratch) as client:
                samples.add(NEW, peer, client.push(Version("model", "yesterday"), yesterday))
                if UNCHANGED in steps:
                    samples.add(UNCHANGED, peer, client.push(Version("model", "again"), yesterday))
                samples.add(RE_EXPORT, peer, client.push(latest, today))
                samples.add(COLD_PULL, peer, client.pull(latest, expected))
                if WARM_PULL in steps:
                    samples.add(WARM_PULL, peer, client.pull(latest, expected, over=yesterday))
    return Race(steps, settings.peers, samples)


def loopback(settings: Settings) -> Report:
    steps = {NEW: Target(2), RE_EXPORT: Target(6), COLD_PULL: Target(1)}
    link = links.proxied(Shape()) if settings.smoke else links.veth()
    race = _race(settings, steps, lambda scratch: minio(scratch, link))
    return race.report("MinIO on loopback", race.wire())


def gigabit(settings: Settings) -> Report:
    steps = {NEW: Target(1.4), RE_EXPORT: Target(6), COLD_PULL: Target(1.4), WARM_PULL: Target(8, ["s5cmd"])}
    race = _race(settings, steps, lambda scratch: minio(scratch, links.veth("1gbit")))
    return race.report("MinIO at 1 Gbit/s", race.wire())


def directory(settings: Settings) -> Report:
    steps = {NEW: Target(4), RE_EXPORT: Target(3), COLD_PULL: Target(2.5)}
    return _race(settings, steps, lambda scratch: nullcontext(Site(scratch / "stores"))).report("A directory")


def latency(settings: Settings) -> Report:
    steps = {NEW: Target(1), UNCHANGED: Target(), RE_EXPORT: Target(), COLD_PULL: Target(1)}
    race = _race(settings, steps, lambda scratch: minio(scratch, links.proxied(LIKE_S3)))
    blocks = [race.wire(), race.figures("requests", lambda sample: count(sample.requests))]
    if "tonnage" in race.peers:
        unchanged = race.samples.median(UNCHANGED, "tonnage").seconds
        blocks.append(
            table(
                ["limit", "tonnage", "target"], [[UNCHANGED, seconds(unchanged), at_most(unchanged, 1, " s")]]
            )
        )
    return race.report("MinIO with 30 ms a request and 85 MB/s a connection", *blocks)
