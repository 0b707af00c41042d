"""`diff` names what changed, between any two of local files and stored versions."""

import numpy as np
import onnx
import pytest
from support.data import KIB, MIB, cuda_blob, weights, write
from support.models import (
    CHANGED,
    MODELS,
    arrays,
    write_export,
    write_gguf,
    write_model,
    write_onnx,
    write_safetensors,
)
from support.projects import write_config


def tensor_changes(difference):
    return [(one["change"], one["name"]) for file in difference["files"] for one in file["tensors"]]


@pytest.mark.parametrize("name", MODELS)
def test_exactly_the_changed_tensor_is_named(tonnage, tmp_path, name):
    before = write_model(tmp_path / "a", name)
    after = write_model(tmp_path / "b", name, changed=True)
    [changed] = [new for old, new in zip(before, after, strict=True) if old.contents != new.contents]
    tonnage("push", "model", "a")
    tonnage("push", "model", "b")
    tensors = [one for file in tonnage.json("inspect", "b")["files"] for one in file["tensors"]]
    [expected] = [one["name"] for one in tensors if one["bytes"] == len(changed.contents)]
    assert changed.name in (None, expected)
    # XNNPACK's graph refers to each weight by its hash.
    also = [("changed", "XnnpackBackend#0")] if name == "xnnpack.pte" else []
    for sides in (("a", "b"), ("model@previous", "b"), ("model@previous", "model")):
        difference = tonnage.json("diff", *sides)
        assert tensor_changes(difference) == [*also, ("changed", expected)]
        assert difference["received_bytes"] < 96 * KIB


def test_every_kind_of_change_to_a_tensor(tonnage, tmp_path):
    made = arrays()
    write_gguf(tmp_path / "a.gguf", made)
    made["layers.0.bias"][3] = 1
    made["layers.1.weight"] = made["layers.1.weight"].reshape(512, -1)
    made["layers.2.weight"] = made.pop("layers.2.weight")
    made = {name.replace("quantised", "other name"): array for name, array in made.items()}
    made["extra"] = np.ones(500, np.float32)
    del made["layers.4.weight"]
    write_gguf(tmp_path / "b.gguf", made)
    tonnage("push", "a", "a.gguf")
    tonnage("push", "b", "b.gguf")
    assert tensor_changes(tonnage.json("diff", "a", "b")) == [
        ("changed", "layers.1.weight"),
        ("changed", "layers.0.bias"),
        ("renamed", "other name"),
        ("moved", "layers.2.weight"),
        ("added", "extra"),
        ("removed", "layers.4.weight"),
    ]
    text = tonnage("diff", "a.gguf", "b.gguf").stdout
    assert "  changed  layers.1.weight: f32 [128, 512] -> f32 [512, 128], 262.1 kB, 0 B new\n" in text
    assert "  renamed  quantised -> other name: i8 [3, 5, 7, 32], 3.36 kB\n" in text
    assert "  same     11 tensors\n" in text


def test_reordered_tensors_only_moved(tonnage, tmp_path):
    write_export(tmp_path / "a.pte", "xnnpack.pte")
    write_export(tmp_path / "b.pte", "xnnpack-reordered.pte")
    assert [change for change, _ in tensor_changes(tonnage.json("diff", "a.pte", "b.pte"))] == ["moved"] * 15


def test_every_kind_of_change_to_a_file(tonnage, tmp_path):
    for side, files in {
        "a": {"same": "1", "gone": "2", "old name": "3", "edited": "4", "script": "5"},
        "b": {"same": "1", "came": "6", "deep/new name": "3", "edited": "7", "script": "5"},
    }.items():
        for name, contents in files.items():
            write(tmp_path / side / name, contents, 0o644)
    (tmp_path / "b/script").chmod(0o755)
    (tmp_path / "b/empty").mkdir()
    (tmp_path / "a/link").symlink_to("same")
    (tmp_path / "b/link").symlink_to("script")
    difference = tonnage.json("diff", "a", "b", "--check", code=1)
    assert {file["name"]: file["change"] for file in difference["files"]} == {
        "came": "added",
        "deep/new name": "renamed",
        "edited": "changed",
        "empty": "added",
        "link": "changed",
        "script": "mode",
        "gone": "removed",
    }
    assert (difference["unchanged_files"], difference["new_bytes"]) == (1, 2)
    assert tonnage("diff", "a", "a", "--check").stdout == "a and a are the same\n"


