#!/usr/bin/env bash
# Checks and links the builds for other platforms and for musl, on Linux. It leaves the Rust toolchain as it is.
#
#   cross.sh tools [TARGET...]  installs what `check` needs. It can run beside other builds
#   cross.sh check [TARGET...]  clippy on the library and the binary, for Windows and macOS
#   cross.sh link [TARGET...]   debug builds for those and Linux on arm64, in target/TARGET/debug
#   cross.sh static TARGET      the release build for a musl target, in target/TARGET/release
#   cross.sh wine [CASE...]     tests/cross on the Windows build
#   cross.sh qemu [CASE...]     tests/cross on the build for Linux on arm64
set -euo pipefail
cd "$(dirname "$0")/.."

readonly MACOS=aarch64-apple-darwin ARM=aarch64-unknown-linux-musl
# A release is built for the first. Linking it takes Microsoft's libraries, and zig has those of the second.
readonly WINDOWS=x86_64-pc-windows-msvc MINGW=x86_64-pc-windows-gnullvm
readonly ZIG=0.15.2 ZIGBUILD=0.24.1
readonly PACKAGE=terraform-provider-teardown

rust=$(rustc --version | cut -d ' ' -f 2)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/$PACKAGE/cross-$rust
target_dir=${CARGO_TARGET_DIR:-target}
zig=$cache/zig-$ZIG-$ZIGBUILD
export ZIG_GLOBAL_CACHE_DIR=$cache/zig-cache ZIG_LOCAL_CACHE_DIR=$cache/zig-cache
# Either would take the place of the flags that name a standard library.
unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS

die() {
  echo "cross.sh: $*" >&2
  exit 2
}

# Takes a folder, and a command to fill it, which gets the folder as its first argument.
# A second caller waits for the first, and one that was cut short starts again.
once() (
  mkdir -p "$cache"
  exec 9>"$1.lock"
  flock 9
  [ ! -e "$1/.complete" ] || exit 0
  rm -rf "$1"
  "$2" "$1" "${@:3}"
  touch "$1/.complete"
)

from_conda_forge() {
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "put one of micromamba, mamba and conda on PATH, to install $2"
  "$installer" create --yes --quiet --no-deps --override-channels --channel conda-forge --prefix "$1" "$2=$rust"
}

from_pypi() {
  python3 -m pip install --quiet --root-user-action ignore --only-binary :all: --target "$@"
}

