"""x86-64 and aarch64 share stores."""

import pytest
from release import BINARIES, DEBIAN_NAMES, assert_does_the_main_job, each_arch, emulator, launching
from support.data import MIB, snapshot, weights, write

needs_both = pytest.mark.skipif(BINARIES.keys() != DEBIAN_NAMES.keys(), reason="one architecture was built")

# As qemu names them. Each makes Highway choose other kernels.
ARM_PROCESSORS = {
    "neon": "neoverse-n1",
    "sve-256": "max,sve256=on",
    "sve-512": "a64fx",
    "sve2-128": "max,sve128=on",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Every coding of chunks, with elements that start at odd offsets."""
    directory = tmp_path_factory.mktemp("model")
    for seed, kind in enumerate(["bf16", "fp16", "fp32", "widened", "random"]):
        write(directory / f"{kind}.bin", b"h" * (seed + 1) + weights(kind, 2 * MIB, seed))
    write(directory / "sparse.bin", b"head" + bytes(MIB) + b"tail")
    write(directory / "données.txt", "".join(f"token {number}\n" for number in range(50_000)))
    return directory


@pytest.fixture(params=ARM_PROCESSORS)
def machines(request, tonnage):
    qemu = ["qemu-aarch64-static", "-cpu", ARM_PROCESSORS[request.param]] if emulator("aarch64") else []
    return (
        launching(tonnage, *emulator("x86_64"), BINARIES["x86_64"]),
        launching(tonnage, *qemu, BINARIES["aarch64"]),
    )


@each_arch
def test_the_binary_does_the_main_job(tonnage, arch):
    assert_does_the_main_job(launching(tonnage, *emulator(arch), BINARIES[arch]))


@needs_both
@pytest.mark.parametrize("direction", [1, -1], ids=["from-x86_64", "from-aarch64"])
def test_each_reads_the_others_store_and_cuts_the_same_chunks(machines, model, direction):
    writer, reader = machines[::direction]
    first = writer.json("push", "model", model)
    assert first["new_bytes"] > 10 * MIB

    reader("pull", "model", "pulled")
    assert snapshot(reader.cwd / "pulled") == snapshot(model)

    # The digest covers the size and hash of every chunk, so a single cut in another place would change it.
    second = reader.json("push", "model", model)
    assert (second["digest"], second["new_bytes"]) == (first["digest"], 0)
