//! Explains what is stuck, with no plan and no write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::changes;
use super::cloud_ids;
use super::investigate::investigate;
use super::investigate::standing::{self, Extent};
use super::survey::{Surveyed, Surveyor};
use crate::api::{Builtin, Glob, Kind, KindPattern};
use crate::cluster::Cluster;
use crate::config::{Origin, Selection};
use crate::model::{Identity, Object};
use crate::render::advice;
use crate::report::Changed;
use crate::report::{Blockage, LeftObject};
use crate::rules::progress::Tracker;
use crate::rules::{Facts, PreparedStep, StepError, explain};

const PATIENCE: Duration = Duration::from_secs(10);

/// What `why` is asked about.
pub enum Subject {
    /// In one namespace, or in all.
    Everything(Option<String>),
    Object {
        kind: Arc<Kind>,
        namespace: String,
        name: Glob,
    },
}

/// All that `why` shows.
pub struct Diagnosis {
    /// What was selected and holds nothing else up, each with all that it waits for.
    pub families: Vec<(Object, Vec<Object>)>,
    /// What holds up the objects that are terminating.
    pub terminating: Vec<Blockage>,
    /// What could not be seen.
    pub warnings: Vec<String>,
    /// Something was selected, terminating or not.
    pub exists: bool,
    /// False if something that is stuck could have been missed.
    pub is_complete: bool,
    /// What is terminating, or will go with something that is.
    pub going: Vec<Object>,
    /// Those of the first blockages that no wait, force or repair gets past.
    pub need_a_person: Vec<Blockage>,
    /// Releases, volumes and webhooks, which are in the way without being terminating.
    pub standing: Vec<Blockage>,
    pub in_the_cloud: Vec<LeftObject>,
    /// What a teardown has left paused or changed. It blocks nothing.
    pub changed: Vec<Changed>,
}

impl Diagnosis {
    pub fn is_stuck(&self) -> bool {
        !self.families.is_empty() || !self.standing.is_empty()
    }

    pub fn blockages(&self) -> impl Iterator<Item = &Blockage> {
        self.terminating.iter().chain(&self.standing)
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

pub async fn diagnose(cluster: &Cluster, subject: &Subject) -> Result<Diagnosis, StepError> {
    let mut diagnosis = look(cluster, subject.selection()).await?;
    let extent = match subject {
        Subject::Everything(namespace) => Extent::Everything(namespace.as_deref()),
        Subject::Object {
            kind,
            namespace,
            name,
        } => {
            // Its own list was read, or the look would have failed.
            diagnosis.is_complete = true;
            Extent::Object {
                kind,
                namespace,
                name,
            }
        }
    };
    let found = Box::pin(standing::find(cluster, extent, &diagnosis.going)).await;
    diagnosis.is_complete &= found.is_complete;
    diagnosis.standing = found.blockages;
    diagnosis.warnings.extend(found.warnings);
    add_cloud_ids(cluster, &mut diagnosis).await;
    if let Subject::Everything(namespace) = subject {
        let found = timeout(PATIENCE, changes::find(cluster, namespace.as_deref())).await;
        diagnosis.changed = found.ok().and_then(Result::ok).unwrap_or_default().changed;
    }
    Ok(diagnosis)
}

async fn look(cluster: &Cluster, selection: Selection) -> Result<Diagnosis, StepError> {
    let step = PreparedStep::looking_at(vec![selection]);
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
    families.retain(|(top, rest)| rest.iter().chain([top]).any(Object::is_terminating));
    causes.retain(|_| !families.is_empty());
    investigate(cluster, &step, &mut causes).await;
    let explained = advice::explain(causes, &step, advice::Audience::Why);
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
    Ok(Diagnosis {
        families,
        terminating: explained.into_iter().map(|it| it.blockage).collect(),
        warnings,
        exists: !tracker.is_empty(),
        is_complete,
        going,
        need_a_person,
        standing: Vec::new(),
        in_the_cloud: Vec::new(),
        changed: Vec::new(),
    })
}

/// Each object's own. Where that read fails, what is known of a cause's first object is shown.
async fn add_cloud_ids(cluster: &Cluster, diagnosis: &mut Diagnosis) {
    let objects = diagnosis.blockages().flat_map(|it| &it.objects);
    let wanted = objects.filter(|it| !Builtin::Pod.is(&it.object.kind));
    let mut found: Vec<_> = wanted.map(|it| LeftObject::of(&it.object)).collect();
    let reads = cloud_ids::read_for(cluster, found.iter_mut().collect());
    let unread = timeout(PATIENCE, reads).await.unwrap_or(found.len());
    if unread > 0 {
        let warning = format!(
            "the cloud identifiers of {unread} of {} objects were not read",
            found.len()
        );
        diagnosis.warnings.push(warning);
    }
    found.retain(|it| !it.cloud_ids.is_empty());
    for blockage in diagnosis
        .terminating
        .iter_mut()
        .chain(&mut diagnosis.standing)
    {
        let first = blockage.objects.first().map(|it| &it.object);
        if found.iter().all(|it| Some(&it.object) != first) {
            blockage
                .evidence
                .extend(advice::cloud_line(&blockage.cloud_ids));
        }
    }
    diagnosis.in_the_cloud = found;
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
