"""Small models in every format, written by the format's own package, with seeded noise for weights."""

import io
import json
import struct
import tarfile
from dataclasses import dataclass
from functools import cache

import gguf
import numpy as np
import onnx
import safetensors.numpy

from bench.gguf_files import finish_gguf
from support.binary import REPOSITORY
from support.data import weights, write

CHANGED = "layers.3.weight"
DTYPES = {"float64": "f64", "float32": "f32", "float16": "f16", "int8": "i8", "int64": "i64"}


@dataclass
class Tensor:
    name: str | None  # None where the file gives it only a number
    dtype: str
    shape: list
    contents: bytes


def arrays(changed=False):
    """Sizes fall on both sides of a chunk's, and of the smallest tensor that is cut out."""
    shapes = {f"layers.{i}.weight": ((96 + 32 * i, 512), "float32") for i in range(6)}
    shapes |= {f"layers.{i}.bias": ((16 + 64 * i,), "float16") for i in range(6)}
    shapes |= {"quantised": ((3, 5, 7, 32), "int8"), "steps": ((2,), "int64")}
    made = {}
    for seed, (name, (shape, dtype)) in enumerate(shapes.items()):
        size = np.prod(shape) * np.dtype(dtype).itemsize
        contents = weights("fp32" if dtype == "float32" else "random", size, seed)
        made[name] = np.frombuffer(contents, dtype).reshape(shape).copy()
    if changed:
        made[CHANGED][100, 100] += 1
    return made


def tensors_of(made):
    return [
        Tensor(name, DTYPES[one.dtype.name], list(one.shape), one.tobytes()) for name, one in made.items()
    ]


def write_safetensors(path, made):
    safetensors.numpy.save_file(made, path, {"format": "np"})
    return tensors_of(made)


def write_gguf(path, made):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_custom_alignment(64)
    writer.add_token_list([f"token {i}" for i in range(len(made) ** 3)])
    writer.add_token_scores([0.5] * len(made) ** 3)
    writer.add_array("nested", [[1, 2], [3]])
    for name, array in made.items():
        writer.add_tensor(name, array)
    tensors = tensors_of(made)
    for kind in (gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0):
        blocks = gguf.quantize(made["layers.0.weight"], kind)
        writer.add_tensor(kind.name, blocks, raw_dtype=kind)
        tensors.append(
            Tensor(kind.name, kind.name.lower(), list(made["layers.0.weight"].shape), blocks.tobytes())
        )
    finish_gguf(writer)
    return tensors


def write_onnx(path, made, **options):
    """One tensor is a node's constant, one is in a subgraph, and one is in a typed field."""
    protos = {name: onnx.numpy_helper.from_array(array, name) for name, array in made.items()}
    if not options:  # a typed field is never moved to a data file
        typed = made["layers.0.weight"]
        protos["layers.0.weight"] = onnx.helper.make_tensor(
            "layers.0.weight", 1, typed.shape, typed.flatten()
        )
    branch = onnx.helper.make_graph([], "branch", [], [], [protos.pop("layers.1.weight")])
    nodes = [
        onnx.helper.make_node("Constant", [], ["layers.2.weight"], value=protos.pop("layers.2.weight")),
        onnx.helper.make_node("If", ["condition"], [], then_branch=branch),
    ]
    graph = onnx.helper.make_graph(nodes, "main", [], [], list(protos.values()))
    onnx.save(onnx.helper.make_model(graph), path, **options)
    return tensors_of(made)


def write_external_onnx(path, made):
    return write_onnx(path, made, save_as_external_data=True, location="weights.data", convert_attribute=True)


WRITERS = {
    "model.safetensors": write_safetensors,
    "model.gguf": write_gguf,
    "model.onnx": write_onnx,
    "external.onnx": write_external_onnx,
}
EXPORTS = ["checkpoint.pt", "protocol4.pt", "program.pt2", "portable.pte", "xnnpack.pte", "external.ptd"]
EXPORTS += ["cuda-tensors.ptd"]
MODELS = [*WRITERS, *EXPORTS]


@cache
def archived(family):
    with tarfile.open(REPOSITORY / f"tests/fixtures/{family}.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def exports():
    return archived("exports")


def write_export(path, source, changed=False):
    """In the fixture each tensor repeats one byte, and so takes no room. This puts noise in its place."""
    contents = exports()[source]
    filled = bytearray(contents)
    tensors = []
    for entry in json.loads(exports()["tensors.json"])[source]:
        start = contents.index(bytes([entry["marker"]]) * entry["bytes"])
        is_changed = changed and entry["shape"] == [416, 408]
        noise = weights("random", entry["bytes"], entry["marker"] + 100 * is_changed)
        filled[start : start + len(noise)] = noise
        tensors.append(Tensor(entry["name"], entry["dtype"], entry["shape"], noise))
    write(path, filled)
    return tensors


def write_model(directory, name, changed=False):
    """Returns its tensors. With `changed`, the one called CHANGED has other weights."""
    directory.mkdir(parents=True, exist_ok=True)
    if name in WRITERS:
        return WRITERS[name](directory / name, arrays(changed))
    # Where a tensor's name holds its hash, the change took another export.
    exported_again = name.replace(".", "-changed.")
    source = exported_again if changed and exported_again in exports() else name
    return write_export(directory / name, source, changed)


def names_in(family):
    return [path.removesuffix(".npz") for path in archived(family) if path.endswith(".npz")]


def unpack(directory, family, name):
    """Writes an export into `directory`, and returns the numbers that its matrices stand for."""
    for path, contents in archived(family).items():
        if path.startswith(f"{name}/"):
            write(directory / path.removeprefix(f"{name}/"), contents)
    return dict(np.load(io.BytesIO(archived(family)[f"{name}.npz"])))


def operators_of(family, name):
    """What the exporter's own tools said."""
    return json.loads(archived(family)[f"{name}.json"])


def large_tflite(contents_by_size):
    """The fixture's .tflite, in which the tensor of each size points at other contents, appended in order."""
    model = archived("litert")["fp32-appended/model.tflite"]
    for size, contents in contents_by_size.items():
        # A buffer's table has the offset of its bytes, and then their size.
        at = model.index(struct.pack("<Q", size)) - 8
        model = model[:at] + struct.pack("<QQ", len(model), len(contents)) + model[at + 16 :] + contents
    return model
