# Pushing a tag such as v0.1.0 drafts a release, with a binary for each system and a container image for each Linux.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  policy:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked cargo-deny
      - run: cargo deny --locked check

  build:
    needs: policy
    strategy:
      matrix:
        # The oldest Ubuntu, so that the binary runs on an older C library too.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    env:
      # Spares Windows the installation of NASM.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-unknown-unknown
      - run: cargo build --release --locked
      - run: scripts/pack "${GITHUB_REF_NAME#v}" target/dist
      - name: Build the image from the same binary
        if: runner.os == 'Linux'
        run: |
          mkdir target/image && cp target/release/brooklet target/image/
          docker build -f deploy/Dockerfile --build-context binary=target/image -t "brooklet:${GITHUB_REF_NAME#v}" .
          docker run --rm "brooklet:${GITHUB_REF_NAME#v}" --version
          docker save "brooklet:${GITHUB_REF_NAME#v}" | gzip > "target/dist/brooklet-${GITHUB_REF_NAME#v}-image-$(uname -m).tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*.tar.gz

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
