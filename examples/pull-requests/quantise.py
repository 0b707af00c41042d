"""Make an int8 ExecuTorch program from the trained model."""

import sys
from pathlib import Path

import digits
import torch
from executorch.backends.xnnpack.partition.config import ALL_PARTITIONER_CONFIGS
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import (
    XNNPACKQuantizer,
    get_symmetric_quantization_config,
)
from executorch.devtools.backend_debug import get_delegation_info
from executorch.exir import to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def main(trained: Path, out: Path) -> None:
    config = get_symmetric_quantization_config(is_per_channel=True)
    quantiser = XNNPACKQuantizer().set_global(config)
    observed = prepare_pt2e(torch.export.load(trained / "model.pt2").module(), quantiser)
    images, _ = digits.load(held_out=False)
    for image in images[:200].split(1):
        observed(image)
    graph = torch.export.export(convert_pt2e(observed), (images[:1],))
    operators = ALL_PARTITIONER_CONFIGS
    lowered = to_edge_transform_and_lower(graph, partitioner=[XnnpackPartitioner(configs=operators)])
    print(get_delegation_info(lowered.exported_program().graph_module).get_operator_delegation_dataframe())
    (out / "model.pte").write_bytes(lowered.to_executorch().buffer)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
