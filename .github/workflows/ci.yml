name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.command }}
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, scripts/dev asan, scripts/dev tsan, scripts/dev demo, scripts/dev released]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests make namespaces, and the sanitizers turn off address randomisation.
      options: --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined --cap-add SYS_ADMIN
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends bzip2 ca-certificates git
      # The workspace belongs to the runner's user, and the container runs as root.
      - run: git config --system safe.directory '*'
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # `scripts/dev released` builds an earlier commit
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - env:
          COMMAND: ${{ matrix.command }}
        run: exec bash -c "$COMMAND"
