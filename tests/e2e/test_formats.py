"""Tables are read as each format's own package wrote them, and make moved tensors free."""

import io
import json
import pickle
import struct
import zipfile

import gguf
import numpy as np
import pytest
from support.data import KIB, MIB, snapshot, weights, write
from support.models import (
    MODELS,
    arrays,
    exports,
    write_export,
    write_gguf,
    write_model,
    write_onnx,
)

from bench.gguf_files import finish_gguf


def listed(inspection, directory):
    """Each tensor by the bytes that the table points to."""
    found = {}
    for file in inspection["files"]:
        contents = (directory / file["path"]).read_bytes()
        assert file["problem"] == ""
        for tensor in file["tensors"]:
            found[contents[tensor["offset"] :][: tensor["bytes"]]] = tensor
    return found


@pytest.mark.parametrize("name", MODELS)
def test_a_table_is_what_its_package_wrote(tonnage, tmp_path, name):
    expected = write_model(tmp_path / "out", name)
    tonnage("push", "model", "out")
    for subject in (f"out/{name}", "model"):
        found = listed(tonnage.json("inspect", subject), tmp_path / "out")
        for tensor in expected:
            entry = found.pop(tensor.contents)
            assert (entry["dtype"], entry["shape"]) == (tensor.dtype, tensor.shape)
            assert tensor.name in (None, entry["name"])
        others = {"xnnpack.pte": ["XnnpackBackend#0"], "program.pt2": ["data/sample_inputs/model.pt"]}
        assert [entry["name"] for entry in found.values()] == others.get(name, [])


def test_every_gguf_type_has_its_size(tonnage, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "all.gguf", "llama")
    expected = {}
    for kind, (block_weights, block_bytes) in gguf.GGML_QUANT_SIZES.items():
        blocks = np.ones((32, 256 // block_weights * block_bytes), np.uint8)
        writer.add_tensor(kind.name, blocks, raw_dtype=kind)
        expected[kind.name] = blocks.size
    finish_gguf(writer)
    tensors = tonnage.json("inspect", "all.gguf")["files"][0]["tensors"]
    assert {tensor["name"]: tensor["bytes"] for tensor in tensors} == expected
    unnamed = [tensor["name"] for tensor in tensors if tensor["dtype"] != tensor["name"].lower()]
    assert unnamed == ["Q8_1", "Q1_0"]


def test_a_reordered_pte_sends_next_to_nothing(tonnage, tmp_path):
    write_export(tmp_path / "a/model.pte", "xnnpack.pte")
    write_export(tmp_path / "b/model.pte", "xnnpack-reordered.pte")
    tonnage("push", "model", "a")
    pushed = tonnage.json("push", "model", "b")
    assert pushed["sent_bytes"] < 0.005 * pushed["bytes"]
    assert tonnage.json("pull", "model", "a")["reused_bytes"] > 0.995 * pushed["bytes"]
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")


def test_tensors_are_shared_across_formats(tonnage, tmp_path):
    write_model(tmp_path / "first", "model.safetensors")
    tonnage("push", "first", "first")
    write_onnx(tmp_path / "model.onnx", dict(reversed(arrays().items())))
    assert tonnage.json("push", "onnx", "model.onnx")["new_bytes"] < 4 * KIB
    write_model(tmp_path / "external", "external.onnx")
    assert tonnage.json("push", "external", "external")["new_bytes"] < 4 * KIB


def test_a_pull_reuses_the_tensors_in_an_onnx_data_file(tonnage, tmp_path):
    write_model(tmp_path / "old", "external.onnx")
    write_model(tmp_path / "new", "external.onnx", changed=True)
    tonnage("push", "model", "new")
    pulled = tonnage.json("pull", "model", "old")
    assert pulled["bytes"] - pulled["reused_bytes"] < 200 * KIB
    assert snapshot(tmp_path / "old") == snapshot(tmp_path / "new")


@pytest.mark.parametrize("name", MODELS)
def test_a_truncated_file_comes_back_whole(tonnage, tmp_path, name):
    write_model(tmp_path / "whole", name)
    contents = (tmp_path / "whole" / name).read_bytes()
    for size in (9, 11, 40, 500, len(contents) // 2, len(contents) - 1):
        write(tmp_path / f"in/{size}-{name}", contents[:size])
    tonnage("push", "model", "in")
    tonnage("pull", "model", "out")
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "in")
    half = tonnage.json("inspect", "model", "--only", f"{len(contents) // 2}-*")["files"][0]
    assert half["problem"]
    assert half["tensors"] == []


def safetensors_of(table, data):
    header = json.dumps(table).encode()
    return struct.pack("<Q", len(header)) + header + data


def spanning(begin, end):
    return {"dtype": "U8", "shape": [end - begin], "data_offsets": [begin, end]}


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({f"t{i}": spanning(257 * i + 1, 257 * i + 257) for i in range(32_000)}, ""),
        ({f"t{i}": spanning(i, 8 * MIB - i) for i in range(10)}, ""),
        ({f"t{i}": spanning(i, 8 * MIB - i) for i in range(1000)}, "its tensors overlap too much"),
        ({"t": spanning(0, 2**62)}, "it ends before its tensor 't' does"),
        ({"t": spanning(-5, 10)}, "its table has an impossible number"),
        ({"t": []}, "its table is not the JSON that it should be"),
        ({"t" * 5000: spanning(0, 1)}, "its names are too long"),
    ],
    ids=["tiny", "overlapping", "piled", "vast", "negative", "wrong", "long"],
)
def test_a_strange_table_loses_nothing(tonnage, tmp_path, table, problem):
    write(tmp_path / "in/model.safetensors", safetensors_of(table, weights("random", 8 * MIB)))
    tonnage("push", "model", "in")
    tonnage("pull", "model", "out")
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "in")
    assert tonnage.json("inspect", "model")["files"][0]["problem"] == problem
    assert tonnage.json("diff", "model", "out")["files"] == []


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def test_a_pickle_is_never_run(tonnage, tmp_path):
    members = {"model/data.pkl": pickle.dumps(Touches(tmp_path / "ran")), "model/data/0": b"weights"}
    write(tmp_path / "model.pt", zipped(members))
    assert [one["name"] for one in tonnage.json("inspect", "model.pt")["files"][0]["tensors"]] == ["data/0"]
    assert not (tmp_path / "ran").exists()


