"""What reading the tables of model files saves."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gguf
import onnx
import torch

from bench import trained
from bench.files import files_in, total_size
from bench.gguf_files import finish_gguf
from bench.process import Command, run
from bench.replies import tonnage
from bench.report import Report, size, table
from bench.samples import Samples
from bench.settings import BUILD, Settings
from examples.demo.export import Tensors

EXECUTORCH_PYTHON = BUILD / "venv-executorch/bin/python"

# Writes the same trained weights to two paths, the second with its tensors in the opposite order.
PairMaker = Callable[[Path, Path], None]


def _in_both_orders(write: Callable[[Tensors, Path], object], before: Path, after: Path) -> None:
    tensors = trained.load(trained.MINILM)
    write(tensors, before)
    write(dict(reversed(tensors.items())), after)


def _safetensors(tensors: Tensors, path: Path) -> None:
    # The package sorts by name.
    trained.write_safetensors({f"{i:03}.{name}": one for i, (name, one) in enumerate(tensors.items())}, path)


def _gguf(tensors: Tensors, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "bert")
    for name, tensor in trained.to_fp16(tensors).items():
        writer.add_tensor(name, tensor)
    finish_gguf(writer)


def _pytorch(tensors: Tensors, path: Path) -> None:
    torch.save({name: torch.from_numpy(tensor) for name, tensor in tensors.items()}, path)


def _onnx(external: bool, *paths: Path) -> None:
    for is_reversed, path in enumerate(paths):
        model = onnx.load(trained.download(trained.ONNX_MINILM, "onnx/model.onnx"), format="protobuf")
        if is_reversed:
            model.graph.initializer.reverse()
        onnx.save(model, path.with_suffix(".onnx"), save_as_external_data=external, location="weights.data")


def _executorch(source: Path, before: Path, after: Path) -> None:
    run(Command([EXECUTORCH_PYTHON, "-m", "bench.executorch_files", source, before, after], cwd=BUILD.parent))


def _data_file(before: Path, after: Path) -> None:
    loose = before.parent.with_name("loose")
    loose.mkdir()
    for name, tensor in trained.to_fp16(trained.load(trained.MINILM)).items():
        tensor.tofile(loose / name)
    _executorch(loose, before, after)


def _pair_makers() -> dict[str, PairMaker]:
    makers: dict[str, PairMaker] = {
        "MiniLM, safetensors": partial(_in_both_orders, _safetensors),
        "MiniLM, GGUF": partial(_in_both_orders, _gguf),
        "MiniLM, PyTorch": partial(_in_both_orders, _pytorch),
        "MiniLM, ONNX": partial(_onnx, False),
        "MiniLM, ONNX with external data": partial(_onnx, True),
    }
    if EXECUTORCH_PYTHON.exists():
        makers["MiniLM, .ptd"] = _data_file
        for path in sorted((BUILD / "example-executorch").rglob("xnnpack_q8/*.pte")):
            makers[f"{path.parent.parent.name[:24]}, .pte"] = partial(_executorch, path)
    return makers


def _hide_tables(directory: Path) -> None:
    for path in files_in(directory):
        path.write_bytes(b"?" * 16 + path.read_bytes())


def tensors(settings: Settings) -> Report:
    samples = Samples()
    rows = []
    for name, make in _pair_makers().items():
        with settings.scratch() as scratch:
            before, after = scratch / "before", scratch / "after"
            before.mkdir()
            after.mkdir()
            make(before / "model", after / "model")
            row = [name, size(total_size(after))]
            for way in ("at tensors", "by content alone"):
                tonnage(scratch / way, "push", "model", before)
                samples.add(name, way, pushed := tonnage(scratch / way, "push", "model", after))
                row.append(f"{pushed.sent_bytes / total_size(after):.2%}")
                _hide_tables(before)
                _hide_tables(after)
            rows.append(row)
    header = ["weights", "size", "cut at tensors", "cut by content alone"]
    return Report("What a push sends after the tensors are reversed", [table(header, rows)], samples)
