#!/usr/bin/env bash
# Plays a night on main and four pull requests against a private MinIO, and checks each verdict.
# Needs tonnage, minio and ExecuTorch on PATH: `scripts/dev pull-requests` sees to that.
set -euo pipefail

# shellcheck source=examples/minio.sh
source "$(dirname "$0")/../minio.sh"

# play SCOPE TITLE EDIT CODE TEXT... runs the matrix in a fresh checkout, after the sed command EDIT has changed
# quantise.py. The run must exit with CODE, and its summary must hold each TEXT.
play() {
  local scope=$1 title=$2 edit=$3 expected=$4 code=0 text
  shift 4
  printf '\n==> %s: %s\n\n' "$scope" "$title"
  git init --quiet "$scope"
  cp "$example"/{tonnage.yaml,*.py} "$scope"
  sed -i "$edit" "$scope/quantise.py"
  tonnage run --file "$scope/tonnage.yaml" --scope "$scope" --run "$scope" &> "$scope.log" || code=$?
  tonnage summary --scope "$scope" --run "$scope" --format markdown | tee "$scope.md"
  ((code == expected)) || fail "$scope exited with $code, not $expected"
  for text in "$@"; do
    grep --quiet --fixed-strings -- "$text" "$scope.md" || fail "the summary of $scope lacks '$text'"
  done
}

fail() {
  echo "error: $1; the logs are in $PWD" >&2
  exit 1
}

if [[ $# -ne 1 || ! -d $1 || -n $(ls -A "$1") ]]; then
  echo "usage: $0 EMPTY_DIRECTORY" >&2
  exit 2
fi
example=$(cd "$(dirname "$0")" && pwd)
cd "$1"
export TONNAGE_STORE=s3://$bucket/pull-requests
start_minio

play main "a night's export" '' 0 "2 passed;"
play pr-1 "a harmless change" 's/quantiser/backend_quantiser/' 0 "1 passed, 1 cached;" "2 cells unchanged"
play pr-2 "the quantiser is given a module that does not exist" 's/set_global(config)/set_module_name("head", config)/' \
  3 "digits/int8: size was" "went from i8 to f32"
play pr-3 "the calibration images are scaled twice" 's|observed(image)|observed(image / 255)|' \
  3 "digits/int8: accuracy was"
play pr-4 "the partitioner loses an operator" \
  's/= ALL_PARTITIONER_CONFIGS/= [c for c in ALL_PARTITIONER_CONFIGS if "Gelu" not in c.__name__]/' \
  0 "gelu ×2 left the XNNPACK delegate"
