#!/usr/bin/env bash
# Exports the matrix into a private MinIO twice, then pulls every cell back and runs it.
# Needs tonnage, minio and the packages of requirements.txt on PATH: `scripts/dev executorch` sees to that.
set -euo pipefail

# shellcheck source=examples/minio.sh
source "$(dirname "$0")/../minio.sh"

say() { printf '\n==> %s\n' "$*"; }

# Runs the matrix in a fresh copy of the example, as a new CI runner would. Only the bucket carries over.
export_matrix() {
  local run=$1
  mkdir "$run"
  cp "$example"/{tonnage.yaml,*.py} "$run"
  (cd "$run" && tonnage run --run "$run")
}

# Pulls one cell of the second run into a new directory, then checks its bytes and its answers.
verify() {
  local cell=$1
  printf '\n%s\n' "$cell"
  tonnage pull --run second "$cell" "pulled/$cell"
  (cd "pulled/$cell" && sha256sum --check --strict) < "second/sums/$cell"
  python second/check.py "${cell%/*}" "${cell##*/}" "pulled/$cell"
}

if [[ $# -ne 1 || ! -d $1 || -n $(ls -A "$1") ]]; then
  echo "usage: $0 EMPTY_DIRECTORY" >&2
  exit 2
fi
example=$(cd "$(dirname "$0")" && pwd)
cd "$1"

# Stated outright, so that neither a CI's variables nor the caller's own store change what happens.
export TONNAGE_STORE=s3://$bucket/executorch TONNAGE_SCOPE=main
export HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 HF_HUB_DISABLE_PROGRESS_BARS=1

start_minio

say "Export two models in two configs, into an empty bucket at $AWS_ENDPOINT_URL."
export_matrix first

say "Export them again from a fresh copy, which knows nothing of the first run."
export_matrix second

say "Pull each cell, compare it with what the export wrote, and run it in ExecuTorch's runtime."
for run in first second; do
  tonnage summary --run "$run" --json > "$run.json"
done
cells=$(python -c 'import json; print(*(cell["name"] for cell in json.load(open("second.json"))["cells"]))')
for cell in $cells; do
  verify "$cell"
done

say "Bytes exported and sent:"
python "$example/figures.py" first.json second.json
