"""`diff --values` beside NumPy, on two models in which every tensor differs."""

import json
import math
import shutil
import sys
from pathlib import Path
from typing import Any

from bench import generated, numpy_values
from bench.files import warm_memory
from bench.process import BenchError, Command, Word, run_timed
from bench.replies import tonnage
from bench.report import Report, at_least, seconds, size, table, times
from bench.samples import Sample, Samples
from bench.settings import Settings

LOADING = "NumPy, loading both files"
PULLING = "tonnage pull, then NumPy"
LOCAL = "tonnage, local files"
STORED = "tonnage, stored versions"


def figures_in(output: str) -> dict[str, Any]:
    reply = json.loads(output)
    return (
        {one["name"]: one["values"] for one in reply["files"][0]["tensors"]}
        if "files" in reply
        else dict(reply)
    )


def check_agreement(found: dict[str, Any], expected: dict[str, Any], contender: str) -> None:
    for name, figures in expected.items():
        for figure in ("max_abs_error", "rms_error", "cosine", "nan", "inf"):
            if not math.isclose(found[name][figure], figures[figure], rel_tol=1e-4, abs_tol=1e-5):
                raise BenchError(f"{contender} disagrees about the {figure} of {name}")


def commands_for(store: Path, files: list[Path]) -> dict[str, Command]:
    diff: list[Word] = ["tonnage", "--json", "--store", store, "diff", "--values"]
    # NumPy's threads are the script's own, and BLAS would only compete with them.
    script = Command([sys.executable, numpy_values.__file__], {"OPENBLAS_NUM_THREADS": "1"})
    return {
        LOADING: Command([*script.words, "load", *files], script.env),
        "NumPy, mapping both files": Command([*script.words, "map", *files], script.env),
        LOCAL: Command([*diff, *files]),
        STORED: Command([*diff, "old", "new"]),
    }


def pull_and_load(scratch: Path, model_size: int) -> Sample:
    """What NumPy takes for stored versions, which it has to be given as files."""
    store, pulled = scratch / "store", scratch / "pulled"
    warm_memory(4 * model_size)
    pulls = [tonnage(store, "pull", name, pulled / name) for name in ("old", "new")]
    usage, _ = run_timed(
        commands_for(store, [pulled / name / generated.FILE_NAME for name in ("old", "new")])[LOADING]
    )
    shutil.rmtree(pulled)
    return sum(pulls, Sample(**vars(usage)))


def values(settings: Settings) -> Report:
    samples = Samples()
    rows = []
    for dtype in ("bf16", "f32"):
        with settings.scratch() as scratch:
            files = []
            for name in ("old", "new"):
                model = generated.export(scratch / name, settings.size, seed=name, dtype=dtype)
                tonnage(scratch / "store", "push", name, model)
                files.append(model / generated.FILE_NAME)
            commands = commands_for(scratch / "store", files)
            expected = None
            for contender in settings.interleaved(list(commands)):
                warm_memory(2 * settings.size)
                usage, output = run_timed(commands[contender])
                samples.add(dtype, contender, Sample(**vars(usage)))
                expected = expected or figures_in(output)
                check_agreement(figures_in(output), expected, contender)
            for _ in range(settings.rounds):
                samples.add(dtype, PULLING, pull_and_load(scratch, settings.size))
        for contender in (*commands, PULLING):
            taken = samples.median(dtype, contender)
            ratios = [samples.median(dtype, peer).seconds / taken.seconds for peer in (LOADING, PULLING)]
            cells = [seconds(taken.seconds), size(taken.peak_rss_bytes), times(ratios[0])]
            verdicts = {LOCAL: at_least(ratios[0], 2), STORED: f"{times(ratios[1])} pulling and loading"}
            rows.append([contender, dtype, *cells, verdicts.get(contender, "")])
    header = ["contender", "dtype", "time", "peak memory", "speed over loading", "verdict"]
    return Report(
        f"Comparing the values of two models of {size(settings.size)}", [table(header, rows)], samples
    )
