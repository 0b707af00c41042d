#!/usr/bin/env bash
# Turns the action's inputs into variables for the job's later steps.
set -euo pipefail
# shellcheck source=scripts/github/common.sh
source "$(dirname "$0")/common.sh"

set_variable() {
  # A second line would set a variable of the input's choosing.
  [[ $2 != *[$'\r\n']* ]] || fail "the value for $1 has more than one line"
  [[ -z $2 ]] || printf '%s=%s\n' "$1" "$2" >>"$GITHUB_ENV"
}

if [[ $PREFIX ]]; then
  [[ $STORE ]] || fail "the input \`prefix\` needs the input \`store\`"
  [[ /$PREFIX/ != */../* ]] || fail "the input \`prefix\` cannot leave the store"
  STORE=${STORE%/}/${PREFIX#/}
fi
# Keys come first in the credential chain, and would give every job their rights in place of its role's.
[[ -z $ROLE || -z ${AWS_ACCESS_KEY_ID:-} ]] || fail "the input \`role\` has no effect beside AWS_ACCESS_KEY_ID; give only one"
set_variable TONNAGE_STORE "$STORE"
set_variable AWS_ROLE_ARN "$ROLE"
set_variable AWS_REGION "$REGION"
set_variable AWS_ENDPOINT_URL_S3 "$ENDPOINT"
