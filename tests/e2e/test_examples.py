"""ExecuTorch's pipelines in examples/executorch. The exporters are stand-ins; the rest is as shipped."""

import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml
from support.binary import BUILD, REPOSITORY
from support.data import write
from support.projects import github, only_cell, statuses
from support.servers import find_program

HF = "hf_xnnpack_custom_spda_kv_cache_8da4w"
ET = "et_xnnpack_custom_spda_kv_cache_8da4w"
LLAMA = "meta-llama/Llama-3.2-1B"
QWEN_MOE = "SocialLocalMobile/Qwen3.5-35B-A3B-HQQ-INT4"
SMALL, LARGE = "linux.2xlarge", "linux.2xlarge.memory"
A10G, A100 = "mt-l-x86aavx2-29-113-a10g", "mt-l-x86iavx512-11-125-a100"
QUANTISATIONS = ("non-quantized", "quantized-int4-tile-packed", "quantized-int4-weight-only")

# Each cell's runner, and the files that it stores.
XNNPACK = {
    "mv2/xnnpack_q8": (SMALL, "mv2_xnnpack_q8.pte"),
    "mv3/xnnpack_q8": (SMALL, "mv3_xnnpack_q8.pte"),
    "ic3/xnnpack_q8": (SMALL, "ic3_xnnpack_q8.pte"),
    "ic4/xnnpack_q8": (LARGE, "ic4_xnnpack_q8.pte"),
    "resnet50/xnnpack_q8": (LARGE, "resnet50_xnnpack_q8.pte"),
    "mobilebert/xnnpack_q8": (SMALL, "mobilebert_xnnpack_fp32.pte"),
    "w2l/xnnpack_q8": (LARGE, "w2l_xnnpack_q8.pte"),
    f"{LLAMA}/{HF}": (LARGE, "model.pte tokenizer.json"),
    f"{LLAMA}/{ET}": (LARGE, "model.pte tokenizer.model"),
    f"{LLAMA}/llama3_fb16": (LARGE, "model.pte tokenizer.model"),
    f"{LLAMA}-Instruct-SpinQuant_INT4_EO8/llama3_spinquant": (LARGE, "model.pte tokenizer.model"),
    f"{LLAMA}-Instruct-QLORA_INT4_EO8/llama3_qlora": (LARGE, "model.pte tokenizer.model"),
    f"Qwen/Qwen3-0.6B/{HF}": (LARGE, "model.pte tokenizer.json"),
    f"Qwen/Qwen3-0.6B/{ET}": (LARGE, "model.pte tokenizer.json"),
    f"HuggingFaceTB/SmolLM2-135M/{HF}": (LARGE, "model.pte tokenizer.json"),
    f"allenai/OLMo-1B-hf/{HF}": (LARGE, "model.pte tokenizer.json"),
    f"google/gemma-3-1b-it/{HF}": (LARGE, "model.pte tokenizer.json"),
}
CUDA = {
    f"{model}/{config}": (runner, f"aoti_cuda_blob.ptd model.pte {more}")
    for model, configs, runner, more in [
        ("mistralai/Voxtral-Mini-3B-2507", QUANTISATIONS, A10G, "voxtral_preprocessor.pte"),
        ("openai/whisper-small", QUANTISATIONS, A10G, "whisper_preprocessor.pte"),
        ("openai/whisper-medium", QUANTISATIONS, A10G, "whisper_preprocessor.pte"),
        ("openai/whisper-large-v3-turbo", QUANTISATIONS, A10G, "whisper_preprocessor.pte"),
        ("google/gemma-3-4b-it", QUANTISATIONS, A10G, ""),
        ("nvidia/parakeet-tdt", QUANTISATIONS, A10G, "tokenizer.model"),
        (QWEN_MOE, ["quantized-int4-tile-packed"], A100, "tokenizer.json tokenizer_config.json"),
    ]
    for config in configs
}
PIPELINES = {"xnnpack": XNNPACK, "cuda": CUDA}

