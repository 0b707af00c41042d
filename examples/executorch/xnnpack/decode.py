"""Feed an exported language model a few tokens in ExecuTorch's runtime, and check that it gives logits."""

import argparse
import importlib
import sys
from pathlib import Path

import torch
from executorch.runtime import Runtime

# Importing these registers their kernels with the runtime, which must be loaded first.
KERNELS = ("executorch.extension.llm.custom_ops.custom_ops", "executorch.kernels.quantized")
TOKENS = (1, 2, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a .pte with a key-value cache")
    args = parser.parse_args()

    runtime = Runtime.get()
    for module in KERNELS:
        importlib.import_module(module)
    program = runtime.load_program(args.program)
    forward = program.load_method("forward")
    for position, token in enumerate(TOKENS):
        logits = forward.execute([torch.tensor([[token]]), torch.tensor([position])])[0]
        if not logits.isfinite().all() or logits.min() == logits.max():
            sys.exit(f"position {position}: the logits run from {logits.min()} to {logits.max()}")
    print(f"decoded {len(TOKENS)} tokens, each to {logits.shape[-1]} finite logits")


if __name__ == "__main__":
    main()
