"""What `diff --values` computes, in NumPy, for two safetensors files of f32 or bf16.

It is tuned as an expert would: blocks that stay in the cache, no temporaries, BLAS for the sums, a thread for
each core, and a search for NaNs only in a block whose sum is not finite. It sums a block in single precision.
"""

import json
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 1 << 17


def tensors_in(path: str, mapped: bool) -> dict[str, NDArray[Any]]:
    contents = np.asarray(np.memmap(path, np.uint8, "r")) if mapped else np.fromfile(path, np.uint8)
    start = 8 + int(contents[:8].view(np.uint64)[0])
    index = json.loads(contents[8:start].tobytes())
    index.pop("__metadata__", None)
    dtypes = {"F32": np.float32, "BF16": np.uint16}
    return {
        name: contents[start:][slice(*one["data_offsets"])].view(dtypes[one["dtype"]])
        for name, one in index.items()
    }


def widened(block: NDArray[Any], room: NDArray[np.float32]) -> NDArray[np.float32]:
    if block.dtype == np.float32:
        return block
    np.left_shift(block, 16, out=room[: len(block)].view(np.uint32), dtype=np.uint32)
    return room[: len(block)]


def compare(old: NDArray[Any], new: NDArray[Any]) -> dict[str, float]:
    rooms = np.empty((3, BLOCK), np.float32)
    largest = errors = old_squares = new_squares = 0.0
    count = nans = infinities = 0
    for start in range(0, len(old), BLOCK):
        a, b = widened(old[start : start + BLOCK], rooms[0]), widened(new[start : start + BLOCK], rooms[1])
        error = np.subtract(b, a, out=rooms[2, : len(a)])
        if not math.isfinite(squares := float(error @ error)):
            nans, infinities = nans + int(np.isnan(b).sum()), infinities + int(np.isinf(b).sum())
            finite = np.isfinite(error)
            a, b, error = a[finite], b[finite], error[finite]
            squares = float(error @ error)
        largest = max(largest, float(error.max(initial=0)), -float(error.min(initial=0)))
        errors, old_squares, new_squares = (
            errors + squares,
            old_squares + float(a @ a),
            new_squares + float(b @ b),
        )
        count += len(a)
    cosine = (old_squares + new_squares - errors) / (2 * math.sqrt(old_squares * new_squares))
    return {
        "max_abs_error": largest,
        "rms_error": math.sqrt(errors / count),
        "cosine": cosine,
        "nan": nans,
        "inf": infinities,
    }


def main() -> None:
    how, *paths = sys.argv[1:]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        old, new = pool.map(lambda path: tensors_in(path, mapped=how == "map"), paths)
        print(
            json.dumps(dict(zip(new, pool.map(lambda name: compare(old[name], new[name]), new), strict=True)))
        )


if __name__ == "__main__":
    main()
