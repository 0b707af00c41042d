"""`diff --values` agrees with NumPy, or says why it has no figure."""

import re
import resource
import struct

import gguf
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support.binary import measures_memory
from support.data import KIB, MIB, write
from support.models import archived, names_in, unpack, write_safetensors

from bench.gguf_files import finish_gguf

FIGURES = ("max_abs_error", "rms_error", "cosine", "nan", "inf")
XNNPACK_PLACES = {"conv": "forward/conv2d#0.weight", "depthwise": "forward/depthwise_conv2d#0.weight"} | {
    layer: f"forward/fully_connected#{i}.weight"
    for i, layer in enumerate(["query", "key", "value", "up", "down"])
}
LITERT_PLACES = {"conv": "main/CONV_2D#0.weight", "depthwise": "main/DEPTHWISE_CONV_2D#0.weight"} | {
    layer: f"main/FULLY_CONNECTED#{i}.weight" for i, layer in enumerate(["first", "second", "head"])
}


def noise(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(dtype)


def by_numpy(old, new, rel=1e-9):
    old, new = (np.asarray(one, np.float64).ravel() for one in (old, new))
    finite = np.isfinite(old) & np.isfinite(new)
    a, b = old[finite], new[finite]
    figures = (
        np.abs(b - a).max(),
        np.sqrt(np.mean((b - a) ** 2)),
        a @ b / np.linalg.norm(a) / np.linalg.norm(b),
    )
    return pytest.approx((*figures, np.isnan(new).sum(), np.isinf(new).sum()), rel=rel, abs=1e-30)


def measured(difference, key=lambda one: one["old_name"] or one["name"]):
    tensors = (one for file in difference["files"] for one in file["tensors"] if one["values"])
    return {key(one): one["values"] for one in tensors}


def figures(values):
    return tuple(values[name] for name in FIGURES)


def compare(tonnage, tmp_path, old, new):
    write_safetensors(tmp_path / "a.safetensors", old)
    write_safetensors(tmp_path / "b.safetensors", new)
    return measured(tonnage.json("diff", "a.safetensors", "b.safetensors", "--values"))


def check_matrices(found, old, new):
    """Each matrix that differs has NumPy's figures, but for the rounding of the exporter's own arithmetic."""
    changed = [layer for layer in old if not np.allclose(old[layer], new[layer], rtol=1e-6, atol=0)]
    assert {layer for layer in old if layer in found} == set(changed)
    for layer in changed:
        assert figures(found[layer]) == by_numpy(old[layer], new[layer], rel=1e-3)


def test_floats_agree_with_numpy_wherever_they_are(anywhere, tmp_path):
    old = {"large": noise(1500, 3001), "half": noise(1003), "wide": noise(77, dtype="d"), "same": noise(9)}
    new = old | {"large": old["large"] + noise(1500, 3001, seed=1) / 100, "half": old["half"].astype("e")}
    new["wide"] = old["wide"] + 1e-12
    new["large"][[3, 700, 1499], [0, 5, 3000]] = np.nan, -np.inf, np.nan
    old["large"][9, 9] = np.inf
    for name, made in {"a": old, "b": new}.items():
        write_safetensors(tmp_path / f"{name}.safetensors", made)
        anywhere("push", name, f"{name}.safetensors")
    for sides in (
        ("a.safetensors", "b.safetensors"),
        ("a", "b.safetensors"),
        ("a.safetensors", "b"),
        ("a", "b"),
    ):
        found = measured(anywhere.json("diff", *sides, "--values"))
        assert list(found) == ["large", "half", "wide"]
        for name, values in found.items():
            assert figures(values) == by_numpy(old[name], new[name])
        assert (found["large"]["old_nan"], found["large"]["old_inf"]) == (0, 1)


def test_the_worst_come_first_and_nans_before_all(tonnage, tmp_path):
    old = {name: noise(100, seed=i) for i, name in enumerate("abcd")}
    new = {
        name: old[name] * np.float32(factor) for name, factor in zip("abcd", (1.01, 1, 1.5, 1.1), strict=True)
    }
    new["b"][7] = np.nan
    assert list(compare(tonnage, tmp_path, old, new)) == ["b", "c", "d", "a"]
    lines = tonnage("diff", "a.safetensors", "b.safetensors", "--values").stdout.splitlines()
    listed = [line for line in lines if line.startswith("values")]
    assert listed[0] == "values   b: 1 NaN (was 0), max error 0, RMS error 0 (0%), cosine 1.000000"
    assert [line.split()[1] for line in listed] == ["b:", "c:", "d:", "a:"]


def test_what_cannot_be_compared_has_a_reason_and_no_figure(tonnage, tmp_path):
    old = {
        "shape": noise(4, 6),
        "int8": noise(8),
        "nan": noise(3),
        "vast": np.array([1e200]),
        "zeros": np.zeros(4, "f"),
    }
    new = {"shape": np.full((6, 4), np.inf, "f"), "int8": np.ones(8, "b"), "nan": np.full(3, np.nan, "f")}
    new |= {"vast": np.array([-1e200]), "zeros": np.ones(4, "f"), "added": np.array([1, np.nan], "e")}
    found = compare(tonnage, tmp_path, old, new)
    assert {name: (one["problem"], *figures(one)) for name, one in found.items()} == {
        "shape": ("the shapes differ", None, None, None, 0, 24),
        "int8": ("the file gives no scales for its i8", None, None, None, 0, 0),
        "nan": ("no element is finite on both sides", None, None, None, 3, 0),
        "vast": ("its values are too large to square", None, None, None, 0, 0),
        "added": ("it has no old tensor to be compared with", None, None, None, 1, 0),
        "zeros": ("", 1, 1, None, 0, 0),
    }


def test_integers_without_scales_are_compared_as_stored(tonnage, tmp_path):
    old, new = np.arange(-50, 50, dtype="b"), np.arange(50, -50, -1, dtype="b")
    values = compare(tonnage, tmp_path, {"w": old}, {"w": new})["w"]
    assert (figures(values), values["unscaled"]) == (by_numpy(old, new), True)


@pytest.mark.parametrize("kind", ["BF16", "F16", "Q8_0", "Q4_0", "Q5_0"])
def test_gguf_blocks_agree_with_its_package(tonnage, tmp_path, kind):
    floats, kind = noise(700, 320), gguf.GGMLQuantizationType[kind]
    blocks = gguf.quantize(floats, kind)
    write_safetensors(tmp_path / "a.safetensors", {"w": floats})
    writer = gguf.GGUFWriter(tmp_path / "b.gguf", "llama")
    writer.add_tensor("w", blocks, raw_dtype=kind)
    finish_gguf(writer)
    values = measured(tonnage.json("diff", "a.safetensors", "b.gguf", "--values"))["w"]
    if kind.name == "Q5_0":
        assert (values["problem"], values["rms_error"]) == ("tonnage cannot read the values of q5_0", None)
    else:
        assert figures(values) == by_numpy(floats, gguf.dequantize(blocks, kind))


@pytest.mark.parametrize("before", ["fp32", "fp32-external", "int8-in-blob"])
@pytest.mark.parametrize(
    "after", ["int8", "int8-per-tensor", "int8-dynamic", "8da4w", "8da4w-external", "fp32-in-blob"]
)
def test_xnnpack_weights_pair_by_place_and_agree_with_pytorch(tonnage, tmp_path, before, after):
    old, new = unpack(tmp_path / "a", "programs", before), unpack(tmp_path / "b", "programs", after)
    tonnage("push", "stored", "b")
    for side in ("b", "stored"):
        found = measured(tonnage.json("diff", "a", side, "--values"), key=lambda one: one["place"])
        check_matrices(
            {layer: found[place] for layer, place in XNNPACK_PLACES.items() if place in found}, old, new
        )


def test_a_native_packages_int4_agrees_with_pytorch(tonnage, tmp_path):
    old, new = unpack(tmp_path / "a", "programs", "native"), unpack(tmp_path / "b", "programs", "native-int4")
    found = measured(tonnage.json("diff", "a", "b", "--values"))
    check_matrices({name.removesuffix(".weight"): one for name, one in found.items()}, old, new)


@pytest.mark.parametrize("name", names_in("litert")[1:])
def test_litert_agrees_with_its_interpreter(tonnage, tmp_path, name):
    old, new = unpack(tmp_path / "a", "litert", "fp32"), unpack(tmp_path / "b", "litert", name)
    found = measured(tonnage.json("diff", "a", "b", "--values"), key=lambda one: one["place"])
    check_matrices(
        {layer: found[place] for layer, place in LITERT_PLACES.items() if place in found}, old, new
    )


@pytest.mark.parametrize("name", names_in("onnx")[1:])
def test_quantised_onnx_agrees_with_onnx_runtime(tonnage, tmp_path, name):
    floats, quantised = unpack(tmp_path / "a", "onnx", "fp32"), unpack(tmp_path / "b", "onnx", name)
    tonnage("push", "stored", "b")
    check_matrices(measured(tonnage.json("diff", "a", "b", "--values")), floats, quantised)
    check_matrices(
        measured(tonnage.json("diff", "stored", "a", "--values"), lambda one: one["name"]), quantised, floats
    )


def save_onnx(path, nodes, tensors, **options):
    protos = [numpy_helper.from_array(array, name) for name, array in tensors.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", [], [], protos)), path, **options)


def save_qdq(path, integers, scales, zero_points, **attributes):
    node = helper.make_node("DequantizeLinear", ["w", "scales", "zero_points"], ["y"], **attributes)
    save_onnx(path, [node], {"w": integers, "scales": scales, "zero_points": zero_points})


@pytest.mark.parametrize("block", [0, 16])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_scales_apply_along_any_axis_and_across_windows(tonnage, tmp_path, axis, block):
    random = np.random.default_rng(0)
    integers = random.integers(-128, 128, (35, 67, 41), np.int8)
    shape = list(integers.shape) if block else [1, 1, 1]
    shape[axis] = -(-integers.shape[axis] // (block or 1))
    scales, zero_points = random.random(shape, np.float32), random.integers(-9, 9, shape, np.int8)
    stored = (one if block else one.ravel() for one in (scales, zero_points))
    save_qdq(tmp_path / "b.onnx", integers, *stored, axis=axis, block_size=block)
    save_onnx(tmp_path / "a.onnx", [], {"w": noise(*integers.shape)})
    spread = np.arange(integers.shape[axis]) // (block or 1)
    expected = (integers.astype("d") - zero_points.take(spread, axis)) * scales.take(spread, axis)
    values = measured(tonnage.json("diff", "a.onnx", "b.onnx", "--values"))["w"]
    assert figures(values) == by_numpy(noise(*integers.shape), expected)


def test_the_same_integers_under_another_scale_have_changed(tonnage, tmp_path):
    integers = np.arange(-99, 99, dtype="b")
    for name, scale in {"a": 0.5, "b": 2}.items():
        save_qdq(tmp_path / f"{name}.onnx", integers, np.float32(scale), np.int8(0))
    values = measured(tonnage.json("diff", "a.onnx", "b.onnx", "--values"))["w"]
    assert figures(values) == by_numpy(integers * 0.5, integers * 2.0)


def on_every_side(tonnage):
    """Yields the difference between the directories a and b, local and stored."""
    for name in "ab":
        tonnage("push", f"stored-{name}", name)
    for old in ("a", "stored-a"):
        for new in ("b", "stored-b"):
            yield tonnage.json("diff", old, new, "--values")


def changes(difference):
    tensors = (one for file in difference["files"] for one in file["tensors"] if one["type"] != "blob")
    return sorted((one["change"], one["place"] or one["name"]) for one in tensors)


@pytest.mark.parametrize(("scale", "zero_point"), [(2, 0), (0.5, 3)])
def test_integers_in_an_unchanged_data_file_change_with_their_scale(tonnage, tmp_path, scale, zero_point):
    integers = np.arange(4096).astype("b")
    node = helper.make_node("DequantizeLinear", ["w", "s", "z"], ["y"])
    for side, (s, z) in {"a": (0.5, 0), "b": (scale, zero_point)}.items():
        (tmp_path / side).mkdir()
        tensors = {"w": integers, "s": np.float32(s), "z": np.int8(z)}
        save_onnx(tmp_path / side / "m.onnx", [node], tensors, save_as_external_data=True, location="data")
    assert (tmp_path / "a/data").read_bytes() == (tmp_path / "b/data").read_bytes()
    expected = by_numpy(integers * 0.5, (integers.astype("d") - zero_point) * scale)
    for difference in on_every_side(tonnage):
        assert figures(measured(difference)["w"]) == expected


def rewire(tonnage, directory, sources):
    """Makes the graph of each layer in `sources` read another layer's weight, and leaves the data alone."""
    files = tonnage.json("inspect", directory.name)["files"]
    keys = {one["place"]: one["name"].encode() for file in files for one in file["tensors"]}
    swaps = {keys[XNNPACK_PLACES[layer]]: keys[XNNPACK_PLACES[other]] for layer, other in sources.items()}
    contents = (directory / "model.pte").read_bytes()
    start = contents.index(b"XH00")
    graphs = re.sub(b"|".join(swaps), lambda found: swaps[found[0]], contents[start:])
    write(directory / "model.pte", contents[:start] + graphs)


@pytest.mark.parametrize("export", ["fp32", "fp32-external"])
@pytest.mark.parametrize("sources", [{"value": "query"}, {"query": "value", "value": "query"}])
def test_tied_and_swapped_weights_change_in_their_places(tonnage, tmp_path, export, sources):
    old = unpack(tmp_path / "a", "programs", export)
    unpack(tmp_path / "b", "programs", export)
    rewire(tonnage, tmp_path / "b", sources)
    for difference in on_every_side(tonnage):
        assert changes(difference) == [("changed", XNNPACK_PLACES[layer]) for layer in sources]
        found = measured(difference, key=lambda one: one["place"])
        assert not any(name.startswith("XnnpackBackend") for name in measured(difference))
        for layer, other in sources.items():
            assert figures(found[XNNPACK_PLACES[layer]]) == by_numpy(old[layer], old[other])


def follow(contents, at):
    return at + struct.unpack_from("<I", contents, at)[0]


def flat_field(contents, table, number):
    """Returns where a field of a FlatBuffer's table is."""
    layout = table - struct.unpack_from("<i", contents, table)[0]
    return table + struct.unpack_from("<H", contents, layout + 4 + 2 * number)[0]


def flat_tables(contents, table, number):
    vector = follow(contents, flat_field(contents, table, number))
    return [
        follow(contents, vector + 4 + 4 * i) for i in range(struct.unpack_from("<I", contents, vector)[0])
    ]


def xnnpack_matrix_ids(contents):
    """Returns where each fully_connected node of the first graph that has several names its matrix."""
    for header in re.finditer(b"XH00", contents):
        graph = header.start() - 4 + struct.unpack_from("<I", contents, header.start() + 6)[0]
        nodes = flat_tables(contents, follow(contents, graph), 1)
        layers = [node for node in nodes if contents[flat_field(contents, node, 0)] == 2]
        if len(layers) > 1:
            break
    return [flat_field(contents, follow(contents, flat_field(contents, node, 1)), 1) for node in layers]


def litert_matrix_ids(contents):
    """Returns where each node with three inputs names its second."""
    nodes = flat_tables(contents, flat_tables(contents, follow(contents, 0), 2)[0], 3)
    inputs = [follow(contents, flat_field(contents, node, 1)) for node in nodes]
    return [at + 8 for at in inputs if contents[at] == 3]


@pytest.mark.parametrize(
    ("family", "export", "find_ids"),
    [
        ("programs", "fp32", xnnpack_matrix_ids),
        ("programs", "fp32-in-blob", xnnpack_matrix_ids),
        ("litert", "fp32", litert_matrix_ids),
    ],
)
def test_a_matrix_that_two_nodes_read_has_both_places(tonnage, tmp_path, family, export, find_ids):
    for side in "ab":
        unpack(tmp_path / side, family, export)
    [path] = (tmp_path / "b").iterdir()
    contents = bytearray(path.read_bytes())
    first, second = find_ids(contents)[-2:]
    contents[second : second + 4] = contents[first : first + 4]
    write(path, contents)
    old, new = (
        {
            one["place"]: one["offset"]
            for one in tonnage.json("inspect", side)["files"][0]["tensors"]
            if one["place"].endswith(".weight")
        }
        for side in "ab"
    )
    assert new.keys() == old.keys()
    [tied] = [place for place in old if new[place] != old[place]]
    assert list(new.values()).count(new[tied]) == 2
    assert tied in [place for _, place in changes(tonnage.json("diff", "a", "b"))]


def save_chain(path, names, matrices):
    nodes = [helper.make_node("MatMul", [f"x{i}", name], [f"x{i + 1}"]) for i, name in enumerate(names)]
    save_onnx(path, nodes, dict(zip(names, matrices, strict=True)))


@pytest.mark.parametrize("name", ["onnx::MatMul_{}", "val_{}", "{}", "val_{}_quantized", "_frozen_param{}"])
def test_renumbered_weights_keep_their_partners(tonnage, tmp_path, name):
    old = [noise(8, 8, seed=i) for i in range(4)]
    new = [*old[:2], old[2] * 2, old[3]]
    save_chain(tmp_path / "a.onnx", [name.format(i) for i in range(8, 12)], old)
    save_chain(tmp_path / "b.onnx", [name.format(i) for i in range(9, 13)], new)
    difference = tonnage.json("diff", "a.onnx", "b.onnx", "--values")
    assert changes(difference) == [("changed", name.format(11))]
    assert figures(measured(difference)[name.format(10)]) == by_numpy(old[2], new[2])


def test_numbered_weights_pair_by_shape_only_if_the_counts_agree(tonnage, tmp_path):
    old = [noise(8, 8), noise(8, seed=1), noise(8, 8, seed=2), noise(8, seed=3)]
    for side, made in {"a": old, "b": [one.astype("e") for one in (noise(8, seed=4), *old)]}.items():
        write_safetensors(
            tmp_path / f"{side}.safetensors", {f"constant#{i}": one for i, one in enumerate(made)}
        )
    difference = tonnage.json("diff", "a.safetensors", "b.safetensors", "--values")
    kinds = {"added": (0, 2, 4), "changed": (1, 3), "removed": (1, 3)}
    assert changes(difference) == [
        (kind, f"constant#{i}") for kind, numbers in kinds.items() for i in numbers
    ]
    assert figures(measured(difference, lambda one: one["name"])["constant#3"]) == by_numpy(
        old[2], old[2].astype("e")
    )


def test_numbers_that_stayed_the_same_pair_across_shapes(tonnage, tmp_path):
    for side, width in {"a": 4, "b": 8}.items():
        save_chain(tmp_path / f"{side}.onnx", ["val_3", "val_9"], [noise(2, width), noise(2, 2 * width)])
    assert changes(tonnage.json("diff", "a.onnx", "b.onnx")) == [("changed", "val_3"), ("changed", "val_9")]


def test_infinities_and_nans_that_move_rank_above_errors(tonnage, tmp_path):
    old = {"far": [1, 2], "sign": [np.inf, 1], "mask": [0, -np.inf, np.nan, 0, 1], "kept": [np.nan, 1]}
    new = {"far": [9, -9], "sign": [-np.inf, 1], "mask": [-np.inf, 0, 0, np.nan, 1], "kept": [np.nan, 2]}
    found = compare(tonnage, tmp_path, *({k: np.array(v, "f") for k, v in one.items()} for one in (old, new)))
    ranked = [(name, one["nonfinite_mismatches"]) for name, one in found.items()]
    assert ranked == [("mask", 4), ("sign", 1), ("far", 0), ("kept", 0)]
    text = tonnage("diff", "a.safetensors", "b.safetensors", "--values").stdout
    assert "sign: 1 inf (was 1), NaN or inf differs at 1 position, max error 0" in text


def test_extreme_tensors_never_read_as_unchanged(tonnage, tmp_path):
    old = {"i": np.array([2**60, -(2**63)]), "u": np.array([2**64 - 1], "Q"), "tiny": np.array([1e-200])}
    new = {"i": old["i"] + 1, "u": old["u"] - np.uint64(2), "tiny": -old["tiny"]}
    save_onnx(tmp_path / "a.onnx", [], old | {"empty": np.zeros((0, 3), "f")})
    save_onnx(tmp_path / "b.onnx", [], new | {"empty": np.zeros((0, 3), "e")})
    found = measured(tonnage.json("diff", "a.onnx", "b.onnx", "--values"))
    assert {
        name: (one["max_abs_error"], one["rms_error"], one["problem"]) for name, one in found.items()
    } == {
        "i": (1, 1, ""),
        "u": (2, 2, ""),
        "tiny": (None, None, "its errors are too small to square"),
        "empty": (None, None, "it has no elements"),
    }


def test_scales_that_do_not_fit_give_no_figure(tonnage, tmp_path):
    save_onnx(tmp_path / "a.onnx", [], {"w": noise(4, 6)})
    save_qdq(tmp_path / "b.onnx", np.ones((4, 6), "b"), np.ones(4, "f"), np.zeros(4, "b"), axis=1)
    values = measured(tonnage.json("diff", "a.onnx", "b.onnx", "--values"))["w"]
    assert (values["problem"], *figures(values)) == ("its scales do not match its shape", *[None] * 5)


def test_scales_in_an_absent_file_give_no_figure(tonnage, tmp_path):
    unpack(tmp_path / "a", "programs", "fp32")
    contents = archived("programs")["8da4w/model.pte"]
    # The program lists its named data before the graphs that refer to it.
    write(tmp_path / "b/model.pte", contents.replace(b"scale_", b"other_", 5))
    found = measured(tonnage.json("diff", "a", "b", "--values"), key=lambda one: one["place"])
    assert found[XNNPACK_PLACES["up"]]["problem"] == "its scales are in a file that is not here"


def test_a_transposed_matrix_is_compared_in_bands(tonnage, tmp_path):
    old = noise(4200, 4100)
    new = old.astype("e")
    save_onnx(tmp_path / "a.onnx", [helper.make_node("Gemm", ["x", "w"], ["y"], transB=1)], {"w": old})
    save_onnx(tmp_path / "b.onnx", [helper.make_node("MatMul", ["x", "w"], ["y"])], {"w": new.T})
    assert figures(measured(tonnage.json("diff", "a.onnx", "b.onnx", "--values"))["w"]) == by_numpy(old, new)


def test_only_what_differs_is_downloaded(tonnage, tmp_path):
    old = {f"w{i}": noise(MIB // 2, seed=i) for i in range(6)}
    new = old | {"w3": old["w3"].copy()}
    new["w3"][1000] += 1
    compare(tonnage, tmp_path, old, new)
    for name in "ab":
        tonnage("push", name, f"{name}.safetensors")
    # The cosine needs the changed tensor once, unless a local side has it.
    for sides, most in {("a", "b"): 2 * MIB + 256 * KIB, ("a", "b.safetensors"): 256 * KIB}.items():
        difference = tonnage.json("diff", *sides, "--values")
        assert figures(measured(difference)["w3"]) == by_numpy(old["w3"], new["w3"])
        assert difference["received_bytes"] < most


def test_large_local_models_differ_in_the_same_way_without_being_hashed(tonnage, tmp_path):
    old = {f"w{i}": noise(4 * MIB, seed=i) for i in range(5)}
    new = {"renamed" if name == "w4" else name: one.copy() for name, one in old.items()}
    new["w1"][-1] = 7
    assert figures(compare(tonnage, tmp_path, old, new)["w1"]) == by_numpy(old["w1"], new["w1"])
    hashed, unhashed = (
        tonnage.json("diff", "a.safetensors", "b.safetensors", *more) for more in ([], ["--values"])
    )
    for difference in (hashed, unhashed):
        changes = {one["name"]: one["change"] for one in difference["files"][0]["tensors"]}
        assert changes == {"w1": "changed", "renamed": "renamed"}
    assert (hashed["new_bytes"] > 0, unhashed["new_bytes"]) == (True, None)
    assert tonnage.json("diff", "a.safetensors", "a.safetensors", "--values", "--check")["files"] == []


@measures_memory
def test_memory_does_not_grow_with_a_tensor(tonnage, tmp_path):
    size = 1024 * MIB
    header = b'{"w":{"dtype":"F32","shape":[%d],"data_offsets":[0,%d]}}' % (size // 4, size)
    for name, value in {"a": 1, "b": 3}.items():
        with (tmp_path / name).open("wb") as file:
            file.write(struct.pack("<Q", len(header)) + header + struct.pack("<f", value))
            file.truncate(8 + len(header) + size)

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (size // 2, size // 2))

    values = measured(tonnage.json("diff", "a", "b", "--values", preexec_fn=limit_memory))["w"]
    assert figures(values) == (2, 2 / 2**14, 1, 0, 0)
