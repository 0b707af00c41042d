"""Every command, on a store of 10 artifacts and on one of 10,000."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench import generated, links
from bench.client import Client, Contents
from bench.peers import Tonnage, Version
from bench.process import Command, Word, run, run_timed, run_together
from bench.proxy import Shape
from bench.report import Report, at_most, count, seconds, table, times
from bench.samples import Sample, Samples
from bench.settings import Settings
from bench.sites import Bucket, Site, minio

FEW, MANY = 10, 10_000
CELL = "model-1/echo"
FILLING_RUN = "filling"
IN_DIRECTORY, ON_MINIO = "in a directory", "on MinIO"

COMMANDS: Mapping[str, Sequence[str]] = {
    "plan": ["plan"],
    "plan --shards 8": ["plan", "--shards", "8"],
    "run, of one trivial cell": ["run", "--cells", CELL],
    "time, of `true`": ["time", "nothing", "--", "true"],
    "list": ["list"],
    "summary": ["summary", "--run", FILLING_RUN],
    "history": ["history", CELL],
    "budgets": ["budgets"],
    "accept": ["accept", CELL],
    "inspect, of the pushed weights": ["inspect", "new-0"],
    "diff, of those and a trivial cell": ["diff", CELL, "new-0"],
    "report": ["report", "-o", "report.html", "--run", FILLING_RUN],
    "doctor": ["doctor"],
    "share --zip": ["share", CELL, "shared.zip", "--zip"],
    "pin": ["pin", CELL],
    "unpin": ["unpin", CELL],
    "forget, of main's latest": ["forget", "model-2/echo", "--run", FILLING_RUN],
    "verify": ["verify"],
    "gc": ["gc"],
}


def _tonnage(project: Path, *words: Word) -> Command:
    return Command(["tonnage", "--scope", "main", *words], cwd=project)


def _fill(project: Path, cells: int) -> Path:
    """Runs a matrix of trivial cells, so that each leaves an artifact, a record and a history."""
    project.mkdir()
    config = {
        "models": [f"model-{number}" for number in range(cells)],
        "configs": {"echo": {"run": 'echo "$MODEL" > "$OUT/name"'}},
    }
    (project / "tonnage.yaml").write_text(json.dumps(config))
    # Shards and not --jobs, because exports that share a machine leave no history.
    shards = len(os.sched_getaffinity(0))
    run_together(
        [
            _tonnage(project, "run", "--run", FILLING_RUN, "--shard", f"{i + 1}/{shards}")
            for i in range(shards)
        ]
    )
    return project


def _copy_artifacts(store: Path, bucket: Bucket, location: str) -> None:
    """What pushes alone would have left: copying the cells' records and timings too would take longer."""
    bucket.administer("cp", str(store / "tonnage.json"), f"{location}/")
    for folder in ("main/packs/", "main/roots/", "main/hints/"):
        bucket.administer("--log=error", "--numworkers=16", "cp", f"{store}/{folder}", f"{location}/{folder}")
    # Or a copy that tonnage cannot see would pass for a large store.
    run(bucket.within_reach(Tonnage(bucket, location).pull(Version(CELL, FILLING_RUN), Path("pulled"))))


def _measure(settings: Settings, projects: Mapping[str, Path], bucket: Bucket, samples: Samples) -> None:
    with ExitStack() as stack:
        peers = {}
        for label, project in projects.items():
            directory, location = project / ".tonnage", stack.enter_context(bucket.empty_store())
            _copy_artifacts(directory, bucket, location)
            peers[label] = {
                IN_DIRECTORY: Tonnage(Site(project), str(directory)),
                ON_MINIO: Tonnage(bucket, location),
            }
        for turn, label in enumerate(settings.interleaved(list(projects))):
            with settings.scratch() as work:
                # Every store gets the same new weights in a round, under a new name.
                name = f"new-{turn // len(projects)}"
                model = generated.export(work / "model", settings.size // 16, seed=name)
                version, expected = Version(name, run=name), Contents.of(model)
                for place, peer in peers[label].items():
                    client = Client(peer, work)
                    samples.add(f"push {place}", label, client.push(version, model))
                    samples.add(f"pull {place}", label, client.pull(version, expected))
            for step, words in COMMANDS.items():
                usage, _ = run_timed(_tonnage(projects[label], *words))
                samples.add(step, label, Sample(**vars(usage)))


def stores(settings: Settings) -> Report:
    samples = Samples()
    with settings.scratch() as scratch:
        projects = {
            f"{count(cells)} stored": _fill(scratch / f"project-{cells}", cells)
            for cells in (FEW, settings.scaled(MANY, at_least=2 * FEW))
        }
        with minio(scratch, links.proxied(Shape())) as bucket:
            _measure(settings, projects, bucket, samples)

    rows = []
    for step in (f"{action} {place}" for place in (IN_DIRECTORY, ON_MINIO) for action in ("push", "pull")):
        few, many = (samples.median(step, label) for label in projects)
        slowdown = many.seconds / few.seconds
        rows.append(
            [step, seconds(few.seconds), seconds(many.seconds), times(slowdown), at_most(slowdown, 1.2)]
        )
        if step.endswith(ON_MINIO):
            more = many.requests / few.requests
            rows.append(
                [
                    f"{step}, requests",
                    count(few.requests),
                    count(many.requests),
                    times(more),
                    at_most(more, 1),
                ]
            )
    others = (
        [step, *(seconds(samples.median(step, label).seconds) for label in projects)] for step in COMMANDS
    )
    blocks = [
        table(["transfer", *projects, "ratio", "target"], rows),
        table([f"command, {IN_DIRECTORY}", *projects], others),
        "The commands read a config with a cell for each stored artifact; push and pull read none. "
        "A proxy counts the requests.",
    ]
    return Report("Small and large stores", blocks, samples)
