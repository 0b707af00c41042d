#!/usr/bin/env bash
# Puts the release of this checkout's version on the job's PATH. The version comes from the source and not
# from the action's ref, which may be a branch or a commit.
set -euo pipefail
# shellcheck source=scripts/github/common.sh
source "$(dirname "$0")/common.sh"

binary=tonnage-linux-$(uname -m)
[[ $(uname -s) == Linux ]] || fail "tonnage runs only on Linux; \`tonnage share\` reaches other machines"
[[ $RELEASES$REPOSITORY ]] || fail "a local copy of the action needs the input \`repository\` or \`releases\`"
release=${RELEASES:-$GITHUB_SERVER_URL/$REPOSITORY/releases/download}/$(release_tag)

directory=$(mktemp -d "$RUNNER_TEMP/tonnage.XXXXXX")
cd "$directory"
for file in SHA256SUMS "$binary"; do
  curl --fail --silent --show-error --location --retry 3 --output "$file" --url "$release/$file" ||
    fail "could not download $release/$file"
done
sha256sum --check --ignore-missing --quiet SHA256SUMS || fail "$release/$binary does not match its checksum"
mkdir bin
install "$binary" bin/tonnage
bin/tonnage --version
echo "$directory/bin" >>"$GITHUB_PATH"
