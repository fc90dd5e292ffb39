//! Whether a later attempt cleaned up what an earlier one named. In doubt, it did not.

use std::collections::HashSet;

use super::attempt::{Attempt, Mention, MentionedAs, TeardownId};
use super::stored::{StoredKind, StoredObject, StoredOutcome};

/// The attempts on one cluster.
pub(super) struct Attempts<'a> {
    attempts: &'a [Attempt<'a>],
    /// The UIDs of what went without its controller's clean-up.
    forced: HashSet<&'a str>,
    /// The namespaces that were removed over whatever they still held.
    finalized: HashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resolution {
    Outstanding,
    /// The claim is gone, and nobody looked at its volume.
    OnlyClaimDeleted,
    CleanedUp,
}

impl<'a> Attempts<'a> {
    pub fn new(attempts: &'a [Attempt<'a>]) -> Self {
        let steps = || attempts.iter().flat_map(|it| &it.report.steps);
        let detached = attempts.iter().flat_map(|it| &it.report.detached);
        let forced = steps().flat_map(|it| &it.forced).chain(detached);
        let repaired = steps().flat_map(|it| &it.repaired);
        let finalized = repaired.filter(|it| it.repair == "namespaces");
        Self {
            attempts,
            forced: forced.map(|it| it.object.uid.as_str()).collect(),
            finalized: finalized.map(|it| it.object.name.as_str()).collect(),
        }
    }

    pub fn resolution(&self, attempt: &Attempt, mention: &Mention) -> Resolution {
        let object = mention.object;
        let was_overridden = self.forced.contains(object.uid.as_str())
            || (object.namespace.as_deref()).is_some_and(|it| self.finalized.contains(it));
        if mention.source == MentionedAs::PossibleLeak || was_overridden || object.uid.is_empty() {
            return Resolution::Outstanding;
        }
        if let MentionedAs::Blocking(step) = mention.source
            && self.was_retried(attempt, step, object)
        {
            return Resolution::CleanedUp;
        }
        // Deleting a volume's object may leave its disk, and a manager's what it applied elsewhere.
        let outlives_its_object = object.is_volume()
            || mention.source == MentionedAs::LeftBehind("volume")
            || (mention.cloud_ids.iter()).any(|it| it.r#type() == Some("cluster"));
        match self.deleter(attempt, object) {
            None => Resolution::Outstanding,
            Some(_) if outlives_its_object => Resolution::Outstanding,
            Some((deleter, step)) if object.is_claim() && !self.saw_volumes(deleter, step) => {
                Resolution::OnlyClaimDeleted
            }
            Some(_) => Resolution::CleanedUp,
        }
    }

    /// The attempts of the same subject that began after this one had ended.
    fn retries(&self, attempt: &Attempt) -> Vec<&'a Attempt<'a>> {
        let is_retry = |it: &&Attempt| {
            it.report.started_at >= attempt.report.finished_at
                && it.report.cluster_uid.is_some()
                && it.subject() == attempt.subject()
        };
        self.attempts.iter().filter(is_retry).collect()
    }

    /// Whether a retry looked where this step had, and no longer found the object.
    fn was_retried(&self, attempt: &Attempt, step: usize, object: &StoredObject) -> bool {
        let (before, step) = (&attempt.report.steps[..step], &attempt.report.steps[step]);
        let is_command = matches!(attempt.subject(), TeardownId::CommandLine(_));
        // Flags narrow a command, and only a step's key shows how.
        if is_command && (step.key.is_none() || step.has_only_a_name) {
            return false;
        }
        let derives_its_last_steps = !is_command
            && matches!(
                attempt.report.kind,
                Some(StoredKind::CleanUp | StoredKind::Guard)
            );
        // Those steps do not appear if there is nothing for them to do.
        let had_no_need = |retry: &Attempt| {
            let steps = &retry.report.steps;
            derives_its_last_steps
                && retry.report.outcome == StoredOutcome::Done
                && !steps.is_empty()
                && (steps.iter()).all(|it| before.iter().any(|earlier| earlier.name == it.name))
        };
        (self.retries(attempt).into_iter())
            .any(|it| !it.names(object) && (it.finished(step) || had_no_need(it)))
    }

    /// A later attempt of any subject, and its step that deleted the object and saw it go.
    fn deleter(
        &self,
        attempt: &Attempt,
        object: &StoredObject,
    ) -> Option<(&'a Attempt<'a>, usize)> {
        let later = self.attempts.iter();
        let mut later = later.filter(|it| it.report.finished_at > attempt.report.finished_at);
        later.find_map(|it| {
            let step = *it.deleted.get(object.uid.as_str())?;
            let saw_it_go = !it.names(object) && it.finished(&it.report.steps[step]);
            (saw_it_go || self.was_retried(it, step, object)).then_some((it, step))
        })
    }

    /// Whether the volumes of the claims that this step deleted were awaited. Those that stay are then named.
    fn saw_volumes(&self, deleter: &'a Attempt<'a>, step: usize) -> bool {
        let key = deleter.report.steps[step].key.as_ref();
        let awaits_them = |attempt: &Attempt| {
            let report = attempt.report;
            let mut waits = report
                .steps
                .iter()
                .filter(|it| key.is_some_and(|key| it.awaits_volumes_of.contains(key)));
            (report.kind == Some(StoredKind::CleanUp) && report.outcome == StoredOutcome::Done)
                || waits.any(|it| attempt.finished(it))
        };
        awaits_them(deleter) || self.retries(deleter).into_iter().any(awaits_them)
    }
}