# Takes a folder, a target, and `check` or `build`. Not every target has a package for every Rust, but
# the source has. It is built apart, since RUSTC_BOOTSTRAP would rebuild the project's proc macros.
std_from_source() {
  once "$cache/source" from_conda_forge rust-src
  local work=$1.work libraries=$1/lib/rustlib/$2/lib kind=rlib
  [ "$3" = build ] || kind=rmeta
  mkdir -p "$work/src" "$libraries"
  printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$work/Cargo.toml"
  touch "$work/src/lib.rs"
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$cache/source/lib/rustlib/src/rust/library \
    RUSTFLAGS="--remap-path-prefix=$cache/source=rust --remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo" \
    CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo "$3" --quiet --release --target "$2" \
    -Zbuild-std=std,panic_unwind --manifest-path "$work/Cargo.toml" --target-dir "$work"
  rm "$work/$2"/release/deps/libempty-*
  mv "$work/$2"/release/deps/*."$kind" "$libraries"
  rm -r "$work"
}

tools() {
  [ $# -gt 0 ] || set -- "$WINDOWS" "$MACOS"
  local target
  for target in "$@"; do
    case $target in
      "$WINDOWS") once "$cache/check-$target" from_conda_forge "rust-std-$target" ;;
      *) once "$cache/check-$target" std_from_source "$target" check ;;
    esac
  done
}

check() {
  [ $# -gt 0 ] || set -- "$WINDOWS" "$MACOS"
  tools "$@"
  local target arguments=()
  for target in "$@"; do
    arguments+=(--target "$target" --config "target.$target.rustflags = ['--sysroot', '$cache/check-$target']")
    export "CC_${target//-/_}=$PWD/scripts/no-cc.sh" "AR_${target//-/_}=$PWD/scripts/no-cc.sh"
  done
  cargo clippy --locked --package "$PACKAGE" --lib --bins "${arguments[@]}" -- -D warnings
}

# Runs cargo with zig as its C compiler and linker. Takes a target, and more arguments.
zigbuild() {
  once "$zig" from_pypi "ziglang==$ZIG" "cargo-zigbuild==$ZIGBUILD"
  once "$cache/link-$1" std_from_source "$1" build
  local flags="'--sysroot', '$cache/link-$1'"
  # The stubs stand in for Apple's SDK. They list what the dependencies call, so add what the linker misses.
  [[ $1 != *-darwin ]] || flags+=", '-L', 'framework=$PWD/scripts/macos-stubs'"
  # zig has musl's start files. No path of this machine may get into a release.
  [[ $1 != *-musl ]] || flags+=", '-Clink-self-contained=no', '--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo', '--remap-path-prefix=$PWD=.'"
  CARGO_ZIGBUILD_ZIG_PATH=$zig/ziglang/zig CARGO_ZIGBUILD_PYTHON_PATH=false CARGO_ZIGBUILD_CACHE_DIR=$cache/zigbuild \
    "$zig/bin/cargo-zigbuild" zigbuild --locked --target "$1" \
    --config "target.$1.rustflags = [$flags]" "${@:2}"
}

link() {
  [ $# -gt 0 ] || set -- "$MINGW" "$MACOS" "$ARM"
  local target
  for target in "$@"; do
    zigbuild "$target" --package "$PACKAGE" --bins
  done
}

# Through musl, since a static glibc still loads the host's libraries to resolve a name.
static() {
  zigbuild "${1:?usage: cross.sh static TARGET}" --release --package "$PACKAGE" --bins
}

# Takes a binary, the words that run it, and after `--` the arguments of the tests.
run_tests() {
  local binary emulator=()
  binary=$(realpath "$1")
  shift
  while [ "$1" != -- ]; do
    emulator+=("$1")
    shift
  done
  # The tests clear the environment, so they get all of that as one script.
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${emulator[@]}")" >"$binary.emulator"
  chmod +x "$binary.emulator"
  TEARDOWN_TEST_BINARY=$binary TEARDOWN_TEST_EMULATOR=$binary.emulator cargo test --locked --test cross "$@"
}

wine_prefix() {
  mkdir "$1"
  "${in_prefix[@]}" wine wineboot --init
  "${in_prefix[@]}" wineserver --wait
  local random=$1/drive_c/windows/system32/bcryptprimitives.dll
  [ -e "$random" ] || "$zig/ziglang/zig" cc -target x86_64-windows-gnu -shared -o "$random" tests/cross/random.c
}

under_wine() {
  command -v wine >/dev/null || die "install Wine"
  link "$MINGW"
  zigbuild "$MINGW" --package stand-in-parent
  # The overrides keep Wine from offering to download Mono and Gecko.
  in_prefix=(env "WINEPREFIX=$cache/wine" "TMPDIR=${TMPDIR:-/tmp}" WINEDEBUG=-all 'WINEDLLOVERRIDES=mscoree,mshtml=')
  once "$cache/wine" wine_prefix
  # Started by a test, Wine's own processes would be killed with it.
  trap '"${in_prefix[@]}" wineserver --kill' EXIT
  "${in_prefix[@]}" wineserver --persistent 2>"$cache/wineserver.log"
  "${in_prefix[@]}" wine wineboot
  run_tests "$target_dir/$MINGW/debug/$PACKAGE.exe" "${in_prefix[@]}" wine -- --skip signals:: "$@"
}

under_qemu() {
  command -v qemu-aarch64 >/dev/null || die "install qemu-user"
  link "$ARM"
  # An emulated start takes seconds, and the lifecycle tests make very many.
  run_tests "$target_dir/$ARM/debug/$PACKAGE" qemu-aarch64 -- --skip windows:: --skip lifecycle:: "$@"
}

case ${1:-} in
  tools | check | link | static) "$@" ;;
  wine | qemu) "under_$1" "${@:2}" ;;
  *) die "usage: cross.sh tools|check|link|static [TARGET...], or cross.sh wine|qemu [CASE...]" ;;
esac
