//! Folds events into the report.

use std::collections::BTreeSet;
use std::collections::HashSet;

use jiff::Timestamp;

use super::Event;
use crate::model::Uid;
use crate::render::left_behind;
use crate::report::{Changed, Outcome};
use crate::report::{Report, StepReport};
use crate::rules::outlook::Outlook;

pub struct Recorder {
    pub report: Report,
    /// What the last step that stalled needs for its retry.
    pub(super) outlook: Outlook,
    /// A write whose answer was lost is reported again when it is repeated.
    listed: HashSet<(ReportList, Uid)>,
    /// Only a run that does not end as done reports these.
    pub changed: BTreeSet<Changed>,
}

#[derive(PartialEq, Eq, Hash)]
enum ReportList {
    Deleted,
    Patched,
    Forced,
    Leaked,
}

impl Recorder {
    pub fn new(report: Report) -> Self {
        Self {
            report,
            outlook: Outlook::default(),
            listed: HashSet::new(),
            changed: BTreeSet::new(),
        }
    }

    pub fn record(&mut self, event: Event, now: Timestamp) {
        let mut is_new = |list, uid: &Uid| self.listed.insert((list, uid.clone()));
        match (event, self.report.steps.last_mut()) {
            (Event::StepStarted(heading), _) => {
                self.listed.clear();
                self.report.steps.push(StepReport::new(heading, now));
            }
            (Event::Warning(warning), _) if !self.report.warnings.contains(&warning) => {
                self.report.warnings.push(warning)
            }
            (Event::LeftBehind(left), _) => {
                self.report.left_behind.extend(left_behind::entries(left))
            }
            (Event::Detached(detached), _) => self.report.detached.extend(detached),
            (Event::CloudSeen(facts), _) => self.report.cloud = Some(*facts),
            (Event::Stalled(outlook), _) => self.outlook = *outlook,
            (Event::Changed(id), _) => self.changed.extend(Changed::of(&id)),
            (Event::Deleted(id), Some(step)) if is_new(ReportList::Deleted, &id.uid) => {
                Changed::of(&id).map(|it| self.changed.remove(&it));
                step.deleted.push(id)
            }
            (Event::Patched(id), Some(step)) if is_new(ReportList::Patched, &id.uid) => {
                step.patched.push(id)
            }
            (Event::Forced { forced, leaks }, Some(step)) => {
                if !is_new(ReportList::Forced, &forced.object.uid) {
                    let uid = &forced.object.uid;
                    step.forced
                        .retain(|it| it.object.uid != *uid || it.finalizers != forced.finalizers);
                    step.possible_leaks.retain(|it| {
                        it.object.uid != *uid || !forced.finalizers.contains(&it.finalizer)
                    });
                }
                step.forced.push(forced);
                step.possible_leaks.extend(leaks);
            }
            (Event::PossibleLeak(leak), Some(step))
                if is_new(ReportList::Leaked, &leak.object.uid) =>
            {
                step.possible_leaks.push(leak)
            }
            (Event::Kept(kept), Some(step)) => step.kept.push(kept),
            (Event::CameBack(id), Some(step)) => step.came_back.push(id),
            (Event::Repaired(repaired), Some(step)) => step.repaired.push(repaired),
            (Event::Blocked(blocking), Some(step)) => step.blocking = blocking,
            (Event::StepEnded { outcome, error }, Some(step)) => {
                (step.outcome, step.error) = (outcome, error);
                // What an earlier step left is not left once this one has seen it go.
                let gone = HashSet::<_>::from_iter(
                    step.deleted
                        .iter()
                        .filter(|_| outcome == Outcome::Done)
                        .map(|it| &it.uid),
                );
                self.report.left_behind.retain_mut(|group| {
                    group.objects.retain(|it| !gone.contains(&it.object.uid));
                    !group.objects.is_empty()
                });
                step.seconds = now.duration_since(step.started_at).as_millis() as f64 / 1000.0;
            }
            _ => {}
        }
    }
}
