"""Trained weights from Hugging Face. Needs requirements-full.txt."""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from safetensors.numpy import load_file, save_file

from bench.process import BenchError
from examples.demo.export import Tensors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"  # trained and published in bf16


class UnavailableError(BenchError):
    pass


def download(model: str, file: str = "model.safetensors") -> Path:
    try:
        return Path(hf_hub_download(model, file)).resolve()
    except (EntryNotFoundError, HfHubHTTPError) as error:
        raise UnavailableError(f"could not download {file} of {model}") from error


def load(model: str) -> Tensors:
    """Its floating-point tensors, as fp32."""
    tensors = load_file(download(model))
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items() if tensor.dtype.kind != "i"}


def to_fp16(tensors: Tensors) -> Tensors:
    return {name: tensor.astype(np.float16) for name, tensor in tensors.items()}


def write_safetensors(tensors: Tensors, path: Path) -> None:
    save_file(tensors, path)
