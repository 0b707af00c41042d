"""Reorders trained weights with ExecuTorch's serialisers, in the Python of `scripts/dev executorch`."""

import dataclasses
import hashlib
import sys
from pathlib import Path

from executorch.exir._serialize._program import deserialize_pte_binary, serialize_pte_binary
from executorch.exir._serialize.data_serializer import DataEntry, DataPayload
from executorch.extension.flat_tensor.serialize.serialize import FlatTensorSerializer


def reordered(program: bytes) -> bytes:
    """The same program, with its named segments in the opposite order."""
    parsed = deserialize_pte_binary(program)
    backwards = dict(reversed(parsed.named_data.pte_data.items()))
    parsed.named_data = dataclasses.replace(parsed.named_data, pte_data=backwards)
    return bytes(serialize_pte_binary(parsed, extract_delegate_segments=True))


def data_file(blobs: dict[str, bytes]) -> bytes:
    entries = {key: DataEntry(index, 128, None) for index, key in enumerate(blobs)}
    return bytes(FlatTensorSerializer().serialize(DataPayload(list(blobs.values()), entries)))


def cuda_keyed(weights: dict[str, bytes]) -> dict[str, bytes]:
    """Under the keys that the CUDA backend gives them."""
    return {
        f"cuda_fqn_weight:cuda:{name}:{hashlib.sha256(data).hexdigest()}": data
        for name, data in weights.items()
    }


def main(source: Path, before: Path, after: Path) -> None:
    """`source` is a program, or a directory with a file for each tensor."""
    if source.is_dir():
        blobs = cuda_keyed({path.name: path.read_bytes() for path in sorted(source.iterdir())})
        before.write_bytes(data_file(blobs))
        after.write_bytes(data_file(dict(reversed(blobs.items()))))
    else:
        before.write_bytes(source.read_bytes())
        after.write_bytes(reordered(source.read_bytes()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
