#!/usr/bin/env bash
# Shows that each check of the chaos run can fail. It builds a copy of the product with one fault at
# a time, and expects the named check to fire. Arguments pick faults by name. See tests/e2e/chaos.rs.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo=${CARGO:-cargo}
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
out=$target/sabotage
# The same path each time, so that the builds are incremental.
copy=$out/copy
wanted=("$@")
tried=0

trap 'wait; rm -rf "$copy"' EXIT
rm -rf "$copy"
mkdir -p "$copy"
: >"$out/caught"
cp -Rp build.rs crates src "$copy"
ln -s "$PWD/tests" "$copy"
# Under another name it shares the built dependencies, and cannot be taken for the real binary.
for file in Cargo.toml Cargo.lock; do
  sed 's/^name = "terraform-provider-teardown"$/name = "sabotaged"/' "$file" >"$copy/$file"
done

tests=$("$cargo" test --locked --test e2e --no-run --message-format=json-render-diagnostics |
  sed -n 's|.*"executable":"\([^"]*/deps/e2e-[^"]*\)".*|\1|p')

# build NAME FILE OLD NEW, unless that binary has been built from the same sources
build() {
  local name=$1 file=src/$2 old=$3 new=$4 text sum
  text=$(<"$file")
  if [[ $text != *"$old"* || $text == *"$old"*"$old"* ]]; then
    echo "$name: $file no longer has exactly one: $old" | tee "$out/$name.log" >&2
    return 1
  fi
  sum=$({ echo "$*" && find Cargo.* build.rs crates src -type f -exec cksum {} + | sort; } | cksum)
  [[ -x $out/$name && $(<"$out/$name.sum") == "$sum" ]] && return
  printf '%s\n' "${text%%"$old"*}$new${text#*"$old"}" >"$copy/$file"
  # --examples gives the dependencies the features that they have in the tests.
  (cd "$copy" && "$cargo" build --offline --workspace --bin sabotaged --examples --target-dir "$target") \
    >"$out/$name.log" 2>&1 && mv "$target/debug/sabotaged" "$out/$name" && echo "$sum" >"$out/$name.sum"
  local status=$?
  cp "$file" "$copy/$file"
  return "$status"
}

# play NAME CHECK CASE, where CASE is one of tests/e2e/chaos/cases.rs
play() {
  local name=$1 check=$2 log=$out/$1.log line
  if ! TEARDOWN_CHAOS_BINARY=$out/$name TEARDOWN_CHAOS_CASE=$3 "$tests" chaos:: --nocapture >"$log" 2>&1 &&
    line=$(grep -m 1 -E "^seed [0-9]+ broke $check: " "$log"); then
    echo "$name: $line" | tee -a "$out/caught"
  else
    echo "$name: NOT CAUGHT by the check $check. See $log"
  fi
}

# fault NAME CHECK CASE FILE OLD NEW
fault() {
  [[ ${#wanted[@]} == 0 || " ${wanted[*]} " == *" $1 "* ]] || return 0
  tried=$((tried + 1))
  if build "$1" "${@:4}"; then
    # The seeds mostly wait, so the next build goes on beside them.
    wait
    play "${@:1:3}" &
  else
    echo "$1: NOT BUILT. See $out/$1.log"
  fi
}

fault hides-failure exit "a kept dependent" run/teardown.rs \
  'Err((outcome, error)) => (outcome, Some(error)),' 'Err((_, error)) => (Outcome::Done, Some(error)),'
fault climbs-out selection "an owner out of reach" rules/select/owners.rs \
  'step.is_narrowed() && of.id.kind.namespaced' 'false && of.id.kind.namespaced'
fault no-uid uid "a clear way" cluster/write.rs \
  '{"uid": object.uid(), "resourceVersion"' '{"resourceVersion"'
fault ignores-keep must-stay "a kept dependent" rules/gate/must_stay.rs \
  'pub fn must_stay(observed: &Observed) -> Option<MustStay> {' \
  'pub fn must_stay(observed: &Observed) -> Option<MustStay> { if !observed.object.protected { return None; }'
fault ignores-protection refusal "a protected dependent" rules/gate/must_stay.rs \
  'observed.object.protected => Some(MustStay::Protected),' 'observed.object.protected => None,'
fault ignores-namespaces must-stay "a dependent in another namespace" rules/gate/must_stay.rs \
  'if step.is_narrowed() {' 'if false {'
fault force-takes-along must-stay "a force that takes too much" rules/gate/mod.rs \
  '.map(|loss| Refusal::Dependent(loss.why)),' '.and(None),'
fault forbidden-as-empty refusal "a forbidden kind selected" rules/undecided.rs \
  'Listing::Failed(failure) => Err(failure.clone().into()),' 'Listing::Failed(_) => Ok(()),'
fault ignores-hidden-owner refusal "a hidden owner" rules/workload_kinds.rs \
  '!is_builtin_group(&kind.group) ||' 'false ||'
fault no-warning warning "a forbidden kind swept" rules/survey.rs \
  'warnings.extend(coverage.blind_spots());' ''
fault forces-early patience "a force beside progress" rules/progress/clock.rs \
  'timeout: policy.timeout,' 'timeout: policy.timeout / 10,'
fault ignores-progress progress "a force beside progress" rules/progress/clock.rs \
  '(self.last_progress, self.blind) = (now, Duration::ZERO);' ''
fault counts-blind-time blindness "a restart before a force" rules/progress/clock.rs \
  'self.blind = (self.blind + time).min(self.timeout);' ''
fault unreported-force report "a force beside progress" engine/write.rs \
  'let forced = (!remove.is_empty()).then(' 'let forced = false.then('
fault forces-anything permission "a finalizer that is not permitted" config/policy.rs \
  '!any_matches(&policy.force_finalizers, finalizer) && !harmless()' 'false'
fault forgets-dependents gone "a stuck dependent" rules/step.rs \
  '} else if self.dependents {' '} else if false {'
fault gives-up reason "a clear way" engine/step/work.rs \
  'trouble => *trouble == Trouble::Invalid,' '_ => true,'
fault hangs time "a finalizer that is not permitted" engine/step/giving_up.rs \
  'let now = (Instant::now(), Timestamp::now());' \
  'tokio::time::sleep(Duration::from_secs(45)).await; let now = (Instant::now(), Timestamp::now());'

if ((tried == 0 || tried < ${#wanted[@]})); then
  echo "Not all of these are faults: ${wanted[*]}" >&2
  exit 1
fi
wait
caught=$(wc -l <"$out/caught")
echo "$caught of $tried faults were caught."
((caught == tried))
