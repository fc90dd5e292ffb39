//! One report, and each object that it names as left.

use std::collections::{HashMap, HashSet};

use super::stored::{StoredId, StoredObject, StoredOutcome, StoredReport, StoredStep};
use crate::catalog;

/// The reasons for which a thing is left though it only blocks or breaks.
const NOT_FOR_ITS_COST: [&str; 3] = ["hook", "webhook", "api_service"];

pub(super) struct Attempt<'a> {
    pub file: &'a str,
    pub report: &'a StoredReport,
    pub mentions: Vec<Mention<'a>>,
    /// By UID, the last step that asked for each deletion.
    pub deleted: HashMap<&'a str, usize>,
    named: HashSet<&'a str>,
}

pub(super) struct Mention<'a> {
    pub object: &'a StoredObject,
    pub source: MentionedAs<'a>,
    pub why: String,
    pub is_on_purpose: bool,
    pub cloud_ids: Vec<StoredId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MentionedAs<'a> {
    PossibleLeak,
    /// It was still there when the step with this index ended.
    Blocking(usize),
    Kept,
    LeftBehind(&'a str),
}

/// What makes two attempts the same teardown. A `name` does not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TeardownId<'a> {
    Resource(&'a str),
    CommandLine(&'a str),
}

impl<'a> Attempt<'a> {
    pub fn new(file: &'a str, report: &'a StoredReport) -> Self {
        let steps = || report.steps.iter().enumerate();
        let mut mentions: Vec<_> = steps().flat_map(|it| in_step(it.0, it.1)).collect();
        for group in &report.left_behind {
            mentions.extend(group.objects.iter().map(|it| Mention {
                object: &it.object,
                source: MentionedAs::LeftBehind(&group.reason),
                why: group.why.clone(),
                is_on_purpose: match &*group.reason {
                    "data" | "out_of_bounds" => true,
                    // Nobody chose to keep what only the teardown itself needed.
                    "protected" => group.marked_protected,
                    _ => false,
                },
                cloud_ids: it.cloud_ids.clone(),
            }));
        }
        let deleted = steps()
            .flat_map(|(index, step)| step.deleted.iter().map(move |it| (it.uid.as_str(), index)));
        Self {
            file,
            report,
            deleted: deleted.collect(),
            named: mentions.iter().map(|it| it.object.uid.as_str()).collect(),
            mentions,
        }
    }

    pub fn subject(&self) -> TeardownId<'a> {
        let id = self.report.id.as_deref();
        id.map_or(
            TeardownId::CommandLine(&self.report.subject),
            TeardownId::Resource,
        )
    }

    pub fn names(&self, object: &StoredObject) -> bool {
        self.named.contains(object.uid.as_str())
    }

    /// Whether it ran the same step, and each such step found everything gone.
    pub fn finished(&self, step: &StoredStep) -> bool {
        let steps = &self.report.steps;
        let is_done = |step: &StoredStep| step.outcome == StoredOutcome::Done;
        // If no step failed and the attempt did, it may have been looking at another cluster.
        let is_credible = self.report.outcome == StoredOutcome::Done || !steps.iter().all(is_done);
        let mut named = steps.iter().filter(|it| it.repeats(step)).peekable();
        is_credible && named.peek().is_some() && named.all(is_done)
    }
}

impl Mention<'_> {
    pub fn may_bill(&self) -> bool {
        let is_in_doubt = match self.source {
            MentionedAs::PossibleLeak | MentionedAs::Blocking(_) => true,
            MentionedAs::Kept => false,
            MentionedAs::LeftBehind(reason) => !NOT_FOR_ITS_COST.contains(&reason),
        };
        is_in_doubt
            || !self.cloud_ids.is_empty()
            || !catalog::has(|file| &file.free_kinds, &self.object.group_kind())
    }
}

fn in_step(index: usize, step: &StoredStep) -> Vec<Mention<'_>> {
    let mention = |object, source, why| Mention {
        object,
        source,
        why,
        is_on_purpose: source == MentionedAs::Kept,
        cloud_ids: Vec::new(),
    };
    let (mut all, blocking) = (Vec::new(), MentionedAs::Blocking(index));
    for leak in &step.possible_leaks {
        let why = match leak.finalizer.is_empty() {
            true => leak.what.clone(),
            false => format!("{} (finalizer {})", leak.what, leak.finalizer),
        };
        all.push(Mention {
            cloud_ids: leak.cloud_ids.clone(),
            ..mention(&leak.object, MentionedAs::PossibleLeak, why)
        });
    }
    for it in step.repaired.iter().filter(|it| it.repair == "namespaces") {
        all.push(mention(
            &it.object,
            MentionedAs::PossibleLeak,
            it.detail.clone(),
        ));
    }
    for blockage in &step.blocking {
        let mut cloud_ids = blockage.cloud_ids.clone();
        for it in &blockage.objects {
            let of_the_first = std::mem::take(&mut cloud_ids);
            all.push(Mention {
                cloud_ids: if it.cloud_ids.is_empty() {
                    of_the_first
                } else {
                    it.cloud_ids.clone()
                },
                ..mention(&it.object, blocking, blockage.why.clone())
            });
            let held_up = |object| mention(object, blocking, "it waits for a dependent".into());
            all.extend(it.holds_up.iter().map(held_up));
        }
    }
    // An interrupted step does not say what remains.
    if step.outcome != StoredOutcome::Done && step.blocking.is_empty() {
        let why = "its deletion was requested, and the step ended before it was seen to be gone";
        let costly = (step.deleted.iter())
            .filter(|it| !catalog::has(|file| &file.free_kinds, &it.group_kind()));
        all.extend(costly.map(|it| mention(it, blocking, why.into())));
    }
    for it in &step.kept {
        let why = match it.reason.as_str() {
            "protected" => "it is protected",
            "helm_keeps" => "Helm keeps it",
            "keep_filter" => "it matches the step's `keep`",
            other => other,
        };
        all.push(mention(&it.object, MentionedAs::Kept, why.into()));
    }
    all
}
