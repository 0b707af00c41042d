#!/usr/bin/env bash
# usage: packaging/wheel.sh PYTHON BINARY NOTICES DIRECTORY PLATFORM...
# Writes a wheel of python/tonnage and a finished binary into DIRECTORY, without compiling or downloading.
# PYTHON must have the packages of requirements.txt. Relative paths start at the repository's root.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$1 binary=$2 notices=$3 directory=$4
shift 4
tags=$(printf '"py3-none-%s",' "$@")

# The empty build-dir is a temporary one, so that several wheels can be built at once.
settings=$(
  cat <<JSON
{
  "build-dir": "",
  "wheel.cmake": "false",
  "wheel.platlib": "true",
  "wheel.tags": [${tags%,}],
  "wheel.force-include.$binary": "\${SKBUILD_SCRIPTS_DIR}/tonnage",
  "wheel.force-include.$notices": "\${SKBUILD_METADATA_DIR}/licenses/NOTICES.txt"
}
JSON
)
"$python" -m build -qq --wheel --no-isolation --outdir "$directory" --config-json "$settings"
