# A tag such as v1.2.3 publishes a release in the form that both registries read.
# The secrets GPG_PRIVATE_KEY (RSA, armored) and GPG_PASSPHRASE sign it, and without a key it fails.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          - { platform: linux_amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux_arm64, runner: ubuntu-24.04, target: aarch64-unknown-linux-musl, emulator: qemu-aarch64 }
          - { platform: darwin_amd64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin_arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: windows_amd64, runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update

      - name: Build the static binary, as `make dist` does
        if: runner.os == 'Linux'
        run: scripts/cross.sh static "$TARGET"

      - name: Install the emulator
        if: matrix.emulator
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends qemu-user

      - name: Build
        if: runner.os != 'Linux'
        run: cargo build --release --locked --package terraform-provider-teardown --target "$TARGET"

      - name: Check that the binary runs and has the tag's version
        run: |
          binary=target/$TARGET/release/terraform-provider-teardown
          [ "$RUNNER_OS" != Windows ] || binary+=.exe
          [ "$(${{ matrix.emulator }} "$binary" --version | awk '{ print $NF }')" = "${GITHUB_REF_NAME#v}" ]
          cp "$binary" "$PLATFORM.bin"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ matrix.platform }}.bin
          if-no-files-found: error

  publish:
    needs: [ci, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v4
        with:
          path: binaries
          merge-multiple: true

      - name: Pack and sign
        env:
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
        run: |
          gpg --batch --import <<<"${GPG_PRIVATE_KEY:?set this secret, since a release must be signed}"
          GPG_FINGERPRINT=$(gpg --list-secret-keys --with-colons | awk -F: '$1 == "fpr" && !seen++ { print $10 }')
          export GPG_FINGERPRINT
          builds=()
          for binary in binaries/*.bin; do
            builds+=("$(basename "$binary" .bin)=$binary")
          done
          scripts/package.sh dist "${GITHUB_REF_NAME#v}" "${builds[@]}"

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/terraform-provider-teardown_*
