"""Trained models as each format's own tools write and quantise them. Needs requirements-full.txt."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import gguf
import onnx
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.onnx_model import OnnxModel
from onnxruntime.transformers.optimizer import optimize_by_fusion

from bench import trained
from bench.gguf_files import finish_gguf

# ONNX Runtime's tools report every node that they change.
logging.disable(logging.WARNING)


@dataclass(frozen=True)
class Onnx:
    """PyTorch's export of MiniLM, through ONNX Runtime's optimiser and quantisers."""

    file_name: ClassVar = "model.onnx"

    precision: Literal["fp16", "int8", "int4"]
    fused: bool = False  # which also packs each layer's three attention projections into one matrix
    per_channel: bool = False  # int8's scales

    def write(self, path: Path) -> None:
        model = onnx.load(trained.download(trained.ONNX_MINILM, "onnx/model.onnx"), format="protobuf")
        if self.fused:
            model = optimize_by_fusion(model, "bert").model
            model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
        if self.precision == "fp16":
            converted = OnnxModel(model)
            converted.convert_float_to_float16(keep_io_types=True)
            converted.save_model_to_file(str(path))
        elif self.precision == "int8":
            # ONNX cannot infer the types that come out of a fused operator.
            options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(model, path, per_channel=self.per_channel, extra_options=options)
        else:
            quantiser = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
            quantiser.process()
            quantiser.model.save_model_to_file(str(path))


@dataclass(frozen=True)
class Gguf:
    """SmolLM2, by llama.cpp's writer and quantisers. As there, vectors stay fp32."""

    file_name: ClassVar = "model.gguf"

    matrices: str
    embeddings: str | None = None  # as the other matrices by default

    def write(self, path: Path) -> None:
        writer = gguf.GGUFWriter(path, "llama")
        for name, tensor in trained.load(trained.SMOLLM).items():
            if tensor.ndim == 2:
                special = self.embeddings if "embed_tokens" in name else None
                kind = gguf.GGMLQuantizationType[special or self.matrices]
                writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
            else:
                writer.add_tensor(name, tensor)
        finish_gguf(writer)


Export = Onnx | Gguf
