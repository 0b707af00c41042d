# Move this to .github/workflows/. Replace OWNER with the account that hosts tonnage, and the store and the
# roles with yours.
name: XNNPACK exports

on:
  schedule:
    - cron: "17 0 * * *"
  pull_request:
    paths: [".ci/xnnpack/**"]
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
  group: xnnpack-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  models:
    uses: OWNER/tonnage/.github/workflows/export.yml@v0.2.0
    with:
      directory: .ci/xnnpack
      models: ${{ inputs.models }}
      configs: ${{ inputs.configs }}
      store: s3://ci-artifacts/executorch-xnnpack
      region: us-east-1
      role: arn:aws:iam::123456789012:role/tonnage-${{ github.ref == 'refs/heads/main' && 'main' || 'pull-request' }}
      gc-role: arn:aws:iam::123456789012:role/tonnage-gc
      gc-environment: tonnage-gc
      keep-days: 30
      timeout-minutes: 60
      container: ${{ vars.XNNPACK_IMAGE }}
      setup: |
        cd "$GITHUB_WORKSPACE"
        # The runner's own cache may be read-only.
        echo "HF_HOME=$RUNNER_TEMP/huggingface" >> "$GITHUB_ENV"
        git config --global --add safe.directory '*' # the workspace is the runner's, not this user's
        git submodule update --init --recursive
        USE_MKL=OFF ./install_executorch.sh
        pip install "huggingface_hub<2" accelerate "optimum~=2.0.0" transformers==5.0.0rc1
        pin=$(< .ci/docker/ci_commit_pins/optimum-executorch.txt)
        pip install --no-deps "git+https://github.com/huggingface/optimum-executorch@$pin"
        examples/models/llama/install_requirements.sh
    secrets:
      HF_TOKEN: ${{ secrets.EXECUTORCH_HF_TOKEN }}
