//! Explains what is stuck, with no plan and no write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, timeout};

use super::investigate::investigate;
use super::investigate::standing::{self, Extent};
use super::survey::{Surveyed, Surveyor};
use crate::cluster::{Cluster, Detail};
use crate::decide::explain::IN_THE_CLOUD;
use crate::decide::progress::Tracker;
use crate::decide::uninstall::cloud_ids;
use crate::decide::{Facts, PreparedStep, StepError, explain};
use crate::plan::builtin::Builtin;
use crate::plan::kinds::{Kind, KindPattern};
use crate::plan::left_behind::LeftObject;
use crate::plan::names::Glob;
use crate::plan::object::{Identity, Object};
use crate::plan::report::Blockage;
use crate::plan::selection::{Origin, Selection};

const PATIENCE: Duration = Duration::from_secs(10);
/// Each costs a request.
const MOST_CLOUD_IDS: usize = 500;

pub struct Diagnosis {
    /// What was selected and holds nothing else up, each with all that it waits for.
    pub families: Vec<(Object, Vec<Object>)>,
    pub blockages: Vec<Blockage>,
    /// What could not be seen.
    pub warnings: Vec<String>,
}

/// What `why` is asked about.
pub(crate) enum Subject {
    /// In one namespace, or in all.
    Everything(Option<String>),
    Object {
        kind: Arc<Kind>,
        namespace: String,
        name: Glob,
    },
}

/// A [`Diagnosis`] of what is terminating, and the rest of what `why` shows.
pub(crate) struct Findings {
    pub diagnosis: Diagnosis,
    /// Something was selected, terminating or not.
    pub exists: bool,
    /// False if something that is stuck could have been missed.
    pub is_complete: bool,
    /// What is terminating, or will go with something that is.
    pub going: Vec<Object>,
    /// Those of the diagnosis's blockages that no wait, force or repair gets past.
    pub need_a_person: Vec<Blockage>,
    /// Releases, volumes and webhooks, which are in the way without being terminating.
    pub standing: Vec<Blockage>,
    pub in_the_cloud: Vec<LeftObject>,
}

impl Findings {
    pub fn is_stuck(&self) -> bool {
        !self.diagnosis.families.is_empty() || !self.standing.is_empty()
    }

    pub fn blockages(&self) -> impl Iterator<Item = &Blockage> {
        self.diagnosis.blockages.iter().chain(&self.standing)
    }
}

impl Subject {
    fn selection(&self) -> Selection {
        let only = |name: &str| vec![Glob::new(name)];
        let inspection = Selection {
            origin: Origin::Inspection,
            ..Selection::default()
        };
        match self {
            Self::Everything(namespace) => Selection {
                terminating: true,
                names: Some(only("*").into()),
                namespaces: namespace.as_deref().map(only),
                ..inspection
            },
            Self::Object {
                kind,
                namespace,
                name,
            } => Selection {
                kinds: Some(vec![KindPattern::exactly(&kind.plural, &kind.group)]),
                names: Some(vec![name.clone()].into()),
                namespaces: Some(only(namespace)),
                ..inspection
            },
        }
    }
}

pub async fn diagnose(
    cluster: &Cluster,
    selections: Vec<Selection>,
) -> Result<Diagnosis, StepError> {
    Ok(look(cluster, selections, false).await?.diagnosis)
}

pub(crate) async fn diagnose_in_full(
    cluster: &Cluster,
    subject: &Subject,
) -> Result<Findings, StepError> {
    let mut findings = look(cluster, vec![subject.selection()], true).await?;
    let extent = match subject {
        Subject::Everything(namespace) => Extent::Everything(namespace.as_deref()),
        Subject::Object {
            kind,
            namespace,
            name,
        } => {
            // Its own list was read, or the look would have failed.
            findings.is_complete = true;
            Extent::Object {
                kind,
                namespace,
                name,
            }
        }
    };
    let found = Box::pin(standing::find(cluster, extent, &findings.going)).await;
    findings.is_complete &= found.is_complete;
    findings.standing = found.blockages;
    findings.diagnosis.warnings.extend(found.warnings);
    add_cloud_ids(cluster, &mut findings).await;
    Ok(findings)
}

