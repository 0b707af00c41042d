"""Made-up models of any size, the same on every run."""

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

FILE_NAME = "model.safetensors"
LAYERS = 16
# A transformer layer's matrices, in the order of use: each one's share of the layer, and its spread.
MATRICES = {
    "attention.q": (4, 0.03),
    "attention.k": (2, 0.03),
    "attention.v": (2, 0.02),
    "attention.o": (4, 0.02),
    "mlp.gate": (6, 0.025),
    "mlp.up": (6, 0.02),
    "mlp.down": (6, 0.015),
}
BLOCK_ELEMENTS = 1 << 16
WIDTHS = {"bf16": 2, "f32": 4}


@dataclass(frozen=True)
class Tensor:
    name: str
    elements: int
    spread: float


@cache
def _quantiles(spread: float) -> NDArray[np.uint16]:
    normal = NormalDist(sigma=spread)
    values = np.array([normal.inv_cdf((i + 0.5) / 65536) for i in range(65536)], np.float32)
    return ((values.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)


def weights(seed: str, elements: int, spread: float = 0.02) -> Iterator[bytes]:
    """Normally distributed bf16. Random bits index a table, which is several times faster than sampling."""
    bits = np.random.SFC64(zlib.crc32(seed.encode()))
    for start in range(0, elements, BLOCK_ELEMENTS):
        indices = bits.random_raw(BLOCK_ELEMENTS // 4).view(np.uint16)[: elements - start]
        yield _quantiles(spread).take(indices, mode="wrap").tobytes()


def _tensors(size: int) -> list[Tensor]:
    unit = size // (2 * LAYERS * sum(share for share, _ in MATRICES.values()))
    return [
        Tensor(f"layers.{layer}.{name}", unit * share, spread)
        for layer in range(LAYERS)
        for name, (share, spread) in MATRICES.items()
    ]


def _as_f32(block: bytes) -> bytes:
    """The added bits are taken from neighbours, so that they are noise, as in trained weights."""
    halves = np.frombuffer(block, np.uint16).astype(np.uint32)
    return bytes(halves << 16 | np.roll(halves, 1) & 0xFF | np.roll(halves, 2) << 8 & 0xFF00)


def _write(
    directory: Path, tensors: list[Tensor], metadata: dict[str, str], seed: str, dtype: str = "bf16"
) -> Path:
    index: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for tensor in tensors:
        start, end = end, end + WIDTHS[dtype] * tensor.elements
        index[tensor.name] = {
            "dtype": dtype.upper(),
            "shape": [tensor.elements],
            "data_offsets": [start, end],
        }
    header = json.dumps(index).encode()
    header += b" " * (-len(header) % 8)
    directory.mkdir(parents=True)
    with (directory / FILE_NAME).open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        for tensor in tensors:
            blocks = weights(seed + tensor.name, tensor.elements, tensor.spread)
            file.writelines(blocks if dtype == "bf16" else map(_as_f32, blocks))
    return directory


def export(directory: Path, size: int, seed: str = "", dtype: str = "bf16") -> Path:
    """Writes a safetensors file of about `size` bytes into a new directory, and returns that."""
    return _write(directory, _tensors(2 * size // WIDTHS[dtype]), {"exporter": "1.0"}, seed, dtype)


def re_export(directory: Path, size: int) -> Path:
    """The same weights from a newer exporter, which writes a longer header and sorts tensors by name."""
    tensors = sorted(_tensors(size), key=lambda tensor: tensor.name)
    return _write(directory, tensors, {"exporter": "1.1", "tensor_order": "sorted by name"}, seed="")
