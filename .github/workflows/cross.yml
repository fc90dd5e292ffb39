# Links the builds for Windows, macOS and Linux on arm64, and runs the first and the last in emulators.
# That takes too long for .ci/run, which only type-checks macOS and Windows.
name: cross

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cross:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { goal: test-wine, packages: wine wine64 }
          - { goal: test-qemu, packages: qemu-user }
          - { goal: cross-link TARGETS=aarch64-apple-darwin, packages: "" }
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # conda-forge must have the source of this version's standard library.
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the emulator
        if: matrix.packages != ''
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends ${{ matrix.packages }}

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update

      - run: make ${{ matrix.goal }}
