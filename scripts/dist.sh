#!/usr/bin/env bash
# Builds the release binary for this machine, and packs it into the folder given.
set -euo pipefail
folder=${1:?usage: dist.sh FOLDER}

host=$(rustc -vV | sed -n 's/^host: //p')
case $host in
  x86_64-*) arch=amd64 ;;
  aarch64-*) arch=arm64 ;;
  *) echo "dist.sh: no registry name for $host" >&2 && exit 2 ;;
esac
os=$(uname -s | tr '[:upper:]' '[:lower:]')

# Static through musl only: a static glibc still loads the host's libraries to resolve a name.
target=
musl=${host%-gnu}-musl
if [[ $host = *-linux-gnu && -d $(rustc --print sysroot)/lib/rustlib/$musl ]] && command -v musl-gcc >/dev/null; then
  target=$musl
fi

cargo build --release --locked --package terraform-provider-teardown ${target:+--target "$target"}
binary=${CARGO_TARGET_DIR:-target}/${target:+$target/}release/terraform-provider-teardown
id=$(cargo pkgid --package terraform-provider-teardown)
"$(dirname "$0")/package.sh" "$folder" "${id##*[#@]}" "${os}_$arch=$binary"

if [[ $host = *-linux-gnu && -z $target ]]; then
  # A weak version is one that the binary runs without.
  glibc=$(readelf --version-info "$binary" | sed -n 's/.*Name: GLIBC_\([0-9.]*\) *Flags: none.*/\1/p' | sort -V | tail -n 1)
  echo "The binary needs glibc $glibc or later. For a static one, install musl-gcc and the Rust target $musl."
fi