# Logs its arguments, and writes the files that the real program would write for them.
STAND_IN = r"""#!/usr/bin/env bash
set -eu
arguments=("$@")
after() { for i in "${!arguments[@]}"; do [[ ${arguments[i]} != "$1" ]] || echo "${arguments[i + 1]}"; done; }
create() { for file; do mkdir -p "$(dirname "$file")"; echo "${MODEL:-}/${CONFIG:-}" > "$file"; done; }
echo "${0##*/} ${*@Q}" >> "$CALLS"
case "${0##*/} $*" in
  hf*consolidated*) for file in "${@:3:3}"; do create "$(after --local-dir)/$file"; done ;;
  hf*) create "$(after --local-dir)"/tokenizer.json ;;&
  hf*INT4*) create "$(after --local-dir)"/tokenizer_config.json ;;
  *aot_compiler*--quantize*) create "$(after --output_dir)/$(after --model_name)_xnnpack_q8.pte" ;;
  *aot_compiler*) create "$(after --output_dir)/$(after --model_name)_xnnpack_fp32.pte" ;;
  *export_llm*) [[ $* =~ export.output_name=\'([^\']*) ]] && create "${BASH_REMATCH[1]}" ;;
  optimum-cli*xnnpack*) create "$(after --output_dir)/model.pte" ;;
  optimum-cli*cuda*) create "$(after --output_dir)"/{model.pte,aoti_cuda_blob.ptd} ;;
  *mel_spectrogram*) create "$(after --output_file)" ;;
  *parakeet*--backend*) create "$(after --output-dir)"/{model.pte,aoti_cuda_blob.ptd,tokenizer.model} ;;
  *qwen3_5_moe.export*)
    create "$(after --output-dir)"/{model.pte,aoti_cuda_blob.ptd}
    echo "EXPORT_GPU_PEAK_MEMORY_MB: ${GPU_PEAK:-18000.25}" ;;
  test_model_e2e.sh*) create "$4"/{tekken.json,poem.wav,output.wav,test_audio.wav} ;;
  *cuda_benchmark.py*)
    eval "words=($(after --runner_command))"
    for word in "${words[@]}"; do [[ $word != /* ]] || ls "$word"; done
    echo "$(after --model_name) ran $(cat "${words[4]}")" > "$(after --output_v3)" ;;
esac
"""


@pytest.fixture
def job(tonnage, tmp_path):
    """A CI job in an ExecuTorch checkout that has adopted the examples."""
    for folder in ("xnnpack", "cuda", "timed"):
        shutil.copytree(REPOSITORY / "examples/executorch" / folder, tmp_path / ".ci" / folder)
    write(tmp_path / "examples/models/qwen3/config/0_6b_config.json", "{}")
    for program in ("python", "pip", "hf", "optimum-cli", "nvidia-smi"):
        write(tmp_path / "bin" / program, STAND_IN).chmod(0o755)
    write(tmp_path / ".ci/scripts/test_model_e2e.sh", STAND_IN)
    return tonnage.with_env(
        **github(),
        PATH=f"{tmp_path / 'bin'}:{BUILD}:{tonnage.env['PATH']}",
        TONNAGE_STORE=tmp_path / "store",
        HF_TOKEN="a-token-for-tests",
        CALLS=tmp_path / "calls",
    )


def config(pipeline):
    return f"--file=.ci/{pipeline}/tonnage.yaml"


def workflow_inputs(pipeline):
    workflow = yaml.safe_load((REPOSITORY / "examples/executorch" / pipeline / "workflow.yml").read_text())
    return workflow["jobs"]["models"]["with"]


def script(job, *command, code=0):
    result = subprocess.run(command, cwd=job.cwd, env=job.env, capture_output=True, text=True, timeout=60)
    assert result.returncode == code, result.stdout + result.stderr
    return result


def calls_with(job, word):
    calls = map(shlex.split, (job.cwd / "calls").read_text().splitlines())
    return [call for call in calls if word in call]


