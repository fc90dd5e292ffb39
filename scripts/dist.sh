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

scripts=$(dirname "$0")
if [ "$os" = linux ]; then
  target=${host%%-*}-unknown-linux-musl
  "$scripts/cross.sh" static "$target"
else
  target=
  cargo build --release --locked --package terraform-provider-teardown
fi

binary=${CARGO_TARGET_DIR:-target}/${target:+$target/}release/terraform-provider-teardown
id=$(cargo pkgid --package terraform-provider-teardown)
ALLOW_UNSIGNED=true "$scripts/package.sh" "$folder" "${id##*[#@]}" "${os}_$arch=$binary"
