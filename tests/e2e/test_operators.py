"""Operators and totals are what each format's own tools count, and `diff` leads with them."""

import re
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper
from support.data import write
from support.models import archived, arrays, names_in, operators_of, unpack, write_safetensors

PROGRAMS = [name for name in names_in("programs") if not name.startswith("native")]


def counts(reply, delegate="", field="count"):
    return {
        one["name"]: one[field] for one in reply["operators"] if one["delegate"] == delegate and one[field]
    }


def onnx_operators(graph):
    found = Counter(node.op_type for node in graph.node)
    for attribute in (one for node in graph.node for one in node.attribute):
        for subgraph in (attribute.g, *attribute.graphs):
            found += onnx_operators(subgraph)
    return found


def nested_onnx(path, activation):
    def graph(*nodes):
        return helper.make_graph(nodes, "g", [], [])

    def node(op_type, **attributes):
        return helper.make_node(op_type, ["x"], ["y"], **attributes)

    loop = node("Loop", body=graph(node(activation), node(activation), node("Add")))
    branches = node("If", then_branch=graph(loop), else_branch=graph(node("Add")))
    model = helper.make_model(graph(branches, node("Mine", domain="me", bodies=[graph(node("Abs"))] * 2)))
    model.functions.append(helper.make_function("me", "Mine", [], [], [node("Neg")], []))
    onnx.save(model, path)
    return onnx_operators(model.graph)


def test_onnx_operators_are_counted_in_subgraphs_too(tonnage, tmp_path):
    before, after = nested_onnx(tmp_path / "a.onnx", "Relu"), nested_onnx(tmp_path / "b.onnx", "Gelu")
    difference = tonnage.json("diff", "a.onnx", "b.onnx")
    assert (counts(difference, field="old_count"), counts(difference)) == (before, after)
    assert difference["why"] == "Gelu ×2 added; Relu ×2 removed"  # noqa: RUF001


@pytest.mark.parametrize("name", names_in("onnx"))
def test_quantised_onnx_has_the_operators_that_onnx_counts(tonnage, tmp_path, name):
    unpack(tmp_path / "m", "onnx", name)
    assert counts(tonnage.json("inspect", "m")) == onnx_operators(onnx.load(tmp_path / "m/model.onnx").graph)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_programs_operators_are_those_that_executorch_reports(tonnage, tmp_path, name):
    unpack(tmp_path / "m", "programs", name)
    expected = operators_of("programs", name)
    tonnage("push", "stored", "m")
    for subject in ("m", "stored"):
        found = tonnage.json("inspect", subject)
        assert [file["problem"] for file in found["files"] if file["problem"]] == []
        assert counts(found) == expected["kernels"]
        # The report is of the graph before it is emitted, where getitem picks a result and runs nothing.
        reported = {key: count for key, count in expected["reported"].items() if key != "getitem"}
        assert {
            re.sub(r"::(.*)\.out", r"_\1_default", key): n for key, n in counts(found).items()
        } == reported
        assert found["delegates"] == [{"name": "XnnpackBackend", "calls": expected["delegate_calls"]}]
        nodes = {"xnn" + key.replace("_", ""): n for key, n in counts(found, "XnnpackBackend").items()}
        assert nodes == {key.lower(): count for key, count in expected["xnnpack"].items()}


@pytest.mark.parametrize("name", names_in("litert"))
def test_litert_operators_are_those_of_its_interpreter(tonnage, tmp_path, name):
    unpack(tmp_path / "m", "litert", name)
    assert counts(tonnage.json("inspect", "m")) == operators_of("litert", name)


def test_a_native_package_lists_its_tensors_and_operators(tonnage, tmp_path):
    expected = unpack(tmp_path / "m", "programs", "native")
    found = tonnage.json("inspect", "m")
    tensors = {one["name"]: one for one in found["files"][0]["tensors"]}
    contents = (tmp_path / "m/model.ptn").read_bytes()
    for layer, array in expected.items():
        tensor = tensors[f"{layer}.weight"]
        assert (tensor["dtype"], tuple(tensor["shape"])) == ("f32", array.shape)
        assert contents[tensor["offset"] :][: tensor["bytes"]] == array.tobytes()
    assert (counts(found)["aten::convolution.default"], counts(found)["aten::linear.default"]) == (2, 5)


