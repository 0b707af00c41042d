#!/usr/bin/env bash
# Sets the step's output `matrix` to the plan. The arguments go to `tonnage plan`.
set -euo pipefail

matrix=$(tonnage plan --models "$MODELS" --configs "$CONFIGS" --max-jobs "$MAX_JOBS" --format github "$@")
echo "$matrix"
# GitHub rejects a matrix without entries, so that one is left unset, for a job's `if` to see.
[[ $matrix == '{"include":[]}' ]] || echo "matrix=$matrix" >>"$GITHUB_OUTPUT"
