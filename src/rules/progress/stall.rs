//! What to do when a fresh survey shows no progress for the whole timeout.

use std::collections::HashMap;
use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{StallClock, Tracker, actions};
use crate::api::Builtin;
use crate::cluster::Trouble;
use crate::config::{Policy, Repair};
use crate::model::{Object, Uid};
use crate::observe::pods::BoundPod;

/// The namespace controller and the CRD finalizer look again only every 5 to 15 seconds.
const CONTAINER_LAG: Duration = Duration::from_secs(20);
/// A kubelet kills a pod's containers when its grace period ends, and then needs a moment to say so.
const KUBELET_LAG: Duration = Duration::from_secs(10);
/// For a pod that has just stopped to go, and for its controller to remove its finalizer.
const CLEAN_UP: Duration = Duration::from_secs(3);
/// How long past its timeout a step goes on with a write that the server rejects as one too many.
const THROTTLING: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq)]
pub enum AtStall {
    Force(Vec<Uid>),
    /// The clock has been put back.
    Wait,
    /// New objects keep appearing. Forcing each would leak without end.
    EndlessStream,
    Fail,
}

/// How long a terminating pod may still take, by the clock of this machine.
fn grace_left(pod: &Object, wall: Timestamp) -> Option<Duration> {
    let left = pod
        .deletion_time?
        .duration_since(wall)
        .checked_add(KUBELET_LAG.try_into().ok()?)?;
    left.try_into().ok().filter(|_| pod.is(Builtin::Pod))
}

/// The pods whose nodes [`at_stall`] needs to know about.
pub fn pods_in_grace(tracker: &Tracker, wall: Timestamp) -> impl Iterator<Item = &Object> {
    tracker
        .objects()
        .filter(move |it| grace_left(it, wall).is_some())
}

/// `untried` are still owed the step's own write. `pods` is nothing if they could not be read, and
/// then each is given its time.
pub fn at_stall(
    tracker: &mut Tracker,
    mut untried: Vec<Uid>,
    policy: &Policy,
    clock: &mut StallClock,
    pods: Option<&HashMap<Uid, BoundPod>>,
    (now, wall): (Instant, Timestamp),
) -> AtStall {
    let previous_stall = tracker.arrivals.last_stall();
    let times = tracker.iter().filter_map(|(it, _)| it.arrived).collect();
    if tracker
        .arrivals
        .is_endless_at_stall(&times, policy.timeout, now)
    {
        return AtStall::EndlessStream;
    }
    // No watch covers a list that was empty, so this survey may be the first to show an object.
    // Each such delay counts towards a stream, which keeps their number bounded.
    untried.retain(|uid| {
        let found = tracker.get(uid);
        found.is_some_and(|(tracked, _)| tracked.arrived > previous_stall)
    });
    if !untried.is_empty() {
        clock.wait_for_late_arrivals(untried, now);
        return AtStall::Wait;
    }
    // Whatever else is stuck may be waiting for that write, so nothing is forced.
    if has_throttled_action(tracker) {
        if clock.idle_for(now) >= policy.timeout + THROTTLING {
            return AtStall::Fail;
        }
        clock.postpone(now + policy.timeout.clamp(CLEAN_UP, THROTTLING));
        return AtStall::Wait;
    }
    // On a dead node, the repair ends a pod when its grace period is over.
    let will_end = |it: &BoundPod| !it.is_on_dead_node() || policy.repairs(Repair::DeadNodePods);
    let is_healthy = |pod: &&Object| match pods.map(|it| it.get(pod.uid())) {
        None => true,
        Some(Some(bound)) if bound.awaits_kubelet => will_end(bound),
        // It has stopped since the survey, or has gone.
        Some(_) => pod.finalizers.is_empty(),
    };
    let healthy = pods_in_grace(tracker, wall).filter(is_healthy);
    // Whatever else is stuck may be waiting for that pod. Its node may still die, hence the limit.
    if let Some(left) = healthy.filter_map(|it| grace_left(it, wall)).max() {
        clock.postpone(now + left.min(policy.timeout));
        return AtStall::Wait;
    }
    if clock.end_postponement() && clock.extend(now + CLEAN_UP) {
        return AtStall::Wait;
    }
    clock.timed_out_at = Some(now);

    let candidates = actions::candidates(tracker, policy);
    let (ripe, unripe): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .partition(|it| clock.ripe_at(it.since) <= now);
    if !ripe.is_empty() && !std::mem::replace(&mut clock.force_tried, true) {
        let forced = Vec::from_iter(ripe.iter().map(|it| it.object.uid().clone()));
        clock.overdue = overdue(tracker, &forced.iter().collect(), clock, now);
        return AtStall::Force(forced);
    }
    let mut terminating = tracker
        .objects()
        .filter(|it| it.is_terminating())
        .peekable();
    let only_containers_lag = clock.has_intervened
        && terminating.peek().is_some()
        && terminating.all(Object::is_container);
    let ripening = unripe.iter().map(|it| clock.ripe_at(it.since)).max();
    match ripening.or(only_containers_lag.then_some(now + CONTAINER_LAG)) {
        Some(until) if clock.extend(until) => AtStall::Wait,
        _ => AtStall::Fail,
    }
}

