"""How few bytes and requests a transfer takes."""

import random

import pytest
from support.binary import measures_memory
from support.data import MIB, cuda_blob, digest, stored_size, weights, write
from support.projects import only_cell


@pytest.mark.parametrize("offset", range(4))
@pytest.mark.parametrize(
    ("kind", "limit"), [("bf16", 0.68), ("fp16", 0.86), ("fp32", 0.85), ("widened", 0.35), ("random", 1.002)]
)
def test_stored_size_at_any_byte_offset(tonnage, tmp_path, kind, limit, offset):
    pushed = tonnage.json("push", "m", write(tmp_path / "w", b"h" * offset + weights(kind, 8 * MIB)))
    assert stored_size(tmp_path / ".tonnage") <= pushed["sent_bytes"] <= limit * pushed["bytes"]


@pytest.mark.parametrize("name", ["base", "another"])
def test_real_cuda_blobs(anywhere, tmp_path, name):
    base = anywhere.json("push", "base", cuda_blob("base.blob"))
    fused = anywhere.json("push", name, cuda_blob("fused.blob"))
    assert base["sent_bytes"] <= 0.69 * base["bytes"]
    assert fused["sent_bytes"] <= 0.03 * fused["bytes"]
    anywhere("pull", name, "out")
    assert digest(tmp_path / "out/fused.blob") == digest(cuda_blob("fused.blob"))


@measures_memory
def test_a_gibibyte_unchanged_and_then_re_exported(tonnage, tmp_path):
    # Each tensor is the same weights with other mantissas, which is quicker than drawing them afresh.
    drawn = weights("bf16", 16 * MIB)

    def export(header, order, zeros=0):
        with (tmp_path / "model").open("wb") as file:
            file.write(header)
            for position, index in enumerate(order):
                tensor = bytearray(drawn)
                tensor[::2] = tensor[::2].translate(bytes(byte ^ index for byte in range(256)))
                file.write(tensor + bytes(zeros if position == 20 else 0))

    order = list(range(64))
    export(b"header", order)
    first = tonnage.json("push", "m", "model")
    again = tonnage.json("push", "m", "model")
    random.Random(1).shuffle(order)
    export(b"a longer header", order, zeros=100 * MIB + 1)
    moved = tonnage.json("push", "m", "model")

    assert 0.6 * first["bytes"] < first["sent_bytes"] < 0.68 * first["bytes"]
    assert again["sent_bytes"] < 0.001 * again["bytes"]
    assert moved["sent_bytes"] < 0.01 * first["bytes"]
    assert max(first["requests"], again["requests"], moved["requests"]) <= 240

    expected = digest(tmp_path / "model")
    (tmp_path / "model").unlink()
    program = tonnage.program
    pull = only_cell(tonnage.json("time", "pull", "--", program, "pull", "m", "out"))
    push = only_cell(tonnage.json("time", "push", "--", program, "push", "m", "out", "--store", "second"))
    assert digest(tmp_path / "out/model") == expected
    assert max(pull["peak_rss_bytes"], push["peak_rss_bytes"]) < 512e6
    tonnage("time", "clean", "--", "rm", "-r", "out", "second", ".tonnage/main/packs")


@pytest.mark.parametrize("size", [100_000, 3 * MIB, 80 * MIB])
def test_weights_are_found_under_another_name_and_among_other_files(anywhere, tmp_path, size):
    write(tmp_path / "first/weights", weights("random", size))
    write(tmp_path / "second/a-program", weights("random", 30_000, seed=1))
    write(tmp_path / "second/renamed", weights("random", size))
    anywhere("push", "first", "first")
    assert anywhere.json("push", "second", "second")["new_bytes"] == 30_000


def test_an_older_version_is_found_too(tonnage, tmp_path):
    for seed in (1, 2):
        tonnage("push", "m", write(tmp_path / "w", weights("random", MIB, seed)))
    assert tonnage.json("push", "m", write(tmp_path / "w", weights("random", MIB, 1)))["new_bytes"] == 0


def test_zeros_and_repeats_cost_neither_bytes_nor_requests(tonnage, tmp_path):
    source = write(tmp_path / "w", bytes(64 * MIB) + b"\x80\x3f" * 32 * MIB + weights("random", MIB) * 16)
    assert tonnage.json("push", "m", source)["sent_bytes"] < 1.3 * MIB
    assert tonnage.json("pull", "m", "out")["requests"] <= 8
    assert digest(tmp_path / "out/w") == digest(source)


def test_requests_do_not_grow_with_the_store(tonnage, tmp_path):
    def requests_for(seed):
        pushed = tonnage.json("push", f"m{seed}", write(tmp_path / "w", weights("random", MIB, seed)))
        return pushed["requests"], tonnage.json("pull", f"m{seed}", f"out{seed}")["requests"]

    counts = [requests_for(seed) for seed in range(20)]
    assert counts[1] == counts[-1]


@pytest.mark.parametrize("other_hints", [0, 1000])
def test_a_pull_request_finds_its_own_weights_under_another_name(tonnage, tmp_path, other_hints):
    tonnage = tonnage.with_env(TONNAGE_SCOPE="pr-1", TONNAGE_STORE="store")
    source = write(tmp_path / "w", weights("random", 2 * MIB))
    tonnage("push", "a", source)
    # These sort first, and so fill the listing.
    for number in range(other_hints):
        (tmp_path / f"store/untrusted/pr-1/hints/{number:064}").touch()
    assert tonnage.json("push", "b", source)["new_bytes"] == 0


def test_a_pull_request_asks_for_each_hint_once(tonnage, tmp_path):
    source = write(tmp_path / "w", weights("random", 2 * MIB))
    requests = {
        scope: tonnage.json("push", "m", source, "--scope", scope, "--store", scope)["requests"]
        for scope in ("main", "pr-1")
    }
    # It lists a second scope's versions, damage notes and hints.
    assert requests["pr-1"] == requests["main"] + 3


def test_the_result_is_the_same_on_one_core(tonnage, tmp_path):
    source = write(tmp_path / "w", weights("bf16", 40 * MIB))
    tonnage("push", "m", source, "--store", "all")
    tonnage("time", "t", "--", "taskset", "-c", "0", tonnage.program, "push", "m", source, "--store", "one")
    packs = [sorted(map(digest, (tmp_path / store / "main/packs").iterdir())) for store in ("all", "one")]
    assert packs[0] == packs[1] != []


def test_each_transfer_says_what_it_moved_and_saved(tonnage, tmp_path):
    source = write(tmp_path / "w", weights("widened", 4 * MIB))
    pushed = tonnage("push", "m", source)
    assert pushed.stdout == ""
    assert "scope main" in pushed.stderr
    assert "4.19 MB was new, sent 1.4" in pushed.stderr
    assert "saved 2.7" in pushed.stderr
    assert "received 1.4" in tonnage("pull", "m", "out").stderr
