"""How each program pushes and pulls a directory, with the settings that a careful user would give it.

Every peer keeps every version, as a store of CI artifacts must.
"""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from bench.process import Command, Word
from bench.sites import Bucket, Site

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Version:
    name: str
    run: str

    def __str__(self) -> str:
        return f"{self.run}/{self.name}"


@dataclass(frozen=True)
class Peer(ABC):
    site: Site
    store: str

    def create(self) -> Command | None:
        """What must be done once for a new store. It is not timed."""
        return None

    @abstractmethod
    def push(self, version: Version, source: Path) -> Command: ...

    @abstractmethod
    def pull(self, version: Version, target: Path) -> Command: ...


@dataclass(frozen=True)
class Tonnage(Peer):
    scope: str = "main"

    def command(self, *words: Word) -> Command:
        return Command(["tonnage", "--store", self.store, "--scope", self.scope, *words])

    def push(self, version: Version, source: Path) -> Command:
        return self.command("--run", version.run, "push", version.name, source)

    def pull(self, version: Version, target: Path) -> Command:
        return self.command("--run", version.run, "pull", version.name, target)


class S5cmd(Peer):
    def _copy(self, source: str, target: str) -> Command:
        # Its default of five connections would lose wherever each is capped.
        return Command(["s5cmd", "--log=error", "cp", "--concurrency=16", "--part-size=16", source, target])

    def push(self, version: Version, source: Path) -> Command:
        return self._copy(f"{source}/", f"{self.store}/{version}/")

    def pull(self, version: Version, target: Path) -> Command:
        return self._copy(f"{self.store}/{version}/*", f"{target}/")


class AwsCli(Peer):
    def _copy(self, source: Word, target: Word) -> Command:
        words = ["aws", "s3", "cp", "--recursive", "--only-show-errors", source, target]
        return Command(words, {"AWS_CONFIG_FILE": str(HERE / "aws.config")})

    def push(self, version: Version, source: Path) -> Command:
        return self._copy(source, f"{self.store}/{version}/")

    def pull(self, version: Version, target: Path) -> Command:
        return self._copy(f"{self.store}/{version}/", target)


class Restic(Peer):
    def _command(self, *words: Word, cwd: Path | None = None) -> Command:
        assert isinstance(self.site, Bucket)
        repository = self.store.replace("s3://", f"s3:{self.site.endpoint}/")
        options = ["--quiet", "--no-cache", "--insecure-no-password", "--option=s3.connections=8"]
        return Command(["restic", "--repo", repository, *options, *words], cwd=cwd)

    def create(self) -> Command:
        return self._command("init")

    def push(self, version: Version, source: Path) -> Command:
        # --force skips the search for a parent snapshot, which cannot help with freshly written files.
        return self._command("backup", "--force", "--no-scan", f"--tag={version}", ".", cwd=source)

    def pull(self, version: Version, target: Path) -> Command:
        return self._command("restore", "--no-lock", f"--tag={version}", "latest", "--target", target)


class HfXet(Peer):
    def _command(self, action: str, version: Version, directory: Path) -> Command:
        words: list[Word] = [
            sys.executable,
            "-I",
            HERE / "xet_cli.py",
            action,
            self.store,
            str(version),
            directory,
        ]
        return Command(words, {"HF_XET_TELEMETRY_ENABLED": "false", "HF_HUB_DISABLE_TELEMETRY": "1"})

    def push(self, version: Version, source: Path) -> Command:
        return self._command("push", version, source)

    def pull(self, version: Version, target: Path) -> Command:
        return self._command("pull", version, target)


class Cp(Peer):
    def _path(self, version: Version) -> Path:
        return Path(self.store, str(version).replace("/", "_"))

    def create(self) -> Command:
        return Command(["mkdir", "--parents", self.store])

    def push(self, version: Version, source: Path) -> Command:
        return Command(["cp", "--recursive", "--no-target-directory", source, self._path(version)])

    def pull(self, version: Version, target: Path) -> Command:
        return Command(["cp", "--recursive", "--no-target-directory", self._path(version), target])


PEERS: dict[str, type[Peer]] = {
    "tonnage": Tonnage,
    "s5cmd": S5cmd,
    "aws": AwsCli,
    "restic": Restic,
    "hf_xet": HfXet,
    "cp": Cp,
}
