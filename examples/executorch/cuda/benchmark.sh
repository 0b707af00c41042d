#!/usr/bin/env bash
# Checks and benchmarks one pulled cell with ExecuTorch's own scripts. Run it from the root of that checkout.
set -euo pipefail

if [[ $# -ne 3 ]]; then
  echo "usage: $0 MODEL CONFIG DIRECTORY, where DIRECTORY holds what \`tonnage pull MODEL/CONFIG\` gave" >&2
  exit 2
fi
model=$1 config=$2 files=$3
results=benchmark-results

# `series` is the name that the dashboard knows the model by.
case $model in
  mistralai/Voxtral-*)
    series=voxtral runner=voxtral/voxtral_runner
    options=(--tokenizer_path "$files/tekken.json" --audio_path "$files/poem.wav")
    options+=(--processor_path "$files/voxtral_preprocessor.pte" --temperature 0)
    ;;
  openai/whisper-*)
    series=${model#*/} runner=whisper/whisper_runner
    options=(--tokenizer_path "$files/" --audio_path "$files/output.wav")
    options+=(--processor_path "$files/whisper_preprocessor.pte" --temperature 0)
    ;;
  google/gemma-3-*)
    series=gemma3 runner=gemma3/gemma3_e2e_runner
    options=(--tokenizer_path "$files/" --image_path docs/source/_static/img/et-logo.png --temperature 0)
    ;;
  nvidia/parakeet-*)
    series=parakeet runner=parakeet/parakeet_runner
    options=(--tokenizer_path "$files/tokenizer.model" --audio_path "$files/test_audio.wav")
    ;;
  */Qwen3.5-*)
    series=qwen3_5_moe runner=qwen3_5_moe/qwen3_5_moe_runner
    options=(--tokenizer_path "$files/tokenizer.json" --max_new_tokens 512 --temperature 0)
    options+=(--prompt_file .ci/scripts/cuda_perf_prompts/qwen3_5_moe_long_prompt.txt)
    ;;
  *) echo "no benchmark is defined for $model" >&2 && exit 2 ;;
esac
command=("cmake-out/examples/models/$runner" --model_path "$files/model.pte")
command+=(--data_path "$files/aoti_cuda_blob.ptd" "${options[@]}")

# Builds the runner, adds tokenizers and sample audio to the directory, and checks the model's answer.
bash .ci/scripts/test_model_e2e.sh cuda "$model" "$config" "$files"

gpu() { nvidia-smi --id=0 --query-gpu="$1" --format=csv,noheader; }

# The compiled kernels need the image's Conda libstdc++, which is newer than the system's.
export LD_LIBRARY_PATH=/opt/conda/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

mkdir -p "$results"
# The benchmark hands its command to a shell, so each word is quoted.
python .ci/scripts/cuda_benchmark.py --runner_command "${command[*]@Q}" --num_runs "${NUM_RUNS:-50}" \
  --model_name "${series}_$config" --model "$model" --quantization "$config" \
  --gpu_name "$(gpu name)" --cuda_driver_version "$(gpu driver_version)" \
  --git_sha "$GITHUB_SHA" --workflow_run_id "$GITHUB_RUN_ID" --output_v3 "$results/benchmark_results_v3.json"