def test_a_lone_files_name_counts_unless_the_file_was_named(tonnage, tmp_path):
    write(tmp_path / "a/one", "same")
    write(tmp_path / "b/two", "same")
    assert [file["change"] for file in tonnage.json("diff", "a", "b")["files"]] == ["renamed"]
    assert tonnage.json("diff", "a/one", "b/two")["files"] == []


def test_tensors_are_followed_from_shard_to_shard(tonnage, tmp_path):
    for side, count in {"a": 2, "b": 3}.items():
        (tmp_path / side).mkdir()
        items = list(arrays(changed=side == "b").items())
        for i in range(count):
            write_safetensors(tmp_path / side / f"{i}-of-{count}.safetensors", dict(items[i::count]))
    tensors = [one for file in tonnage.json("diff", "a", "b")["files"] for one in file["tensors"]]
    assert sorted(one["change"] for one in tensors) == ["changed"] + ["moved"] * 13
    [changed] = [one for one in tensors if one["change"] == "changed"]
    assert (changed["name"], changed["old_file"]) == (CHANGED, "1-of-2.safetensors")


def test_onnx_models_may_share_a_data_file(tonnage, tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        for model in ("decoder", "encoder"):
            made = arrays(changed=(side, model) == ("b", "encoder"))
            made[f"{model}.head"] = made.pop(CHANGED)
            options = {"save_as_external_data": True, "location": f"{model}.data", "convert_attribute": True}
            write_onnx(tmp_path / side / f"{model}.onnx", made, **options)
        join_data_files(tmp_path / side)
    assert tensor_changes(tonnage.json("diff", "a", "b")) == [("changed", "encoder.head")]


def join_data_files(directory):
    first, second = directory / "decoder.data", directory / "encoder.data"
    model = onnx.load(directory / "encoder.onnx", load_external_data=False)
    for tensor in onnx.external_data_helper._get_all_tensors(model):
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = first.name
            elif entry.key == "offset":
                entry.value = str(int(entry.value) + first.stat().st_size)
    write(directory / "encoder.onnx", model.SerializeToString())
    write(first, first.read_bytes() + second.read_bytes())
    second.unlink()


def test_an_onnx_model_can_change_the_tensors_in_the_same_data(tonnage, tmp_path):
    for side, shape in {"a": (192, 512), "b": (512, 192)}.items():
        (tmp_path / side).mkdir()
        made = arrays()
        made[CHANGED] = made[CHANGED].reshape(shape)
        write_onnx(tmp_path / side / "model.onnx", made, save_as_external_data=True, location="data")
    assert tensor_changes(tonnage.json("diff", "a", "b")) == [("changed", CHANGED)]


def rebuild(old, new, ranges):
    """The new bytes, taking from them only what the ranges call changed or added."""
    built = bytearray(old[: len(new)].ljust(len(new), b"?"))
    for one in ranges:
        if one["change"] != "removed":
            source, start = (old, one["old_offset"]) if one["change"] == "moved" else (new, one["offset"])
            built[one["offset"] : one["offset"] + one["bytes"]] = source[start : start + one["bytes"]]
    return built


def bytes_of(change, ranges):
    return sum(one["bytes"] for one in ranges if one["change"] == change)


def test_the_moved_ranges_of_a_real_cuda_blob(tonnage):
    base, fused = cuda_blob("base.blob"), cuda_blob("fused.blob")
    exact = tonnage.json("diff", base, fused)["files"][0]["ranges"]
    assert [one["change"] for one in exact] == ["moved", "moved"]
    assert rebuild(base.read_bytes(), fused.read_bytes(), exact) == fused.read_bytes()

    tonnage("push", "blob", base)
    tonnage("push", "blob", fused)
    stored = tonnage.json("diff", "blob@previous", "blob")
    shifts = [
        [one["offset"] - one["old_offset"] for one in ranges if one["change"] == "moved"]
        for ranges in (exact, stored["files"][0]["ranges"])
    ]
    assert shifts[0] == shifts[1]


@pytest.mark.parametrize("seed", range(6))
def test_ranges_account_for_every_byte(tonnage, tmp_path, seed):
    random = np.random.default_rng(seed)
    parts = [weights("random", int(random.integers(300 * KIB, MIB)), seed=10 * seed + i) for i in range(6)]
    parts.append(bytes(400 * KIB))
    old = b"".join(parts[i] for i in random.permutation(7))
    parts[0] = weights("random", 1000, seed=99)
    new = b"".join(parts[i] for i in random.choice(7, 8))
    for name, contents in {"old": old, "new": new}.items():
        tonnage("push", f"stored {name}", write(tmp_path / name, contents))
    exact, rough = (tonnage.json("diff", f"{where}old", f"{where}new") for where in ("", "stored "))
    assert (exact["exact_ranges"], rough["exact_ranges"]) == (True, False)
    for difference in (exact, rough):
        assert rebuild(old, new, difference["files"][0]["ranges"]) == new
    assert bytes_of("moved", exact["files"][0]["ranges"]) > len(new) / 2


def test_a_change_inside_a_cuda_data_file_is_located(tonnage, tmp_path):
    tensors = write_model(tmp_path / "a", "cuda-blob.ptd")
    write_model(tmp_path / "b", "cuda-blob.ptd", changed=True)
    [blob] = tonnage.json("diff", "a", "b")["files"][0]["tensors"]
    assert blob["name"].endswith("_weights_blob")
    start = sum(len(tensor.contents) for tensor in tensors[:6])
    assert blob["ranges"] == [
        {"change": "changed", "old_offset": start, "offset": start, "bytes": len(tensors[6].contents)}
    ]


def test_the_same_bytes_are_the_same_however_they_were_cut(tonnage, tmp_path):
    for side in "ab":
        write_model(tmp_path / side, "external.onnx")
    (tmp_path / "b/external.onnx").unlink()
    assert [(file["change"], file["name"]) for file in tonnage.json("diff", "a", "b")["files"]] == [
        ("removed", "external.onnx")
    ]


def test_a_pull_request_is_compared_with_main(anywhere, tmp_path):
    write_model(tmp_path / "a", "model.onnx")
    write_model(tmp_path / "b", "model.onnx", changed=True)
    anywhere("push", "model", "a", "--scope", "main")
    anywhere("push", "model", "b", "--scope", "pr-1")
    difference = anywhere.json("diff", "model@previous", "model", "--scope", "pr-1")
    assert tensor_changes(difference) == [("changed", CHANGED)]


def test_check_determinism_reports_what_differs(tonnage, tmp_path):
    write_model(tmp_path / "first", "model.safetensors")
    write_model(tmp_path / "second", "model.safetensors", changed=True)
    runs = {
        "steady": 'cp first/* "$OUT"',
        "unsteady": 'if [ -e ran ]; then cp second/* "$OUT"; else cp first/* "$OUT"; touch ran; fi',
        "once": 'mkdir made; cp first/* "$OUT"',
    }
    write_config(
        tmp_path, configs={name: {"run": run} for name, run in runs.items()}, cache={"fingerprint": []}
    )
    tonnage("run", "--configs", "steady")
    result = tonnage.json("run", "--check-determinism")
    assert {cell["status"] for cell in result["cells"]} == {"passed"}
    findings = {
        cell["config"]: (one["level"], one["message"]) for cell in result["cells"] for one in cell["findings"]
    }
    assert findings["steady"] == ("note", "a second export gave the same bytes")
    assert findings["unsteady"][0] == findings["once"][0] == "warn"
    assert f"differs in model.safetensors ({CHANGED})" in findings["unsteady"][1]
    assert "could not be compared: it failed in export" in findings["once"][1]
    assert tonnage.json("diff", "m/unsteady", "first")["files"] == []
