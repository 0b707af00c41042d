"""Train a classifier of digits, and write it as a PyTorch program and as an ExecuTorch one."""

import sys
from pathlib import Path

import digits
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(64, 1024), nn.GELU(), nn.Linear(1024, 1024), nn.GELU(), nn.Linear(1024, 10)
    )
    optimiser = torch.optim.Adam(model.parameters())
    for _ in range(15):
        for batch in torch.randperm(len(labels)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimiser.step()
    return model.eval()


def main(out: Path) -> None:
    images, labels = digits.load(held_out=False)
    graph = torch.export.export(train(images, labels), (images[:1].clone(),))
    torch.export.save(graph, out / "model.pt2")
    program = to_edge_transform_and_lower(graph, partitioner=[XnnpackPartitioner()]).to_executorch()
    (out / "model.pte").write_bytes(program.buffer)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