/// The stuck objects that these forces leave as they are, with all that waits for them.
fn overdue(
    tracker: &Tracker,
    forced: &HashSet<&Uid>,
    clock: &StallClock,
    now: Instant,
) -> HashSet<Uid> {
    let waiting = tracker.held_up_by(Object::is_terminating);
    let ripe = tracker
        .iter()
        .filter(|(it, _)| it.object.is_terminating() && clock.ripe_at(it.since) <= now);
    let stuck = ripe
        .map(|it| it.0.object.uid())
        .filter(|it| !waiting.contains(it) && !forced.contains(it));
    let stuck = HashSet::<_>::from_iter(stuck);
    let above = tracker.held_up_by(|it| stuck.contains(it.uid()));
    above.union(&stuck).map(|it| (*it).clone()).collect()
}

fn has_throttled_action(tracker: &Tracker) -> bool {
    let mut refusals = tracker
        .iter()
        .filter(|(it, _)| !it.object.is_terminating())
        .filter_map(|(it, _)| it.refusal.as_ref());
    refusals.any(|it| *it.trouble() == Trouble::Throttled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::ApiError;
    use crate::observe::pods::NodeState;
    use crate::rules::testing::{Sample, resurvey_at, uid};

    const HARMLESS: &[&str] = &["batch.kubernetes.io/job-tracking"];
    const TIMEOUT: Duration = Duration::from_secs(300);

    #[test]
    fn a_pod_is_given_its_grace_period_only_if_something_will_end_it() {
        let (start, wall) = (
            Instant::now(),
            Timestamp::UNIX_EPOCH + Duration::from_secs(9000),
        );
        let (waits, forced) = (|| AtStall::Wait, || AtStall::Force(vec![uid("pod")]));
        for (grace_left, node, awaits_kubelet, repair, expected) in [
            (600, NodeState::Ready, true, None, waits()),
            (-5, NodeState::Ready, true, None, waits()),
            (-20, NodeState::Ready, true, None, forced()),
            (600, NodeState::Ready, false, None, forced()),
            (600, NodeState::Gone, true, None, forced()),
            (
                600,
                NodeState::Gone,
                true,
                Some(Repair::DeadNodePods),
                waits(),
            ),
        ] {
            let pod = Sample::of("Pod", "pod").selected().finalizers(HARMLESS);
            let pod = pod.ending_at(wall + jiff::SignedDuration::from_secs(grace_left));
            let bound = BoundPod {
                pod: pod.0.object(),
                node: "n".into(),
                node_state: Ok(node),
                awaits_kubelet,
            };
            let policy = Policy {
                repair: repair.into_iter().collect(),
                ..Policy::default()
            };
            let (mut tracker, mut clock) = (Tracker::default(), StallClock::new(&policy, start));
            resurvey_at(&mut tracker, [pod], start);
            let found = at_stall(
                &mut tracker,
                Vec::new(),
                &policy,
                &mut clock,
                Some(&[(uid("pod"), bound)].into()),
                (start + TIMEOUT, wall),
            );
            assert_eq!(
                found, expected,
                "{grace_left} {node} {awaits_kubelet} {repair:?}"
            );
            assert_eq!(clock.due() > start + TIMEOUT, expected == waits());
            assert!(clock.due() <= start + TIMEOUT * 2);
        }
    }

    #[test]
    fn a_pod_that_ends_between_two_reads_is_no_stall() {
        let (start, wall, policy) = (Instant::now(), Timestamp::UNIX_EPOCH, Policy::default());
        let pod = || {
            Sample::of("Pod", "pod")
                .selected()
                .ending_at(wall + TIMEOUT)
        };
        let gone = HashMap::new();
        let (mut tracker, mut clock) = (Tracker::default(), StallClock::new(&policy, start));
        let mut judge = |pod, pods| {
            resurvey_at(&mut tracker, [pod], start);
            let now = clock.due();
            at_stall(
                &mut tracker,
                Vec::new(),
                &policy,
                &mut clock,
                pods,
                (now, wall),
            )
        };
        assert_eq!(judge(pod(), Some(&gone)), AtStall::Wait);
        let held = || pod().finalizers(&["example.com/hold"]);
        assert_eq!(judge(held(), Some(&gone)), AtStall::Wait);
        assert_eq!(judge(held(), Some(&gone)), AtStall::Fail);
    }

    #[test]
    fn a_throttled_delete_is_given_two_minutes_more_and_nothing_is_forced() {
        let (start, wall, policy) = (Instant::now(), Timestamp::UNIX_EPOCH, Policy::default());
        let (mut tracker, mut clock) = (Tracker::default(), StallClock::new(&policy, start));
        let stuck = Sample::new("stuck").terminating().finalizers(HARMLESS);
        let objects = [stuck, Sample::new("throttled")].map(Sample::selected);
        resurvey_at(&mut tracker, objects, start);
        let rejection = ApiError::Status {
            code: 429,
            message: "too many requests".into(),
            trouble: Trouble::Throttled,
            has_retry_after: false,
        };
        tracker.set_refusal(&uid("throttled"), Some(rejection));
        for (seconds, expected) in [
            (0, AtStall::Wait),
            (119, AtStall::Wait),
            (120, AtStall::Fail),
        ] {
            let now = start + TIMEOUT + Duration::from_secs(seconds);
            let found = at_stall(
                &mut tracker,
                Vec::new(),
                &policy,
                &mut clock,
                None,
                (now, wall),
            );
            assert_eq!(found, expected, "{seconds} s past the timeout");
        }
    }

    /// The number of forces before the step ends, and whether it ended for a stream.
    fn forces_with_arrivals_at(seconds: impl Iterator<Item = u64> + Clone) -> (usize, bool) {
        let (start, policy) = (Instant::now(), Policy::default());
        let (mut tracker, mut clock) = (Tracker::default(), StallClock::new(&policy, start));
        let (mut stuck, mut forces) = (Vec::new(), 0);
        for second in (0..3600).step_by(10) {
            let now = start + Duration::from_secs(second);
            if second == 0 || seconds.clone().any(|it| it == second) {
                stuck.push(
                    Sample::new(&format!("at-{second}"))
                        .selected()
                        .terminating()
                        .finalizers(HARMLESS),
                );
            }
            resurvey_at(&mut tracker, stuck.clone(), now);
            if stuck.is_empty() {
                return (forces, false);
            } else if now < clock.due() {
                continue;
            }
            match at_stall(
                &mut tracker,
                Vec::new(),
                &policy,
                &mut clock,
                None,
                (now, Timestamp::UNIX_EPOCH),
            ) {
                AtStall::Force(uids) => {
                    stuck.retain(|it| !uids.contains(&it.0.metadata.uid));
                    forces += 1;
                    clock.intervened(now);
                }
                AtStall::Wait => {}
                AtStall::EndlessStream => return (forces, true),
                AtStall::Fail => panic!("failed at {second}"),
            }
        }
        panic!("it ran to the deadline")
    }

    #[test]
    fn a_stream_ends_the_step_and_a_few_late_objects_do_not() {
        assert_eq!(forces_with_arrivals_at((10..3600).step_by(10)), (0, true));
        assert_eq!(forces_with_arrivals_at((250..3600).step_by(250)), (2, true));
        assert_eq!(
            forces_with_arrivals_at([10, 20, 30, 40].into_iter()),
            (2, false)
        );
        assert_eq!(forces_with_arrivals_at([290].into_iter()), (2, false));
    }
}
