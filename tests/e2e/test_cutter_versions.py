"""Version 3 of the cutter also cuts .tflite and .ptn files at their tensors, and moves no other cut."""

import tarfile
import zipfile

import pytest
import safetensors.numpy
from support.binary import REPOSITORY
from support.data import KIB, weights, write
from support.models import CHANGED, archived, arrays, exports, large_tflite

# The sizes of three tensors in the fixture's .tflite.
CONV, DEPTHWISE, HEAD = 4608, 1152, 1024


def files_of_cutter_2():
    """What cutter-2.tar.gz holds. Their weights repeat, to keep it small."""
    patterns = {size: bytes(range(i + 1, 200)) * 2000 for i, size in enumerate((CONV, DEPTHWISE, HEAD))}
    return {
        "model.tflite": large_tflite(patterns),
        "named.pte": exports()["xnnpack.pte"],
        "in-blob.pte": archived("programs")["fp32-in-blob/model.pte"] + bytes(400 * KIB),
    }


@pytest.fixture
def earlier(tonnage, tmp_path):
    with tarfile.open(REPOSITORY / "tests/fixtures/cutter-2.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            write(tmp_path / member.name, archive.extractfile(member).read())
    for name, contents in files_of_cutter_2().items():
        write(tmp_path / "local" / name, contents, 0o644)
    return tonnage.with_env(TONNAGE_STORE=tmp_path / "store", TONNAGE_SCOPE="main")


@pytest.mark.parametrize(
    ("name", "is_cut_alike"), [("named.pte", True), ("in-blob.pte", True), ("model.tflite", False)]
)
def test_a_file_that_version_2_cut_is_still_the_same_file(earlier, name, is_cut_alike):
    assert earlier.json("diff", name, f"local/{name}")["files"] == []
    assert (earlier.json("push", "again", f"local/{name}")["new_bytes"] == 0) == is_cut_alike
    assert earlier.json("diff", name, "again")["files"] == []


def test_a_changed_tensor_is_found_in_a_tflite_that_version_2_cut(earlier, tmp_path):
    contents = bytearray(files_of_cutter_2()["model.tflite"])
    contents[-1000] ^= 1
    write(tmp_path / "local/model.tflite", contents, 0o644)
    earlier("push", "again", "local/model.tflite")
    for side in ("local/model.tflite", "again"):
        [tensor] = earlier.json("diff", "model.tflite", side)["files"][0]["tensors"]
        assert (tensor["change"], tensor["place"]) == ("changed", "main/FULLY_CONNECTED#2.weight")


def test_a_tflite_is_cut_at_its_tensors_and_compared_without_them(tonnage, tmp_path):
    for side, order in {"a": [CONV, DEPTHWISE, HEAD], "b": [HEAD, CONV, DEPTHWISE]}.items():
        write(
            tmp_path / side / "model.tflite",
            large_tflite({size: weights("random", 500 * KIB, size) for size in order}),
        )
        pushed = tonnage.json("push", f"stored {side}", side)
    assert pushed["new_bytes"] < 24 * KIB
    difference = tonnage.json("diff", "stored a", "stored b")
    assert [one["change"] for one in difference["files"][0]["tensors"]] == ["moved"]
    assert difference["received_bytes"] < 64 * KIB


def test_a_ptn_shares_its_tensors_and_gives_them_their_aliases(tonnage, tmp_path):
    contents = safetensors.numpy.save(arrays())
    tonnage("push", "plain", write(tmp_path / "model.safetensors", contents))
    with zipfile.ZipFile(tmp_path / "model.ptn", "w") as package:
        package.writestr("program.ptg", "of a later version")
        package.writestr("program.safetensors", contents)
        package.writestr("aliases.json", f'{{"tied": "{CHANGED}"}}')
    assert tonnage.json("push", "package", "model.ptn")["new_bytes"] < 4 * KIB
    [file] = tonnage.json("inspect", "package")["files"]
    offsets = {one["name"]: one["offset"] for one in file["tensors"]}
    assert (set(offsets), offsets["tied"]) == ({*arrays(), "tied", "program.ptg"}, offsets[CHANGED])
    assert file["problem"] == "its program cannot be read: it is of an unknown version"
