"""The requests and memory that transfers take on S3, in main and in a pull request, which reads main too."""

from bench import generated, links
from bench.client import Client, Contents
from bench.peers import Tonnage, Version
from bench.proxy import Shape
from bench.report import Report, at_most, count, size, table
from bench.samples import Samples
from bench.settings import GIB, Settings
from bench.sites import minio

SCOPES = ("main", "pr-1")
UNCHANGED = "push, unchanged"
RE_EXPORT = "push, a re-export"
RETRAINED = "push, every weight changed"
NEW_NAME = "push, a new model"
PULL = "cold pull"
REQUESTS_PER_GIB = {UNCHANGED: 200, RE_EXPORT: 200, RETRAINED: 200, NEW_NAME: 200, PULL: 150}


def budget(settings: Settings) -> Report:
    samples = Samples()
    sizes = {size(total): total for total in (settings.size // 16, settings.size)}
    with settings.scratch() as scratch, minio(scratch, links.proxied(Shape())) as bucket:
        for label, total in sizes.items():
            first, retrained, other = (
                generated.export(scratch / f"{total}-{seed}", total, seed) for seed in ("", "b", "c")
            )
            re_export = generated.re_export(scratch / f"{total}-re-export", total)
            for scope in settings.interleaved(SCOPES):
                with bucket.empty_store() as store:
                    Client(Tonnage(bucket, store), scratch).push(Version("model", "first"), first)
                    client = Client(Tonnage(bucket, store, scope), scratch)
                    latest = Version("model", "retrained")
                    taken = {
                        UNCHANGED: client.push(Version("model", "again"), first),
                        RE_EXPORT: client.push(Version("model", "re-export"), re_export),
                        RETRAINED: client.push(latest, retrained),
                        NEW_NAME: client.push(Version("other", "first"), other),
                        PULL: client.pull(latest, Contents.of(retrained)),
                    }
                for step, sample in taken.items():
                    samples.add(f"{step}, {label}", scope, sample)

    rows = []
    for label, total in sizes.items():
        for step, per_gibibyte in REQUESTS_PER_GIB.items():
            limit = round(40 + per_gibibyte * total / GIB)
            medians = [samples.median(f"{step}, {label}", scope) for scope in SCOPES]
            memory = max(sample.peak_rss_bytes for sample in medians)
            row = [f"{step}, {label}"]
            for sample in medians:
                row += [count(sample.requests), at_most(sample.requests, limit, "")]
            rows.append([*row, size(memory), at_most(memory / 1e6, 512, " MB")])
    header = ["step", *(cell for scope in SCOPES for cell in (scope, "target")), "peak memory", "target"]
    return Report("Requests and memory on MinIO", [table(header, rows)], samples)
