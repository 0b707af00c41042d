"""How pushes and pulls bear up with many generations, large files and many files."""

import random
import shutil
from pathlib import Path

from bench import generated, links
from bench.client import Contents, new_client
from bench.files import evict_from_page_cache
from bench.peers import Version
from bench.proxy import LIKE_S3
from bench.report import Report, at_most, count, seconds, size, table, times
from bench.samples import Sample, Samples
from bench.settings import GIB, Settings
from bench.sites import Site, minio

GENERATIONS = 30
PATCHES_PER_GENERATION = 4
PATCH_SHARE = 1 / 4096
SMALL_FILES = 50_000
# A pull does not wait for the disk, and only a small one can end in the page cache.
SYNCED_PULL = "pull and sync"


def _patch(path: Path, generation: int) -> None:
    """Replaces a thousandth of the weights, in a few places."""
    elements = path.stat().st_size // 2
    length = int(elements * PATCH_SHARE)
    places = random.Random(generation)
    with path.open("r+b") as file:
        for _ in range(PATCHES_PER_GENERATION):
            start = places.randrange(elements // 100, elements - length)  # clear of the header
            file.seek(2 * start)
            file.writelines(generated.weights(f"{generation} {start}", length))


def generations(settings: Settings) -> Report:
    samples = Samples()
    last_generation = settings.scaled(GENERATIONS, at_least=3)
    first, last = "generation-0", f"generation-{last_generation}"
    with (
        settings.scratch() as scratch,
        minio(scratch, links.proxied(LIKE_S3)) as site,
        new_client("tonnage", site, scratch) as client,
    ):
        model = generated.export(scratch / "model", settings.size)
        expected = {first: Contents.of(model)}
        client.push(Version("model", first), model)
        for generation in range(1, last_generation + 1):
            _patch(model / generated.FILE_NAME, generation)
            samples.add("push", "tonnage", client.push(Version("model", f"generation-{generation}"), model))
        expected[last] = Contents.of(model)
        for run in settings.interleaved([first, last]):
            samples.add("cold pull", run, client.pull(Version("model", run), expected[run]))

    before, after = (samples.median("cold pull", run) for run in (first, last))
    slowdown, swelling = after.seconds / before.seconds, after.wire_bytes / before.wire_bytes
    limit = round(40 + 150 * settings.size / GIB)
    rows = [
        ["time", seconds(before.seconds), seconds(after.seconds), times(slowdown), at_most(slowdown, 1.2)],
        [
            "on the wire",
            size(before.wire_bytes),
            size(after.wire_bytes),
            times(swelling),
            at_most(swelling, 1.2),
        ],
        ["requests", count(before.requests), count(after.requests), "", at_most(after.requests, limit, "")],
    ]
    push = samples.median("push", "tonnage")
    blocks = [
        table(["cold pull", first, last, "ratio", "target"], rows),
        f"Each generation changes {PATCHES_PER_GENERATION * PATCH_SHARE:.1%} of the weights, in "
        f"{PATCHES_PER_GENERATION} places. "
        f"Its push takes {seconds(push.seconds)} and sends {size(push.sent_bytes)}.",
    ]
    return Report("Generations of small changes, with S3's latency", blocks, samples)


def large(settings: Settings) -> Report:
    samples = Samples()
    sizes = {size(total): total for total in (n * 10**9 * settings.size // GIB for n in (2, 20))}
    version = Version("model", "only")
    for label in settings.interleaved(list(sizes)):
        with (
            settings.scratch(on_disk=True) as scratch,
            new_client("tonnage", Site(scratch / "stores"), scratch) as client,
        ):
            model = generated.export(scratch / "model", sizes[label])
            expected = Contents.of(model)
            # Otherwise only the smaller model would be read from memory.
            evict_from_page_cache(scratch)
            samples.add("push", label, client.push(version, model))
            shutil.rmtree(model)
            evict_from_page_cache(scratch)
            pull = client.pull(version, expected)
            samples.add("pull", label, pull)
            samples.add(SYNCED_PULL, label, pull + Sample(pull.sync_seconds))

    rows = []
    for step in ("push", "pull", SYNCED_PULL):
        for label, total in sizes.items():
            sample, gigabytes = samples.median(step, label), total / 1e9
            per_gigabyte = [seconds(sample.seconds / gigabytes), seconds(sample.cpu_seconds / gigabytes)]
            memory = [size(sample.peak_rss_bytes), at_most(sample.peak_rss_bytes / 1e6, 512, " MB")]
            rows.append([f"{step}, {label}", seconds(sample.seconds), *per_gigabyte, *memory])
    header = ["step", "time", "time a GB", "CPU a GB", "peak memory", "target"]
    growth = []
    for step in ("push", "pull", SYNCED_PULL):
        small, big = (samples.median(step, label).seconds / total for label, total in sizes.items())
        growth.append([step, times(big / small), at_most(big / small, 1.2)])
    blocks = [table(header, rows), table(["time a GB", "large over small", "target"], growth)]
    return Report("Large files, in a directory store on disk", blocks, samples)


def _write_small_files(root: Path, files: int) -> Path:
    """Up to 4 kB each and 100 to a directory. Half are text, and half do not compress."""
    chance = random.Random(0)
    for number in range(files):
        path = root / str(number // 100) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = chance.randbytes(chance.randrange(4000))
        path.write_bytes(noise if number % 2 else noise[::3].hex(" ").encode())
    return root


def files(settings: Settings) -> Report:
    samples = Samples()
    number = settings.scaled(SMALL_FILES, at_least=100)
    with settings.scratch() as scratch:
        tree = _write_small_files(scratch / "tree", number)
        expected = Contents.of(tree)
        for peer in settings.interleaved(settings.peers):
            with new_client(peer, Site(scratch / "stores"), scratch) as client:
                samples.add("push", peer, client.push(Version("tree", "first"), tree))
                samples.add("unchanged push", peer, client.push(Version("tree", "second"), tree))
                samples.add("cold pull", peer, client.pull(Version("tree", "second"), expected))

    rows = []
    for step in ("push", "unchanged push", "cold pull"):
        taken = {peer: samples.median(step, peer).seconds for peer in settings.peers}
        verdict = at_most(taken["tonnage"], 5, " s") if "tonnage" in taken else ""
        rows.append([step, *map(seconds, taken.values()), verdict])
    title = f"{count(number)} small files ({size(expected.size)}), in a directory store"
    return Report(title, [table(["time", *settings.peers, "target"], rows)], samples)
