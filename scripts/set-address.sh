#!/usr/bin/env bash
# Moves the provider to another address: in `provider-address`, which the code reads, and in every
# example, module, test and page.
set -euo pipefail
cd "$(dirname "$0")/.."

new=${1:-}
if ! [[ $new =~ ^[a-z0-9.-]+/[a-z0-9-]+/teardown$ ]]; then
  echo "set-address.sh: ADDRESS is like registry.terraform.io/example/teardown: got '$new'" >&2
  exit 2
fi
old=$(<provider-address)
# These two name the address that users move from.
git grep -lzF "$old" -- ':!CHANGELOG.md' ':!docs/guides/install.md' |
  xargs -0 perl -pi -e "s|\Q$old\E|$new|g"
