"""The suites, with the defaults that keep a whole run to under an hour on two cores."""

import importlib
from dataclasses import dataclass

from bench.report import Report
from bench.settings import Settings

ON_S3 = ("tonnage", "s5cmd", "aws", "restic")
EXPORTERS = ("onnxruntime", "gguf")


@dataclass(frozen=True)
class Suite:
    module: str  # of bench.suites, holding a function with the suite's name
    peers: tuple[str, ...] = ("tonnage",)
    programs: tuple[str, ...] = ()  # what else it runs
    rounds: int = 3


SUITES = {
    "loopback": Suite("transfer", ON_S3, ("minio",)),
    # One round where the link or the disk sets the time, or where the figures are sums of many steps.
    "gigabit": Suite("transfer", ON_S3, ("minio",), rounds=1),
    "directory": Suite("transfer", ("tonnage", "hf_xet", "cp")),
    "latency": Suite("transfer", ("tonnage", "s5cmd"), ("minio",)),
    "fetch": Suite("fetch", ("tonnage", "dvc", "curl"), ("nginx",)),
    "budget": Suite("budget", programs=("minio",), rounds=1),
    "codec": Suite("codec", ("tonnage", "zipnn", "openzl")),
    "formats": Suite("formats", programs=("zstd", *EXPORTERS)),
    "tensors": Suite("tensors", programs=EXPORTERS, rounds=1),
    "inspection": Suite("inspection"),
    "values": Suite("values"),
    "generations": Suite("scale", programs=("minio",)),
    "stores": Suite("stores", programs=("minio",), rounds=5),
    "large": Suite("scale", rounds=1),
    "files": Suite("scale", ("tonnage", "cp")),
    "week": Suite("week", (*ON_S3, "hf_xet"), ("minio", *EXPORTERS), rounds=1),
}

GROUPS = {"scale": ["generations", "stores", "large", "files"]}

# These need neither root nor trained weights.
SMOKE_SUITES = ["loopback", "directory", "latency", "fetch", "budget", "codec", "scale"]
SMOKE_PEERS = ["tonnage", "s5cmd", "curl"]


def run_suite(name: str, settings: Settings) -> Report:
    # Imported only now, so that a suite's dependencies are needed only by those who run it.
    report: Report = getattr(importlib.import_module(f"bench.suites.{SUITES[name].module}"), name)(settings)
    return report
