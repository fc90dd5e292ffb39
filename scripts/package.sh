#!/usr/bin/env bash
# Packs built binaries into the files that the Terraform and OpenTofu registries expect of a release,
# and adds them to the static network mirror in FOLDER/mirror.
# GPG_FINGERPRINT names the key in gpg's keyring to sign with, and GPG_PASSPHRASE unlocks it.
# The registries refuse an unsigned release, so this does too, unless ALLOW_UNSIGNED is set.
set -euo pipefail

die() {
  echo "package.sh: $*" >&2
  exit 2
}

[ $# -ge 3 ] || die "usage: package.sh FOLDER VERSION OS_ARCH=BINARY..."
folder=$1 version=$2
shift 2
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || die "VERSION is like 1.2.3, with no v: got '$version'"
for build in "$@"; do
  [[ $build =~ ^(darwin|freebsd|linux|windows)_(386|amd64|arm|arm64)= ]] ||
    die "OS_ARCH=BINARY takes Go's platform names, like linux_amd64: got '$build'"
  [ -f "${build#*=}" ] || die "BINARY is not a file: '${build#*=}'"
done
[ -n "${GPG_FINGERPRINT:-}${ALLOW_UNSIGNED:-}" ] || die "GPG_FINGERPRINT is not set, and a release must be signed"

root=$(dirname "$0")/..
name=terraform-provider-teardown
prefix=${name}_$version
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/release"

for build in "$@"; do
  platform=${build%%=*}
  binary=${name}_v$version
  [[ $platform != windows_* ]] || binary+=.exe
  mkdir "$stage/$platform"
  install -m 755 "${build#*=}" "$stage/$platform/$binary"
  install -m 644 "$root/LICENSE" "$stage/$platform/LICENSE"
  # With a fixed time and no extra fields, one binary always gives one checksum.
  touch -t 200001010000 "$stage/$platform"/*
  zip -q -X -j "$stage/release/${prefix}_$platform.zip" "$stage/$platform/$binary" "$stage/$platform/LICENSE"
done

(
  cd "$stage/release"
  echo '{"version": 1, "metadata": {"protocol_versions": ["5.0"]}}' >"${prefix}_manifest.json"
  sha256=(sha256sum)
  command -v sha256sum >/dev/null || sha256=(shasum -a 256)
  "${sha256[@]}" "$prefix"_*.zip "${prefix}_manifest.json" >"${prefix}_SHA256SUMS"
  if [ -n "${GPG_FINGERPRINT:-}" ]; then
    printf %s "${GPG_PASSPHRASE:-}" | gpg --batch --no-armor --pinentry-mode loopback --passphrase-fd 0 \
      --local-user "$GPG_FINGERPRINT" --detach-sign "${prefix}_SHA256SUMS"
  else
    echo "package.sh: not signed, since GPG_FINGERPRINT is not set" >&2
  fi
)

# An earlier run's zip or signature would not match the new sums.
mkdir -p "$folder"
rm -f "$folder/$prefix"_*
mv "$stage"/release/* "$folder"

# https://developer.hashicorp.com/terraform/internals/provider-network-mirror-protocol
mirror=$folder/mirror/$(<"$root/provider-address")
mkdir -p "$mirror"
rm -f "$mirror/$prefix"_*
archives=
while read -r sum file; do
  [[ $file = *.zip ]] || continue
  cp "$folder/$file" "$mirror"
  platform=${file#"$prefix"_}
  archives+="${archives:+, }\"${platform%.zip}\": {\"url\": \"$file\", \"hashes\": [\"zh:$sum\"]}"
done <"$folder/${prefix}_SHA256SUMS"
echo "{\"archives\": {$archives}}" >"$mirror/$version.json"
versions=
for file in "$mirror"/[0-9]*.json; do
  versions+="${versions:+, }\"$(basename "$file" .json)\": {}"
done
echo "{\"versions\": {$versions}}" >"$mirror/index.json"

ls -d "$folder/$prefix"_* "$mirror"
