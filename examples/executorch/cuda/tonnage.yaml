# ExecuTorch's CUDA exports for benchmarking: 7 models, 19 cells. It belongs in its checkout's .ci/cuda/.
models:
  - mistralai/Voxtral-Mini-3B-2507
  - openai/whisper-small
  - openai/whisper-medium
  - openai/whisper-large-v3-turbo
  - google/gemma-3-4b-it
  - nvidia/parakeet-tdt
  - SocialLocalMobile/Qwen3.5-35B-A3B-HQQ-INT4

# The kernels are tuned for the GPU that exports them, so a cell is benchmarked on this runner too.
runner: mt-l-x86aavx2-29-113-a10g
requires: {programs: [python, pip, hf, nvidia-smi]}
env:
  CHECKOUT: ../..
  HF_HUB_DISABLE_XET: "1" # Its downloads can stall on CI runners.
  QUANTIZE: ""
  PACKAGES: ""
  PREPROCESSOR: ""

# Below the job's 90 minutes, so that a hang is reported with its cause. A stalled download is tried again.
timeout: 60m
silence_timeout: 30m
budget:
  time: {warn: auto, fail: 45m}
  memory: {warn: auto}
  size: {warn: auto}

# optimum-executorch exports most models. Inductor caches under $TMPDIR, which is short and private.
setup: |
  if [[ $PACKAGES ]]; then pip install $PACKAGES; fi
  hf download "$MODEL" --local-dir "$TMPDIR/model" --include '*.json' \
    --include '*.txt' --include '*.jinja' --include '*.model' --include 'model*.safetensors'
run: |
  echo ::group::model
  optimum-cli export executorch --model "$TMPDIR/model" --recipe cuda --dtype bfloat16 --device cuda:0 \
    $MODEL_FLAGS $QUANTIZE --output_dir "$OUT"
  echo ::endgroup::
  if [[ $PREPROCESSOR ]]; then
    echo ::group::preprocessor
    python -m executorch.extension.audio.mel_spectrogram --feature_size "$MEL_BINS" \
      --stack_output --max_audio_len 300 --output_file "$OUT/$PREPROCESSOR"
    echo ::endgroup::
  fi
outputs: [model.pte, aoti_cuda_blob.ptd]

configs:
  non-quantized:
    except: &prequantized ["*-INT4"]
  quantized-int4-tile-packed:
    env:
      QUANTIZE: >-
        --qlinear 4w --qlinear_packing_format tile_packed_to_4d
        --qlinear_encoder 4w --qlinear_encoder_packing_format tile_packed_to_4d
  quantized-int4-weight-only:
    except: *prequantized
    env: {QUANTIZE: --qlinear_encoder 4w}

overrides:
  - {model: ["mistralai/*", "openai/*", "google/*"], requires: {programs: [optimum-cli]}}

  - model: mistralai/Voxtral-Mini-3B-2507
    env:
      MODEL_FLAGS: --task multimodal-text-to-text --max_seq_len 1024
      PACKAGES: mistral-common librosa
      PREPROCESSOR: voxtral_preprocessor.pte
      MEL_BINS: "128"
    outputs: [model.pte, aoti_cuda_blob.ptd, voxtral_preprocessor.pte]

  - model: "openai/whisper-*"
    env:
      MODEL_FLAGS: --task automatic-speech-recognition
      PACKAGES: librosa
      PREPROCESSOR: whisper_preprocessor.pte
      MEL_BINS: "80"
    outputs: [model.pte, aoti_cuda_blob.ptd, whisper_preprocessor.pte]
  - {model: "openai/whisper-large-v3*", env: {MEL_BINS: "128"}}

  # Gated. A fork has no token, so it skips this model and exports the rest.
  - model: google/gemma-3-4b-it
    requires: {env: [HF_TOKEN]}
    env: {MODEL_FLAGS: --task multimodal-text-to-text --max_seq_len 64}

  # The exporter picks its own checkpoint, and loading that once leaves it in Hugging Face's cache.
  - model: nvidia/parakeet-tdt
    setup: |
      pip install -r "$CHECKOUT/examples/models/parakeet/install_requirements.txt"
      python -c 'from executorch.examples.models.parakeet.export_parakeet_tdt import load_model; load_model()'
    run: >-
      python -m executorch.examples.models.parakeet.export_parakeet_tdt
      --backend cuda --dtype bf16 $QUANTIZE --output-dir "$OUT"
    outputs: [model.pte, aoti_cuda_blob.ptd, tokenizer.model]

  - model: SocialLocalMobile/Qwen3.5-35B-A3B-HQQ-INT4
    runner: mt-l-x86iavx512-11-125-a100
    # A checkpoint that cannot answer in eager mode is not worth exporting.
    setup: |
      pip install -r "$CHECKOUT/examples/models/qwen3_5_moe/requirements.txt"
      hf download "$MODEL" --local-dir "$TMPDIR/model"
      python -m executorch.examples.models.qwen3_5_moe.inference --prequantized "$TMPDIR/model" \
        --prompt 'What is the capital of France?' --max-new-tokens 32 --temperature 0 --no-compile
    run: |
      python -m executorch.examples.models.qwen3_5_moe.export --prequantized "$TMPDIR/model" \
        --dense-prefill dequant --moe-activation-dtype int8 --output-dir "$OUT"
      cp "$TMPDIR"/model/tokenizer{,_config}.json "$OUT"
    outputs: [model.pte, aoti_cuda_blob.ptd, tokenizer.json, tokenizer_config.json]
    # So that it stays exportable on a 24 GB card. The exporter prints this figure.
    budget: {metrics: {EXPORT_GPU_PEAK_MEMORY_MB: 20480}}
