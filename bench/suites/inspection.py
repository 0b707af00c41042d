"""What `inspect` and `diff` cost, on a small model and a large one."""

import shutil

from bench import generated
from bench.process import Word
from bench.replies import tonnage
from bench.report import Report, count, seconds, size, table
from bench.samples import Samples
from bench.settings import GIB, Settings


def inspection(settings: Settings) -> Report:
    samples = Samples()
    rows = []
    for total in (n * settings.size // GIB for n in (50 * 10**6, 10**10)):
        with settings.scratch(on_disk=True) as scratch:
            store, model = scratch / "store", scratch / "model"
            commands: list[list[Word]] = [
                ["inspect", "new"],
                ["diff", "old", "new"],
                ["inspect", model],
                ["diff", "old", model],
            ]
            # No tensor is in both, which is the most that `diff` has to report.
            for name in ("old", "new"):
                shutil.rmtree(model, ignore_errors=True)
                tonnage(store, "push", name, generated.export(model, total, seed=name))
            for words in commands:
                step = " ".join("LOCAL" if word == model else str(word) for word in words)
                for _ in range(settings.rounds):
                    samples.add(step, size(total), tonnage(store, *words))
                taken = samples.median(step, size(total))
                figures = [seconds(taken.seconds), size(taken.received_bytes), count(taken.requests)]
                rows.append([step, size(total), *figures, size(taken.peak_rss_bytes)])
    header = ["command", "model", "time", "received", "requests", "peak memory"]
    return Report("Inspecting and comparing, in a directory store on disk", [table(header, rows)], samples)
