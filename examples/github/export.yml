# Copy this to .github/workflows/. Replace OWNER with the account that hosts tonnage, and the store, the
# roles and the two commands with yours. docs/github.md lists the inputs, and docs/access.md the roles.
name: Export models

on:
  schedule:
    - cron: "17 3 * * *"
  pull_request:
  workflow_dispatch:
    inputs:
      models:
        description: Models, comma-separated. Empty means all.
      configs:
        description: Configs, comma-separated. Empty means all.
      prefix:
        description: Another store in the bucket, for a trial. The roles' policies must cover it.

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency:
  group: export-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  models:
    uses: OWNER/tonnage/.github/workflows/export.yml@v0.2.0
    with:
      models: ${{ inputs.models }}
      configs: ${{ inputs.configs }}
      store: s3://ci-artifacts
      prefix: ${{ inputs.prefix || 'models' }}
      region: us-east-1
      role: arn:aws:iam::123456789012:role/tonnage-${{ github.ref == 'refs/heads/main' && 'main' || 'pull-request' }}
      setup: ./ci/install.sh
      consume: ./ci/benchmark.sh "$MODEL" "$OUT"
      comment: true
      keep-days: 14
      gc-role: arn:aws:iam::123456789012:role/tonnage-gc
      gc-environment: tonnage-gc
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}
