# shellcheck shell=bash
# Shared by the scripts of the action and the workflows.

fail() {
  echo "error: $1" >&2
  exit 2
}

release_tag() {
  sed -En 's/^project\(tonnage VERSION ([0-9.]+).*/v\1/p' "$(dirname "${BASH_SOURCE[0]}")/../../CMakeLists.txt"
}
