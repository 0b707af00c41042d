#!/usr/bin/env bash
# Exports a small Llama and generates from it, as ExecuTorch's script of this name does.
# The one change that tonnage needs is the line that starts `tonnage time`. There is no config file.
set -euo pipefail

if [[ $# -ne 3 ]]; then
  echo "usage: $0 CHECKPOINT DTYPE MODE, as in stories110M.pt fp32 xnnpack+custom" >&2
  echo "params.json and tokenizer.model must be beside CHECKPOINT." >&2
  exit 2
fi
checkpoint=$1 dtype=$2 mode=$3
model=$(basename "${checkpoint%.*}")
folder=$(dirname "$checkpoint")
program=${model}_${mode}_$dtype.pte

options=(model.use_kv_cache=true "model.dtype_override=$dtype")
for feature in ${mode//+/ }; do
  case $feature in
    portable) ;;
    xnnpack)
      options+=(backend.xnnpack.enabled=true backend.xnnpack.extended_ops=true)
      options+=(quantization.qmode=8da4w quantization.group_size=128)
      ;;
    custom) options+=(model.use_sdpa_with_kv_cache=true) ;;
    qe) options+=("quantization.embedding_quantize='8,768'") ;;
    quantize_kv) options+=(model.quantize_kv_cache=true) ;;
    *) echo "unknown mode $feature: use portable, xnnpack, custom, qe or quantize_kv" >&2 && exit 2 ;;
  esac
done

tonnage time "$model/$dtype-$mode" --warn auto --budget "${EXPORT_BUDGET:-15m}" --timeout 30m -- \
  python -m executorch.extension.llm.export.export_llm "${options[@]}" \
  "base.checkpoint='$checkpoint'" "base.params='$folder/params.json'" "export.output_name='$program'"

python -m executorch.examples.models.llama.runner.native --pte "$program" --kv_cache --max_len 10 \
  --params "$folder/params.json" --tokenizer "$folder/tokenizer.model" --prompt Once --temperature 0
