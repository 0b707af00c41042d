"""How each program publishes a model on a web server and fetches it, as a careful user would set it up."""

import json
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from bench.generated import FILE_NAME
from bench.process import Command, Word, run


@dataclass(frozen=True)
class Consumer(ABC):
    published: Path  # this program's directory on the server
    url: str  # of that directory
    machine: Path  # all that the client keeps between fetches

    @abstractmethod
    def publish(self, tag: str, source: Path) -> None:
        """Writes into `published` directly. It is not timed."""

    @abstractmethod
    def fetch(self, tag: str) -> Command:
        """Makes any preparation that is not timed."""

    def fetch_by_digest(self, tag: str) -> Command | None:
        """Names a cached version by its contents, if the program can."""
        return None

    def revalidate(self, tag: str) -> Command | None:
        """Asks the server what a cached tag means now, if the program can."""
        return self.fetch(tag)

    @abstractmethod
    def fetched(self, tag: str, output: str) -> Path:
        """Where the files are, given what the fetch printed."""


class Tonnage(Consumer):
    def _administer(self, *words: Word) -> str:
        return run(Command(["tonnage", "--store", self.published, "--scope", "main", "--json", *words]))

    def _fetch(self, reference: str) -> Command:
        words = ["tonnage", "--store", self.url, "fetch", f"model@{reference}"]
        return Command(words, {"TONNAGE_CACHE": str(self.machine)})

    def publish(self, tag: str, source: Path) -> None:
        self._administer("push", "model", source)
        self._administer("tag", "model@latest", tag)

    def fetch(self, tag: str) -> Command:
        return self._fetch(tag)

    def fetch_by_digest(self, tag: str) -> Command:
        (version,) = json.loads(self._administer("list", f"model@{tag}"))["artifacts"]
        return self._fetch(f"digest:{version['digest']}")

    def fetched(self, tag: str, output: str) -> Path:
        return Path(output.strip())


class Dvc(Consumer):
    """`dvc get` clones a repository, keeps no cache and copies its files. A project that pulls does not."""

    CONFIG = """\
[core]
no_scm = true
analytics = false
check_update = false
remote = store
[cache]
type = symlink
['remote "store"']
url = {url}
"""

    def _command(self, url: Word, *words: Word) -> Command:
        project = self.machine / "project"
        (project / ".dvc").mkdir(parents=True, exist_ok=True)
        (project / ".dvc/config").write_text(self.CONFIG.format(url=url))
        env = {"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": str(self.machine / "state")}
        return Command(["dvc", *words, "--quiet"], env, project)

    def _check_out(self, tag: str, action: str) -> Command:
        """The pointer file would come from Git, whose time is left out."""
        command = self._command(self.url, action, "model.dvc")
        shutil.copy(self.published / f"{tag}.dvc", self.machine / "project/model.dvc")
        return command

    def publish(self, tag: str, source: Path) -> None:
        shutil.copytree(source, self.machine / "project/model")
        run(self._command(self.published, "add", "model"))
        run(self._command(self.published, "push"))
        shutil.copy(self.machine / "project/model.dvc", self.published / f"{tag}.dvc")
        shutil.rmtree(self.machine)

    def fetch(self, tag: str) -> Command:
        return self._check_out(tag, "pull")

    def fetch_by_digest(self, tag: str) -> Command:
        return self._check_out(tag, "checkout")

    def revalidate(self, tag: str) -> None:
        """DVC's tags are Git's, which the web server does not hold."""

    def fetched(self, tag: str, output: str) -> Path:
        return self.machine / "project/model"


class Curl(Consumer):
    """One connection fills the link. The ETag spares it a version that it has."""

    def publish(self, tag: str, source: Path) -> None:
        shutil.copytree(
            source, self.published / tag, copy_function=lambda old, new: Path(new).hardlink_to(old)
        )

    def fetch(self, tag: str) -> Command:
        target, etag = self.machine / tag / FILE_NAME, self.machine / f"{tag}.etag"
        target.parent.mkdir(parents=True, exist_ok=True)
        options: list[Word] = ["--etag-compare", etag, "--etag-save", etag, "--output", target]
        return Command(
            ["curl", "--silent", "--show-error", "--fail", *options, f"{self.url}/{tag}/{FILE_NAME}"]
        )

    def fetched(self, tag: str, output: str) -> Path:
        return self.machine / tag


CONSUMERS: dict[str, type[Consumer]] = {"tonnage": Tonnage, "dvc": Dvc, "curl": Curl}
