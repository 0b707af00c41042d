"""Writes small files of each format into a corpus. Run with tests/e2e on PYTHONPATH."""

import io
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from support import models

WHOLE, FOLLOWED_BY_ZEROS = b"\0", b"\1"


def with_short_storages(contents):
    shrunk = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(contents)) as source, zipfile.ZipFile(shrunk, "w") as target:
        for name in source.namelist():
            is_table = name.endswith((".pkl", "_config.json"))
            target.writestr(name, source.read(name)[: None if is_table else 4])
    return shrunk.getvalue()


def seeds():
    tiny = {f"layers.{i}.weight": np.ones((2, 64), np.float32) for i in range(4)}
    with tempfile.TemporaryDirectory() as directory:
        for name, write in models.WRITERS.items():
            write(Path(directory, name), tiny)
            yield name, WHOLE + Path(directory, name).read_bytes()
    for name in models.EXPORTS:
        contents = models.exports()[name]
        is_zip = contents.startswith(b"PK")
        yield name, WHOLE + with_short_storages(contents) if is_zip else FOLLOWED_BY_ZEROS + contents[:8192]
    for family in ("programs", "litert", "onnx"):
        for path, contents in models.archived(family).items():
            if "/model." in path:
                yield f"{family}-{path.replace('/', '-')}", WHOLE + contents


for name, seed in seeds():
    Path(sys.argv[1], name).write_bytes(seed)
