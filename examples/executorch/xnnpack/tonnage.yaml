# ExecuTorch's XNNPACK and Llama exports: 14 models, 17 cells. It belongs in its checkout's .ci/xnnpack/.
models:
  - mv2
  - mv3
  - ic3
  - ic4
  - resnet50
  - mobilebert
  - w2l
  - meta-llama/Llama-3.2-1B
  - meta-llama/Llama-3.2-1B-Instruct-SpinQuant_INT4_EO8
  - meta-llama/Llama-3.2-1B-Instruct-QLORA_INT4_EO8
  - Qwen/Qwen3-0.6B
  - HuggingFaceTB/SmolLM2-135M
  - allenai/OLMo-1B-hf
  - google/gemma-3-1b-it

runner: linux.2xlarge.memory
requires: {programs: [python]}
env:
  CHECKOUT: ../..
  HF_HUB_DISABLE_XET: "1" # Its downloads can stall on CI runners.

# Below the job's 60 minutes, so that a hang is reported with its cause. A stalled download is tried again.
timeout: 40m
silence_timeout: 20m
budget:
  time: {warn: auto, fail: 30m}
  memory: {warn: auto}
  size: 4GB # The largest file that AWS Device Farm takes.

configs:
  xnnpack_q8:
    except: ["*/*"]
    # Building the eager model downloads its weights.
    setup: |
      python - <<'PYTHON'
      import os
      from executorch.examples.models import MODEL_NAME_TO_MODEL
      from executorch.examples.models.model_factory import EagerModelFactory
      EagerModelFactory.create_model(*MODEL_NAME_TO_MODEL[os.environ["MODEL"]])
      PYTHON
    run: >-
      python -m executorch.examples.xnnpack.aot_compiler --model_name "$MODEL"
      --delegate $QUANTIZE --test_after_export --output_dir "$OUT"
    env: {QUANTIZE: --quantize}
    outputs: ["*_xnnpack_q8.pte"]

  # Hugging Face's model definitions, through optimum-executorch. "spda" is ExecuTorch's spelling.
  hf_xnnpack_custom_spda_kv_cache_8da4w:
    models: ["*/*"]
    except: ["*_INT4_EO8"]
    requires: {programs: [hf, optimum-cli]}
    setup: hf download "$MODEL" --include '*.json' --include 'model*.safetensors' --local-dir "$TMPDIR/model"
    run: |
      optimum-cli export executorch --model "$TMPDIR/model" --task text-generation --recipe xnnpack \
        --use_custom_sdpa --use_custom_kv_cache --qlinear 8da4w --qembedding 8w --output_dir "$OUT"
      cp "$TMPDIR/model/tokenizer.json" "$OUT"
    check: python decode.py "$OUT/model.pte"
    outputs: [model.pte, tokenizer.json]

  # ExecuTorch's own model definitions, through export_llm. The four configs differ only in RECIPE.
  et_xnnpack_custom_spda_kv_cache_8da4w:
    <<: &export_llm
      requires: {programs: [hf]}
      setup: |
        hf download "$MODEL" "$FOLDER"{consolidated.00.pth,params.json,tokenizer.model} \
          --local-dir "$TMPDIR/hub"
        mv "$TMPDIR/hub/$FOLDER" "$TMPDIR/model"
      # Hydra takes commas and braces as text only inside quotes of its own.
      run: |
        cd "$TMPDIR/model"
        python -m executorch.extension.llm.export.export_llm \
          base.model_class="$MODEL_CLASS" base.checkpoint=consolidated.00.pth base.params=params.json \
          base.metadata="'$METADATA'" model.use_kv_cache=true model.use_sdpa_with_kv_cache=true \
          backend.xnnpack.enabled=true $RECIPE export.output_name="'$OUT/model.pte'"
        cp tokenizer.* "$OUT"
      check: python decode.py "$OUT/model.pte"
      outputs: [model.pte, "tokenizer.*"]
    models: [meta-llama/Llama-3.2-1B, Qwen/Qwen3-0.6B]
    env:
      RECIPE: >-
        model.dtype_override=fp32 backend.xnnpack.extended_ops=true
        quantization.qmode=8da4w quantization.group_size=32 quantization.embedding_quantize='8,0'

  llama3_fb16:
    <<: *export_llm
    models: [meta-llama/Llama-3.2-1B]
    env: {RECIPE: model.dtype_override=bf16}

  llama3_spinquant:
    <<: *export_llm
    models: ["*-SpinQuant_*"]
    env:
      RECIPE: >-
        model.dtype_override=fp32 backend.xnnpack.extended_ops=true
        export.max_seq_length=2048 export.max_context_length=2048
        base.preq_mode=preq_8da4w_out_8da8w base.preq_group_size=32 base.preq_embedding_quantize='8,0'
        quantization.use_spin_quant=native

  llama3_qlora:
    <<: *export_llm
    models: ["*-QLORA_*"]
    env:
      RECIPE: >-
        model.dtype_override=fp32 backend.xnnpack.extended_ops=true
        export.max_seq_length=2048 export.max_context_length=2048
        base.preq_mode=preq_8da4w_out_8da8w base.preq_group_size=32 base.preq_embedding_quantize='8,0'
        quantization.use_qat=true base.use_lora=16

overrides:
  - {model: [mv2, mv3, ic3, mobilebert], runner: linux.2xlarge}

  # ExecuTorch exports this one unquantised, under the same config name.
  - {model: mobilebert, env: {QUANTIZE: ""}, outputs: [mobilebert_xnnpack_fp32.pte]}

  # Gated models. A fork has no token, so it skips these and exports the rest.
  - {model: ["meta-llama/*", "google/*"], requires: {env: [HF_TOKEN]}}

  - model: "meta-llama/*"
    env:
      MODEL_CLASS: llama3_2
      METADATA: '{"get_bos_id":128000,"get_eos_ids":[128009,128001]}'
      FOLDER: ""
  - {model: meta-llama/Llama-3.2-1B, env: {FOLDER: original/}}

  # Left to itself, export_llm would download and convert this checkpoint inside the timed export.
  - model: Qwen/Qwen3-0.6B
    config: "et_*"
    setup: |
      hf download "$MODEL" model.safetensors tokenizer.json --local-dir "$TMPDIR/model"
      python -m executorch.examples.models.qwen3.convert_weights \
        "$TMPDIR/model" "$TMPDIR/model/consolidated.00.pth"
      cp "$CHECKOUT/examples/models/qwen3/config/0_6b_config.json" "$TMPDIR/model/params.json"
    env:
      MODEL_CLASS: qwen3_0_6b
      METADATA: '{"get_bos_id":151644,"get_eos_ids":[151645]}'
