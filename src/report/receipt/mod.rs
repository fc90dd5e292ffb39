//! Merges reports into one list of what may still bill. These declarations are `report -o json`.

mod attempt;
mod history;
pub mod stored;
#[cfg(test)]
mod tests;
mod things;

use crate::model::cloud::CloudFacts;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use attempt::{Attempt, TeardownId};
use history::Attempts;

pub use stored::{StoredObject, StoredOutcome, StoredReport};

/// Rises only when a field is removed or changes its meaning.
const RECEIPT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Receipt {
    version: u32,
    /// There were reports, all could be read, every teardown ended as done, and nothing may bill.
    pub clean: bool,
    /// How many were read.
    pub reports: usize,
    pub unreadable: Vec<Unreadable>,
    pub clusters: Vec<ClusterReceipt>,
}

#[derive(Serialize)]
pub struct Unreadable {
    pub file: String,
    pub error: String,
}

#[derive(Serialize)]
pub struct ClusterReceipt {
    /// Null for the attempts that reached no cluster.
    pub cluster_uid: Option<String>,
    pub may_bill: Vec<Thing>,
    /// How many things were named, and cleaned up later.
    pub cleaned_up: usize,
    pub unfinished: Vec<UnfinishedSubject>,
    /// The warnings of each subject's last attempt.
    pub warnings: Vec<String>,
    /// What Kubernetes cannot see, and may be left all the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<&'static str>,
    #[serde(skip)]
    pub cloud: CloudFacts,
}

#[derive(Serialize)]
pub struct Thing {
    pub objects: Vec<StoredObject>,
    pub cloud_ids: Vec<ReceiptCloudId>,
    /// The latest first.
    pub findings: Vec<Finding>,
}

impl Thing {
    /// It was meant to stay, so it is no leak, though it may bill.
    pub fn is_kept_on_purpose(&self) -> bool {
        self.findings.iter().all(|it| it.is_on_purpose)
    }
}

#[derive(Serialize)]
pub struct ReceiptCloudId {
    pub r#type: String,
    pub id: String,
    pub commands: Vec<String>,
    pub note: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Finding {
    pub reason: String,
    pub why: String,
    #[serde(skip)]
    is_on_purpose: bool,
    pub subject: String,
    pub file: String,
}

/// A subject's last attempt, which did not end as done.
#[derive(Serialize)]
pub struct UnfinishedSubject {
    pub subject: String,
    pub outcome: StoredOutcome,
    pub error: Option<String>,
    pub started_at: Timestamp,
    pub file: String,
    /// What it left paused or changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<stored::StoredChange>,
}

/// Takes each report with the name of its file.
pub fn merge(reports: &[(String, StoredReport)], unreadable: Vec<Unreadable>) -> Receipt {
    let mut attempts: Vec<_> = reports
        .iter()
        .map(|it| Attempt::new(&it.0, &it.1))
        .collect();
    // Of two that began at once, the one that did not finish counts as the last.
    attempts.sort_by_key(|it| {
        (
            it.report.started_at,
            it.report.outcome != StoredOutcome::Done,
        )
    });
    let clusters: Vec<_> = by_cluster(attempts)
        .iter()
        .map(|(uid, attempts)| of_cluster(*uid, attempts))
        .collect();
    let is_clean = |it: &ClusterReceipt| it.may_bill.is_empty() && it.unfinished.is_empty();
    Receipt {
        version: RECEIPT_VERSION,
        clean: !reports.is_empty() && unreadable.is_empty() && clusters.iter().all(is_clean),
        reports: reports.len(),
        unreadable,
        clusters,
    }
}

/// An attempt that reached no cluster goes with the others of its subject, if they all had the same.
fn by_cluster<'a>(attempts: Vec<Attempt<'a>>) -> BTreeMap<Option<&'a str>, Vec<Attempt<'a>>> {
    let mut reached = HashMap::<_, BTreeSet<_>>::new();
    for it in &attempts {
        let clusters = reached.entry(it.subject()).or_default();
        clusters.extend(it.report.cluster_uid.as_deref());
    }
    let mut clusters = BTreeMap::<_, Vec<_>>::new();
    for attempt in attempts {
        let only = reached.get(&attempt.subject()).filter(|it| it.len() == 1);
        let uid =
            (attempt.report.cluster_uid.as_deref()).or(only.and_then(|it| it.first().copied()));
        clusters.entry(uid).or_default().push(attempt);
    }
    clusters
}

fn of_cluster<'a>(uid: Option<&str>, attempts: &'a [Attempt<'a>]) -> ClusterReceipt {
    let history = &Attempts::new(attempts);
    let judged = attempts.iter().flat_map(|attempt| {
        let costly = attempt.mentions.iter().filter(|it| it.may_bill());
        costly.map(move |it| (attempt, it, history.resolution(attempt, it)))
    });
    let (may_bill, cleaned_up) = things::things(&Vec::from_iter(judged));
    let last = last_attempts(attempts);
    let warnings = last.iter().flat_map(|it| it.report.warnings.clone());
    let seen = || attempts.iter().filter_map(|it| it.report.cloud.as_ref());
    let mut cloud = CloudFacts {
        is_shared: seen().next().is_some() && seen().all(|it| it.is_shared),
        ..CloudFacts::default()
    };
    seen().for_each(|it| cloud.merge(it));
    ClusterReceipt {
        hints: hints(&cloud, !may_bill.is_empty()),
        cloud,
        cluster_uid: uid.map(String::from),
        may_bill,
        cleaned_up,
        unfinished: last.iter().filter_map(|it| unfinished(it)).collect(),
        warnings: Vec::from_iter(BTreeSet::from_iter(warnings)),
    }
}

fn hints(cloud: &CloudFacts, may_bill: bool) -> Vec<&'static str> {
    let hints = [
        (
            cloud.has_own_interfaces && !cloud.is_shared,
            "the VPC CNI may leave network interfaces when nodes go, and those keep the VPC from being deleted",
        ),
        (
            cloud.cloud.is_some() && (may_bill || !cloud.is_shared),
            "only the cloud knows what is left there. After the destroy, ask it with `terraform-provider-teardown verify` and this folder",
        ),
    ];
    hints.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

fn last_attempts<'a>(attempts: &'a [Attempt<'a>]) -> Vec<&'a Attempt<'a>> {
    let mut last = HashMap::<TeardownId, &Attempt>::new();
    for attempt in attempts {
        let report = attempt.report;
        // A resource whose steps were removed is done without a look, which makes up for nothing.
        let did_not_look = report.outcome == StoredOutcome::Done && report.cluster_uid.is_none();
        if !did_not_look {
            last.insert(attempt.subject(), attempt);
        }
    }
    let mut last = Vec::from_iter(last.into_values());
    last.sort_by_key(|it| (it.report.started_at, it.file));
    last
}

fn unfinished(attempt: &Attempt) -> Option<UnfinishedSubject> {
    let report = attempt.report;
    let of_a_step = || report.steps.iter().find_map(|it| it.error.clone());
    (report.outcome != StoredOutcome::Done).then(|| UnfinishedSubject {
        subject: report.subject.clone(),
        outcome: report.outcome,
        error: report.error.clone().or_else(of_a_step),
        started_at: report.started_at,
        file: attempt.file.into(),
        changed: report.changed.clone(),
    })
}