@pytest.mark.parametrize(("pipeline", "count"), [("xnnpack", 17), ("cuda", 19)])
def test_the_plan_is_exactly_the_pipeline(job, pipeline, count):
    plan = job.json(config(pipeline), "plan")
    expected = [(name, runner) for name, (runner, _) in PIPELINES[pipeline].items()]
    assert [(cell["name"], cell["runner"]) for cell in plan["cells"]] == expected
    assert (len(plan["cells"]), plan["skipped"]) == (count, [])
    assert all(cell["budget_seconds"] < cell["timeout_seconds"] for cell in plan["cells"])
    assert "warning" not in job(config(pipeline), "plan").stderr


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_every_cell_stores_the_files_that_its_consumer_needs(job, pipeline):
    cells = job.json(config(pipeline), "run")["cells"]
    stored = {cell["name"]: sorted(file["path"] for file in cell["files"]) for cell in cells}
    assert stored == {name: files.split() for name, (_, files) in PIPELINES[pipeline].items()}


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_without_a_token_only_the_gated_models_are_skipped(job, pipeline):
    result = job.with_env(HF_TOKEN=None).json(config(pipeline), "run", "--no-upload")
    assert statuses(result) == {
        name: "skipped" if name.startswith(("meta-llama/", "google/")) else "passed"
        for name in PIPELINES[pipeline]
    }


def test_hydra_gets_its_own_quotes_around_braces_and_commas(job):
    job(config("xnnpack"), "run", "--cells", f"Qwen/Qwen3-0.6B/{ET}")
    (call,) = calls_with(job, "base.model_class=qwen3_0_6b")
    assert """base.metadata='{"get_bos_id":151644,"get_eos_ids":[151645]}'""" in call
    assert "quantization.embedding_quantize='8,0'" in call


def test_an_export_that_outgrows_a_24_gb_card_is_over_budget(job):
    result = job.with_env(GPU_PEAK="20480.50").json(config("cuda"), "run", "--models", QWEN_MOE, code=3)
    assert only_cell(result)["status"] == "over_budget"


def test_each_cuda_model_that_was_exported_is_benchmarked_on_its_own_files(job, tmp_path):
    quantisation = "quantized-int4-tile-packed"
    cells = [name for name in CUDA if name.endswith(quantisation)]
    job(config("cuda"), "run", "--cells", ",".join(cells))

    # As the reusable workflow starts it. The space must survive the benchmark's own shell.
    scratch = tmp_path / "runner temp"
    scratch.mkdir()
    inputs = workflow_inputs("cuda")
    consumer = job.with_env(
        CELLS="*", CONSUME=inputs["consume"], GITHUB_WORKSPACE=tmp_path, RUNNER_TEMP=scratch
    )
    script(replace(consumer, cwd=tmp_path / inputs["directory"]), REPOSITORY / "scripts/github/consume.sh")

    series = ["voxtral", "whisper-small", "whisper-medium", "whisper-large-v3-turbo"]
    series += ["gemma3", "parakeet", "qwen3_5_moe"]
    for cell, name in zip(cells, series, strict=True):
        job("pull", f"benchmarks/{cell}", "results")
        result = (tmp_path / "results/benchmark_results_v3.json").read_text()
        assert result == f"{name}_{quantisation} ran {cell}\n"


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_the_workflow_fits_the_reusable_one_and_outlasts_every_timeout(job, pipeline):
    script(job, find_program("actionlint"), f".ci/{pipeline}/workflow.yml")
    inputs = workflow_inputs(pipeline)
    reusable = yaml.safe_load((REPOSITORY / ".github/workflows/export.yml").read_text())
    assert set(inputs) <= set(reusable[True]["workflow_call"]["inputs"])  # YAML 1.1 reads `on` as True.
    cells = job.json("--file", f"{inputs['directory']}/tonnage.yaml", "plan")["cells"]
    assert max(cell["timeout_seconds"] for cell in cells) < 60 * inputs["timeout-minutes"]


def test_the_timed_script_records_its_export_and_stops_when_that_is_over_budget(job):
    command = (".ci/timed/test_llama.sh", "stories110M.pt", "fp32", "xnnpack+custom+qe")
    script(job, *command)
    assert statuses(job.json("summary")) == {"stories110M/fp32-xnnpack+custom+qe": "passed"}
    assert len(calls_with(job, "--pte")) == 1

    result = script(job.with_env(EXPORT_BUDGET="0.0001s"), *command, code=3)
    assert "over its budget" in result.stderr
    assert len(calls_with(job, "--pte")) == 1