def test_another_zip_is_not_taken_for_pytorchs(tonnage, tmp_path):
    write(tmp_path / "model.bin", zipped({"top/data/0": b"text"}))
    assert tonnage.json("inspect", "model.bin")["files"][0]["format"] == ""


def test_a_missing_onnx_data_file_is_named(tonnage, tmp_path):
    write_model(tmp_path, "external.onnx")
    (tmp_path / "weights.data").unlink()
    assert "its data file 'weights.data' is missing" in tonnage("inspect", "external.onnx").stdout


def test_pushing_an_onnx_model_whose_data_is_missing_warns(tonnage, tmp_path):
    write_model(tmp_path, "external.onnx")
    (tmp_path / "weights.data").unlink()
    assert "'weights.data', which is not there" in tonnage("push", "model", "external.onnx").stderr


def test_a_view_is_the_part_of_its_storage_that_it_sees(tonnage, tmp_path):
    write(tmp_path / "views.pt", exports()["views.pt"])
    tensors = {one["name"]: one for one in tonnage.json("inspect", "views.pt")["files"][0]["tensors"]}
    start = tensors["top"]["offset"]
    assert [(one["shape"], one["strides"], one["offset"] - start, one["bytes"]) for one in tensors.values()][
        :3
    ] == [
        ([2, 8], [], 0, 64),
        ([8, 4], [1, 8], 0, 128),
        ([2, 8], [], 64, 64),
    ]
    assert (tensors["fp8"]["dtype"], tensors["fp8"]["shape"], tensors["fp8"]["bytes"]) == (
        "f8_e4m3",
        [3, 5],
        15,
    )


def test_names_stay_text(tonnage, tmp_path):
    name = "\x1b[2J\n::error::x ##[error]y"
    write_gguf(tmp_path / "a.gguf", arrays())
    write_gguf(tmp_path / "b.gguf", arrays() | {name: np.ones(9, np.float32)})
    for command in (["inspect", "b.gguf"], ["diff", "a.gguf", "b.gguf"]):
        text, as_json = tonnage(*command).stdout, tonnage(*command, "--json").stdout
        assert r"\x1b[2J\x0a::error::x" in text
        assert "##[" not in text + as_json
        assert name in [tensor["name"] for tensor in json.loads(as_json)["files"][0]["tensors"]]
