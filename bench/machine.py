"""What a run was measured on, and with."""

import importlib.metadata
import os
import platform
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from bench.process import BenchError, Command, run

VERSION_ARGUMENTS = {
    "tonnage": "--version",
    "minio": "--version",
    "s5cmd": "version",
    "aws": "--version",
    "restic": "version",
    "cp": "--version",
    "zstd": "--version",
    "curl": "--version",
    "nginx": "-v",
}
PYTHON_PACKAGES = {"dvc", "hf_xet", "zipnn", "openzl", "onnxruntime", "gguf"}


def hardware() -> str:
    processor = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", processor, re.MULTILINE)
    features = [
        name for name in ("avx2", "avx512_vbmi2", "sha_ni", "asimd", "sve2") if name in processor.split()
    ]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{model[1] if model else platform.machine()} ({', '.join(features)}), "
        f"{len(os.sched_getaffinity(0))} cores, {memory / 2**30:.0f} GiB, Linux {platform.release()}"
    )


def _version(name: str) -> str:
    if name in PYTHON_PACKAGES:
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            raise BenchError(f"{name} is not installed: see bench/requirements-full.txt") from None
    if not (program := shutil.which(name)):
        raise BenchError(f"{name} is not on PATH")
    # conda-forge's s5cmd calls itself 0.0.0, so a package's record comes first.
    if record := next(Path(program).parent.parent.glob(f"conda-meta/{name}-[0-9]*.json"), None):
        return record.name.split("-")[1]
    # nginx prints its version on standard error.
    text = run(Command([name, VERSION_ARGUMENTS[name]]).under("sh", "-c", '"$@" 2>&1', "sh"))
    number = re.search(r"\d{4}-\d\d-\d\d|\d+(\.\d+)+", text)
    return number[0] if number else text.strip()


def versions(names: Iterable[str]) -> dict[str, str]:
    """Also the check, before any time is spent, that each is installed."""
    return {name: _version(name) for name in names}
