#!/usr/bin/env bash
# Pulls each of $CELLS that this run has stored, and runs $CONSUME on it. One failure does not stop the rest.
set -euo pipefail

stored=$(tonnage plan --stored --cells "${CELLS:?}" --format names)
status=0
while IFS= read -r CELL; do
  [[ $CELL ]] || continue
  OUT=$(mktemp -d "$RUNNER_TEMP/cell.XXXXXX")
  export CELL OUT MODEL=${CELL%/*} CONFIG=${CELL##*/}
  if ! { tonnage pull -- "$CELL" "$OUT" && bash -e -o pipefail -c "$CONSUME"; } </dev/null; then
    echo "error: the consumer of $CELL failed" >&2
    status=1
  fi
  rm -rf "$OUT"
done <<<"$stored"
exit "$status"
