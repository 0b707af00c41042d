"""Trained weights in each format and precision: stored size against zstd -3, and time."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import trained
from bench.client import Contents, new_client
from bench.exporters import Gguf, Onnx
from bench.files import warm_memory
from bench.peers import Version
from bench.process import Command, run_timed
from bench.report import Report, at_most, seconds, size, table
from bench.samples import Sample, Samples
from bench.settings import BUILD, MIB, Settings
from bench.sites import Site
from examples.demo.export import to_int8

JUDGED_OVER = 16 * MIB

# Writes one file of weights at the path given.
Maker = Callable[[Path], object]


def _published(model: str, file: str = "model.safetensors") -> Maker:
    return lambda path: shutil.copyfile(trained.download(model, file), path)


def _makers() -> dict[str, Maker]:
    minilm = partial(trained.load, trained.MINILM)
    # What `scripts/dev executorch` left, if it has been run, in directories named MODEL/CONFIG.
    programs = {
        f"{path.parent.parent.name[:24]}, .pte {path.parent.name}": partial(shutil.copyfile, path)
        for path in sorted((BUILD / "example-executorch").rglob("*.pte"))
    }
    return {
        "SmolLM2-135M, safetensors bf16": _published(trained.SMOLLM),
        "SmolLM2-135M, GGUF Q8_0": Gguf("Q8_0").write,
        "SmolLM2-135M, GGUF Q4_0": Gguf("Q4_0").write,
        "MiniLM, safetensors fp32": _published(trained.MINILM),
        "MiniLM, safetensors fp16": lambda path: trained.write_safetensors(trained.to_fp16(minilm()), path),
        "MiniLM, safetensors int8": lambda path: trained.write_safetensors(to_int8(minilm()), path),
        "MiniLM, ONNX fp32": _published(trained.ONNX_MINILM, "onnx/model.onnx"),
        "MiniLM, ONNX int8": _published(trained.ONNX_MINILM, "onnx/model_quantized.onnx"),
        "MiniLM, ONNX int4": Onnx("int4").write,
        "Whisper tiny, safetensors fp32": _published("openai/whisper-tiny"),
        "ResNet-18, safetensors fp32": _published("timm/resnet18.a1_in1k"),
        **programs,
    }


def _zstd(source: Path, scratch: Path) -> Sample:
    packed = scratch / "packed.zst"
    warm_memory(source.stat().st_size)
    usage, _ = run_timed(Command(["zstd", "-3", "-T0", "--quiet", "--force", source, "-o", packed]))
    return Sample(**vars(usage), stored_bytes=packed.stat().st_size)


def _measure(settings: Settings, name: str, source: Path, scratch: Path, samples: Samples) -> list[str]:
    expected = Contents.of(source.parent)
    version = Version("model", "only")
    for peer in settings.interleaved(["tonnage", "zstd"]):
        if peer == "zstd":
            samples.add(f"push {name}", peer, _zstd(source, scratch))
            continue
        with new_client(peer, Site(scratch / "stores"), scratch) as client:
            pushed = client.push(version, source.parent)
            samples.add(f"push {name}", peer, replace(pushed, stored_bytes=client.stored_bytes()))
            samples.add(f"pull {name}", peer, client.pull(version, expected))

    ours, theirs = (samples.median(f"push {name}", peer) for peer in ("tonnage", "zstd"))
    excess = 100 * (ours.stored_bytes / theirs.stored_bytes - 1)
    return [
        name,
        size(expected.size),
        f"{ours.stored_bytes / expected.size:.3f}",
        f"{theirs.stored_bytes / expected.size:.3f}",
        f"{excess:+.1f}%",
        at_most(excess, 1, "%") if expected.size > JUDGED_OVER else "",
        seconds(ours.seconds),
        seconds(samples.median(f"pull {name}", "tonnage").seconds),
        seconds(theirs.seconds),
    ]


def formats(settings: Settings) -> Report:
    samples = Samples()
    rows, notes = [], []
    with settings.scratch() as scratch:
        source = scratch / "export" / "weights"
        source.parent.mkdir()
        for name, make in _makers().items():
            try:
                make(source)
            except trained.UnavailableError as error:
                notes.append(f"{name} is left out: {error}.")
                continue
            rows.append(_measure(settings, name, source, scratch, samples))
    header = ["weights", "size", "tonnage", "zstd -3", "difference", "target", "push", "pull", "zstd -3 -T0"]
    return Report("Trained weights in a directory store", [table(header, rows), *notes], samples)