def test_an_operator_that_leaves_the_delegate_is_named(tonnage, tmp_path):
    unpack(tmp_path / "a", "programs", "fp32")
    unpack(tmp_path / "b", "programs", "gelu-outside")
    text = tonnage("diff", "a", "b").stdout
    assert "\nwhy      gelu ×2 left the XNNPACK delegate\n" in text  # noqa: RUF001
    assert "\noperator aten::gelu.out outside any delegate: 0 -> 2 (+2)\n" in text
    assert "\noperator gelu in XNNPACK: 2 -> 0 (-2)\n" in text
    assert re.search(r"\naten::gelu.out +none +2\n", tonnage("inspect", "b").stdout)


def test_lost_quantisation_is_the_first_thing_said(tonnage, tmp_path):
    matrices = unpack(tmp_path / "a", "programs", "int8")
    unpack(tmp_path / "b", "programs", "fp32")
    lines = tonnage("diff", "a", "b").stdout.splitlines()
    assert re.fullmatch(r"why +6\.\d+ kB of weights went from i8 to f32", lines[2])
    assert [line.split()[1] for line in lines[3:7]] == ["blob:", "f32:", "i32:", "i8:"]
    [total] = [one for one in tonnage.json("diff", "a", "b")["dtypes"] if one["dtype"] == "i8"]
    assert (total["old_bytes"], total["bytes"]) == (sum(one.size for one in matrices.values()), 0)


def test_another_delegate_is_named_and_counted(tonnage, tmp_path):
    contents = archived("programs")["fp32/model.pte"]
    write(tmp_path / "m.pte", contents.replace(b"XnnpackBackend", b"SomeNpuBackend"))
    found = tonnage.json("inspect", "m.pte")
    assert found["delegates"] == [{"name": "SomeNpuBackend", "calls": 4}]
    assert {one["delegate"] for one in found["operators"]} == {""}


def test_an_unreadable_xnnpack_graph_costs_only_its_detail(tonnage, tmp_path):
    contents = archived("programs")["fp32/model.pte"]
    write(tmp_path / "whole.pte", contents)
    write(tmp_path / "later.pte", contents.replace(b"XH00", b"XH99"))
    whole, later = (tonnage.json("inspect", name)["files"][0] for name in ("whole.pte", "later.pte"))
    assert later["problem"] == "an XNNPACK graph cannot be read: its header is of an unknown version"
    assert [one["offset"] for one in later["tensors"]] == [one["offset"] for one in whole["tensors"]]


@pytest.mark.parametrize(
    ("export", "damage", "why"),
    [
        ("fp32", lambda whole: whole[:9000], "does not parse: it ends "),
        ("fp32-external", lambda whole: whole[:3000], "does not parse: it ends "),
        ("fp32", lambda _: b"", "does not parse: it is in no format that tonnage knows"),
        ("fp32", lambda whole: whole.replace(b"XH00", b"XH99"), "cannot be read in full: an XNNPACK graph"),
    ],
)
def test_a_model_that_does_not_parse_gives_no_totals(tonnage, tmp_path, export, damage, why):
    for side in "ab":
        unpack(tmp_path / side, "programs", export)
    write(tmp_path / "b/model.pte", damage((tmp_path / "a/model.pte").read_bytes()))
    for side, sides in {"new": "ab", "old": "ba"}.items():
        difference = tonnage.json("diff", *sides)
        assert difference["why"].startswith(f"the {side} model.pte {why}")
        assert difference["dtypes"] == difference["operators"] == difference["delegates"] == []


def test_totals_cover_the_files_that_did_not_change(tonnage, tmp_path):
    for side, size in {"a": 100, "b": 300}.items():
        (tmp_path / side).mkdir()
        write_safetensors(tmp_path / side / "same.safetensors", arrays())
        write_safetensors(tmp_path / side / "other.safetensors", {"extra": np.ones(size, np.float32)})
        tonnage("push", f"stored {side}", side)
    floats = sum(one.nbytes for one in arrays().values() if one.dtype == np.float32)
    for sides in (("a", "b"), ("stored a", "b"), ("a", "stored b"), ("stored a", "stored b")):
        [total] = [one for one in tonnage.json("diff", *sides)["dtypes"] if one["dtype"] == "f32"]
        assert (total["old_bytes"], total["bytes"]) == (floats + 400, floats + 1200)


def test_a_shortened_list_shows_removals_beside_additions(tonnage, tmp_path):
    for side, size in {"a": 100, "b": 900}.items():
        made = {f"{side}{i}": np.full(size + i, i + 1, np.float32) for i in range(50)}
        write_safetensors(tmp_path / f"{side}.safetensors", made)
    lines = tonnage("diff", "a.safetensors", "b.safetensors").stdout.splitlines()
    assert Counter(line.split()[0] for line in lines if line.startswith("  ")) == {
        "added": 10,
        "removed": 10,
        "...": 1,
    }
