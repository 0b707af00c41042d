#!/usr/bin/env bash
# usage: tests/fuzz/run.sh [SECONDS] [TARGET...]
# Builds the targets, by default all that CMakeLists.txt adds, and runs each for SECONDS, as many side by side
# as there are cores. Corpora grow from run to run under build/fuzz. To repeat a fault, give the target's
# binary the input that its log names.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/install.sh
source scripts/install.sh

seconds=600
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
targets=("${@#fuzz_}")
(($#)) || mapfile -t targets < <(sed -n 's/^add_fuzz_target(\([a-z0-9_]*\).*/\1/p' tests/fuzz/CMakeLists.txt)
work=build/fuzz

fuzz() {
  local name=$1 corpus=$work/corpus/$1 log=$work/$1.log
  mkdir -p "$corpus" "$work/faults"
  # Some parsers read variables, and a fault must not depend on those of whoever runs this.
  if ! env -i AWS_EC2_METADATA_DISABLED=true TONNAGE_FUZZ_SEEDS="$corpus" UBSAN_OPTIONS=print_stacktrace=1 \
    "$work/tests/fuzz/fuzz_$name" "$corpus" -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2048 \
    -malloc_limit_mb=512 -entropic_scale_per_exec_time=1 -artifact_prefix="$work/faults/$name-" \
    >"$log" 2>&1; then
    grep -a -E 'ERROR|SUMMARY|runtime error|broken promise|what\(\)|Test unit written' "$log" || true
    echo "fuzz_$name: FAILED; see $log"
    return 1
  fi
  awk -v name="fuzz_$name" '$2 == "DONE" {
    printf "%s: clean after %s executions, which covered %s edges\n", name, substr($1, 2), $4
  }' "$log"
}

install_debian "${build_packages[@]}" clang-16 libclang-rt-16-dev llvm-16
cmake --preset fuzz --log-level=WARNING >/dev/null
cmake --build "$work" --target "${targets[@]/#/fuzz_}"

if [[ " ${targets[*]} " == *" formats "* ]]; then
  install_python test tests/requirements.txt
  mkdir -p "$work/corpus/formats"
  PYTHONPATH=tests/e2e build/venv-test/bin/python tests/fuzz/formats_seeds.py "$work/corpus/formats"
fi

export -f fuzz
export seconds work
# shellcheck disable=SC2016
printf '%s\n' "${targets[@]}" | xargs --max-procs="$(nproc)" --max-args=1 bash -c 'fuzz "$1"' fuzz
