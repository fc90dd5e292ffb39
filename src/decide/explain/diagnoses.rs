//! When to look for a proof that a step is stuck for good, and when to believe one.

use std::time::Duration;

use tokio::time::Instant;

use super::proof::{LASTING, Proof};
use crate::decide::progress::StallClock;

const FIRST_DIAGNOSIS: Duration = Duration::from_secs(5);
const BETWEEN_DIAGNOSES: Duration = Duration::from_secs(10);

/// The looks at whether all that remains is stuck for good.
#[derive(Default)]
pub struct Diagnoses {
    last: Option<Instant>,
    proven_since: Option<Instant>,
    /// The last one said so, and a survey must confirm it.
    is_hopeless: bool,
}

impl Diagnoses {
    pub fn next(&self, clock: &StallClock) -> Instant {
        let progress = clock.last_progress();
        match self.last.filter(|it| *it > progress) {
            Some(last) => last + BETWEEN_DIAGNOSES,
            // After a force, the same blocker must not cost a second timeout.
            None if clock.has_timed_out() => progress + Duration::from_secs(1),
            None => progress + FIRST_DIAGNOSIS,
        }
    }

    pub fn note(&mut self, proof: Option<Proof>, clock: &StallClock, now: Instant) {
        let earlier = self.proven_since.filter(|it| *it > clock.last_progress());
        (self.last, self.proven_since) = (Some(now), proof.map(|_| earlier.unwrap_or(now)));
        self.is_hopeless = proof.is_some_and(|proof| {
            let has_lasted = earlier.is_some_and(|since| now >= since + LASTING);
            clock.has_timed_out()
                || proof == Proof::Lasted
                || (proof == Proof::IfItLasts && has_lasted)
        });
    }

    pub fn is_hopeless(&self) -> bool {
        self.is_hopeless
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::policy::Policy;

    #[test]
    fn a_proof_ends_a_step_only_once_it_has_lasted_without_progress() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let (lasted, lasts) = (Some(Proof::Lasted), Some(Proof::IfItLasts));
        let slow = Some(Proof::AfterTimeout);
        for (proofs, progress, expected) in [
            (&[(5, lasted)][..], 0, true),
            (&[(5, lasts), (64, lasts)], 0, false),
            (&[(5, lasts), (65, lasts)], 0, true),
            (&[(5, lasts), (65, lasts)], 30, false),
            (&[(5, lasts), (15, None), (65, lasts)], 0, false),
            (&[(5, slow), (200, slow)], 0, false),
        ] {
            let mut diagnoses = Diagnoses::default();
            let clock = StallClock::new(&Policy::default(), at(progress));
            for (second, proof) in proofs {
                diagnoses.note(*proof, &clock, at(*second));
            }
            assert_eq!(diagnoses.is_hopeless(), expected, "{proofs:?} {progress}");
        }
    }
}