async fn look(
    cluster: &Cluster,
    selections: Vec<Selection>,
    only_stuck: bool,
) -> Result<Findings, StepError> {
    let step = PreparedStep::looking_at(selections);
    let (facts, mut tracker) = (Facts::default(), Tracker::default());
    let mut surveyor = Surveyor::new(cluster, &step, &facts);
    // Otherwise it might advise a force that the gate would refuse.
    surveyor.before_force = true;
    let Surveyed {
        mut survey,
        snapshot,
        ..
    } = surveyor.survey(&tracker.history).await?;
    let warnings = std::mem::take(&mut survey.warnings);
    let is_complete = snapshot.coverage.blind_spots().is_empty();
    tracker.absorb(survey, snapshot, Instant::now());
    let (mut families, mut causes) = (by_top_ancestor(&tracker), explain::causes(&tracker, &step));
    if only_stuck {
        families.retain(|(top, rest)| rest.iter().chain([top]).any(Object::is_terminating));
        causes.retain(|_| !families.is_empty());
    }
    investigate(cluster, &step, &mut causes).await;
    let explained = explain::explain(causes, &step);
    let is_going = |it: &&Object| {
        it.is_terminating()
            || tracker
                .ancestors(it.uid())
                .any(|it| it.object.is_terminating())
    };
    let going: Vec<_> = tracker.objects().filter(is_going).cloned().collect();
    // A live object that was asked about is not what a rescue waits for.
    let is_awaited = |id: &Identity| {
        tracker
            .get(&id.uid)
            .is_some_and(|it| is_going(&&it.0.object))
    };
    let need_a_person = (explained.iter())
        .filter(|it| {
            it.needs_a_person && it.blockage.objects.iter().any(|it| is_awaited(&it.object))
        })
        .map(|it| it.blockage.clone())
        .collect();
    Ok(Findings {
        diagnosis: Diagnosis {
            families,
            blockages: explained.into_iter().map(|it| it.blockage).collect(),
            warnings,
        },
        exists: !tracker.is_empty(),
        is_complete,
        going,
        need_a_person,
        standing: Vec::new(),
        in_the_cloud: Vec::new(),
    })
}

/// Each object's own, in place of the evidence about the first of each cause.
async fn add_cloud_ids(cluster: &Cluster, findings: &mut Findings) {
    let objects = findings.blockages().flat_map(|it| &it.objects);
    let mut ids: Vec<_> = objects.map(|it| it.object.clone()).collect();
    ids.retain(|it| {
        ![Builtin::Secret, Builtin::Pod]
            .iter()
            .any(|kind| kind.is(&it.kind))
    });
    let wanted = ids.len();
    ids.truncate(MOST_CLOUD_IDS);
    let read = |object: Arc<Identity>| async move {
        let whole = cluster.refresh(&object, Detail::Whole).await.ok()?;
        let cloud_ids = whole.as_ref().map(cloud_ids).unwrap_or_default();
        Some(LeftObject { object, cloud_ids })
    };
    let reads = stream::iter(ids).map(read).buffered(cluster.concurrency());
    let found: Vec<_> = timeout(PATIENCE, reads.collect()).await.unwrap_or_default();
    let mut found: Vec<_> = found.into_iter().flatten().collect();
    if found.len() < wanted {
        let warning = format!(
            "the cloud identifiers of {} of {wanted} objects were not read",
            wanted - found.len()
        );
        findings.diagnosis.warnings.push(warning);
    }
    found.retain(|it| !it.cloud_ids.is_empty());
    for blockage in findings
        .diagnosis
        .blockages
        .iter_mut()
        .chain(&mut findings.standing)
    {
        let first = blockage.objects.first().map(|it| &it.object);
        if found.iter().any(|it| Some(&it.object) == first) {
            blockage.evidence.retain(|it| !it.starts_with(IN_THE_CLOUD));
        }
    }
    findings.in_the_cloud = found;
}

fn by_top_ancestor(tracker: &Tracker) -> Vec<(Object, Vec<Object>)> {
    let mut groups = BTreeMap::<_, (Object, Vec<Object>)>::new();
    for object in tracker.objects() {
        let top = tracker
            .ancestors(object.uid())
            .last()
            .map_or(object, |top| &top.object);
        let group = groups
            .entry((top.id.sort_key(), top.uid()))
            .or_insert_with(|| (top.clone(), Vec::new()));
        group
            .1
            .extend((top.uid() != object.uid()).then(|| object.clone()));
    }
    groups.into_values().collect()
}
