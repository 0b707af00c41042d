"""One peer with one store of its own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.files import Digests, digests_of, sync, total_size, warm_memory
from bench.peers import PEERS, Peer, Version
from bench.process import BenchError, Command, run, run_timed
from bench.samples import Sample
from bench.sites import Site


@dataclass(frozen=True)
class Contents:
    """What a pull must produce. It outlives the files that it was taken from."""

    size: int
    digests: Digests

    @staticmethod
    def of(directory: Path) -> "Contents":
        return Contents(total_size(directory), digests_of(directory))

    def check(self, directory: Path, pull: Command) -> None:
        if digests_of(directory) != self.digests:
            raise BenchError(f"`{pull}` did not restore what was pushed")


@dataclass(frozen=True)
class Client:
    peer: Peer
    scratch: Path

    def _measure(self, command: Command, memory: int) -> Sample:
        """`memory` is about how much the command will write."""
        site = self.peer.site
        before = site.traffic()
        warm_memory(memory)
        usage, _ = run_timed(site.within_reach(command))
        return Sample(**vars(usage), **vars(site.traffic() - before))

    def push(self, version: Version, source: Path) -> Sample:
        return self._measure(self.peer.push(version, source), total_size(source))

    def pull(self, version: Version, expected: Contents, over: Path | None = None) -> Sample:
        """Pulls into an empty directory, or into a copy of `over`, and checks every byte."""
        target = self.scratch / "pulled"
        try:
            if over:
                shutil.copytree(over, target)
            command = self.peer.pull(version, target)
            sample = replace(self._measure(command, expected.size), sync_seconds=sync(target))
            expected.check(target, command)
        finally:
            shutil.rmtree(target, ignore_errors=True)
        return sample

    def stored_bytes(self) -> int:
        return self.peer.site.stored_bytes(self.peer.store)


@contextmanager
def new_client(name: str, site: Site, scratch: Path) -> Iterator[Client]:
    with site.empty_store() as store:
        peer = PEERS[name](site, store)
        if creation := peer.create():
            run(site.within_reach(creation))
        yield Client(peer, scratch)
