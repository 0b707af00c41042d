# Move this to .github/workflows/. Replace OWNER with the account that hosts tonnage, and the store and the
# roles with yours.
name: CUDA benchmarks

on:
  schedule:
    - cron: "17 */6 * * *"
  pull_request:
    paths: [".ci/cuda/**", .ci/scripts/cuda_benchmark.py, .ci/scripts/test_model_e2e.sh]
  workflow_dispatch:
    inputs:
      models:
        description: Models, comma-separated. Empty means all.
      configs:
        description: Configs, comma-separated. Empty means all.

permissions:
  contents: read
  id-token: write

concurrency:
  group: cuda-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  models:
    uses: OWNER/tonnage/.github/workflows/export.yml@v0.2.0
    with:
      directory: .ci/cuda
      models: ${{ inputs.models }}
      configs: ${{ inputs.configs }}
      store: s3://ci-artifacts/executorch-cuda
      region: us-east-1
      role: arn:aws:iam::123456789012:role/tonnage-${{ github.ref == 'refs/heads/main' && 'main' || 'pull-request' }}
      gc-role: arn:aws:iam::123456789012:role/tonnage-gc
      gc-environment: tonnage-gc
      keep-days: 2
      timeout-minutes: 90
      container: ${{ vars.CUDA_IMAGE }}
      container-options: --gpus all
      setup: |
        cd "$GITHUB_WORKSPACE"
        # The runner's own cache may be read-only.
        echo "HF_HOME=$RUNNER_TEMP/huggingface" >> "$GITHUB_ENV"
        git config --global --add safe.directory '*' # the workspace is the runner's, not this user's
        git submodule update --init --recursive
        # A benchmark job builds only its runner.
        [[ $GITHUB_JOB == export ]] || exit 0
        USE_MKL=OFF ./install_executorch.sh
        pip install "huggingface_hub<2" accelerate "optimum~=2.0.0" transformers==5.0.0rc1
        pin=$(< .ci/docker/ci_commit_pins/optimum-executorch.txt)
        pip install --no-deps "git+https://github.com/huggingface/optimum-executorch@$pin"
      # A job for each cell that was stored, on that cell's runner, with its files in $OUT.
      consume: |
        cd "$GITHUB_WORKSPACE"
        .ci/cuda/benchmark.sh "$MODEL" "$CONFIG" "$OUT"
        tonnage push "benchmarks/$CELL" benchmark-results
    secrets:
      HF_TOKEN: ${{ secrets.EXECUTORCH_HF_TOKEN }}
