#!/bin/sh
# The C compiler and archiver of a type check, which links nothing. It leaves each output empty.
for word in "$@"; do
  file=${word#-out:}
  case $file in
    "$OUT_DIR"/*.o | "$OUT_DIR"/*.a | "$OUT_DIR"/*.lib) : >>"$file" ;;
  esac
done
