# A tag such as v0.2.0 publishes the files that docs/install.md lists, one of which the action downloads.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container: debian:12
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git
      # The workspace belongs to the runner's user, and the container runs as root.
      - run: git config --system safe.directory '*'
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the tag is the source's version
        run: |
          source scripts/github/common.sh
          [[ $GITHUB_REF_NAME == "$(release_tag)" ]] || fail "the source is $(release_tag), not $GITHUB_REF_NAME"
      - run: scripts/dev package x86_64 aarch64
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error
          retention-days: 1

  # The only job that may write, and it runs none of the build.
  publish:
    needs: [check, package]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: sha256sum --check SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" ./* --verify-tag --generate-notes

  install:
    needs: publish
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          repository: ${{ github.repository }}
      - run: tonnage init && tonnage run && tonnage pull my-model/fp32 out
