#!/usr/bin/env bash
# What a Linux CLI starts in place of the Windows provider. Takes the emulator and the binary.
# All providers of one run of the CLI get the same Windows parent, with that CLI's arguments.
set -euo pipefail
emulator=$1 binary=$2

folder=$TMPDIR/parent-$PPID
if mkdir "$folder" 2>/dev/null; then
  mapfile -d '' -s 1 arguments <"/proc/$PPID/cmdline"
  STAND_IN_PROVIDER=$binary STAND_IN_FOLDER=$folder \
    "$emulator" "${binary%/*}/stand-in-parent.exe" "${arguments[@]}" </dev/null &>"$folder/log" &
  echo $! >"$folder/pid"
fi

name=$folder/$$
printf %s "$PLUGIN_CLIENT_CERT" >"$name"
mv "$name" "$name.request"
until [ -s "$name.out" ] || [ -e "$name.done" ]; do sleep 0.05; done
until [ -z "$(tail -c 1 "$name.out")" ]; do sleep 0.05; done
cat "$name.out"
until [ -e "$name.done" ]; do sleep 0.1; done
cat "$name.err" >&2
