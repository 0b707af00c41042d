"""`inspect` says what an export holds and what it takes, and downloads little to do so."""

import pytest
from support.data import KIB, MIB, stored_size, weights, write
from support.models import CHANGED, MODELS, write_model


def test_stored_sizes_add_up_to_what_the_store_holds(tonnage, tmp_path):
    write_model(tmp_path / "out", "model.safetensors")
    write(tmp_path / "out/cache", bytes(MIB) + weights("bf16", MIB))
    write(tmp_path / "out/copy", (tmp_path / "out/cache").read_bytes())
    local = tonnage.json("inspect", "out")
    tonnage("push", "model", "out")
    stored = tonnage.json("inspect", "model")
    assert (local["is_stored"], stored["is_stored"]) == (False, True)
    assert local["files"] == stored["files"]
    assert 0 < stored_size(tmp_path / ".tonnage/main/packs") - stored["stored_bytes"] < 100
    cache, copy, model = stored["files"]
    assert cache["zero_bytes"] > 0.8 * MIB
    assert copy["stored_bytes"] == 0
    assert sum(tensor["stored_bytes"] for tensor in model["tensors"]) > 0.99 * model["stored_bytes"]


def test_sharing_names_the_artifacts_and_the_tensors(tonnage, tmp_path):
    write_model(tmp_path / "old", "model.safetensors")
    write_model(tmp_path / "new", "model.safetensors", changed=True)
    write_model(tmp_path / "onnx", "model.onnx")
    write(tmp_path / "unrelated", weights("bf16", MIB))
    tonnage("push", "model", "old", "--run", 1)
    tonnage("push", "onnx", "onnx", "--run", 1)
    tonnage("push", "unrelated", "unrelated", "--run", 1)
    local = tonnage.json("inspect", "new")
    tonnage("push", "model", "new", "--run", 2)
    for inspection in (local, tonnage.json("inspect", "model")):
        assert [(one["name"], one["run"]) for one in inspection["shared_with"]] == [
            ("model", "1"),
            ("onnx", "1"),
        ]
        tensors = inspection["files"][0]["tensors"]
        assert [one["name"] for one in tensors if one["shared_bytes"] < one["bytes"]] == [CHANGED]
    assert tonnage.json("inspect", "model", "--no-sharing")["shared_with"] == []


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_table_is_read_without_its_weights(tonnage, tmp_path, name):
    write_model(tmp_path / "out", name)
    tonnage("push", "model", "out")
    inspection = tonnage.json("inspect", "model")
    assert inspection["received_bytes"] < 48 * KIB
    assert sum(len(file["tensors"]) for file in inspection["files"]) >= 14


def test_the_text_shows_the_largest(tonnage, tmp_path):
    for i in range(25):
        write(tmp_path / f"out/file-{i}.txt", "x" * (i + 1))
    text = tonnage("inspect", "out").stdout
    assert text.startswith("out: 25 files, 325 B; would take ")
    assert "file-24.txt" in text
    assert "file-4.txt" not in text
    assert "and 5 no larger" in text
    assert "file-4.txt" in tonnage("inspect", "out", "--all").stdout
    assert not (tmp_path / ".tonnage").exists()


def test_a_path_wins_over_a_name_unless_a_run_is_given(tonnage, tmp_path):
    write(tmp_path / "model", "stored")
    tonnage("push", "model", "model", "--run", 7)
    write(tmp_path / "model", "a local file")
    assert tonnage.json("inspect", "model")["bytes"] == 12
    assert (
        tonnage.json("inspect", "model@7")["bytes"] == tonnage.json("inspect", "model@latest")["bytes"] == 6
    )
    assert "no version before that of run 7" in tonnage("inspect", "model@previous", code=4).stderr
    missing = tonnage("inspect", "modle", code=4).stderr
    assert "'modle' is not a file here" in missing
    assert "did you mean 'model'?" in missing
    assert "does not exist" in tonnage("inspect", "./modle", code=2).stderr


def test_a_local_file_needs_no_store(tonnage, tmp_path):
    write(tmp_path / "file", "text")
    write(tmp_path / "broken/tonnage.json", "junk")
    result = tonnage("inspect", "file", "--store", "broken")
    assert "sharing with stored artifacts is not shown" in result.stderr
    assert result.stdout.startswith("file: 1 file, 4 B")
