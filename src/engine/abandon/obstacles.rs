//! What would keep Helm from uninstalling some releases, on a cluster whose controllers are dead.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::cluster::{Cluster, Detail, Query};
use crate::decide::liveness::Liveness;
use crate::decide::select::History;
use crate::decide::{Facts, PreparedStep, StepError};
use crate::engine::prepare::record;
use crate::engine::survey::Surveyor;
use crate::observe::nodes::Nodes;
use crate::observe::workloads::read_health;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::is_structural;
use crate::plan::names::NamespacedName;
use crate::plan::object::{Fetched, Identity, Object};
use crate::plan::policy::Policy;
use crate::plan::selection::{Origin, Selection};
use crate::plan::step::{Action, Deletion, Step};

#[derive(Default)]
pub struct Obstacles {
    /// All that the uninstalls would delete.
    pub objects: Vec<Object>,
    /// By the finalizers that nobody is left to clear.
    pub held: BTreeMap<Vec<Box<str>>, Vec<Arc<Identity>>>,
    /// They are on dead nodes, and keep a release's claim from going.
    pub pods: Vec<Arc<Identity>>,
    /// These have a delete hook that has no node to run on, or no controller to work with.
    pub hooks: Vec<NamespacedName>,
}

pub async fn read(
    cluster: &Cluster,
    releases: &[NamespacedName],
    liveness: Option<&Liveness>,
    nodes: Option<&Nodes>,
) -> Result<Obstacles, StepError> {
    let (mut found, mut facts) = (Obstacles::default(), Facts::default());
    let (mut installed_ones, mut unserved_kinds) = (Vec::new(), BTreeSet::new());
    for name in releases {
        facts.note_record(name, record(cluster, name).await);
        let Ok(Some(installed)) = facts.installed(name) else {
            continue;
        };
        installed_ones.push(name.clone());
        let installation = &installed.footprint.installation;
        let mut is_dead = !installation.workloads.is_empty();
        for workload in &installation.workloads {
            is_dead &= read_health(cluster, workload)
                .await
                .is_ok_and(|it| it.0.is_dead());
        }
        unserved_kinds.extend(installation.defines.iter().filter(|_| is_dead).cloned());
        if installed.has_delete_hook && (is_dead || nodes.is_some_and(|it| it.ready.is_empty())) {
            found.hooks.push(name.clone());
        }
    }
    let selection = Selection {
        releases: Some(installed_ones),
        origin: Origin::BuiltIn,
        ..Selection::default()
    };
    let step: PreparedStep = Step::new(
        Action::Delete(Deletion::default()),
        vec![selection],
        Policy::default(),
    )
    .into();
    let mut surveyor = Surveyor::new(cluster, &step, &facts);
    surveyor.only_protection = true;
    let surveyed = surveyor.survey(&History::default()).await?;
    let included = surveyed.survey.included.keys();
    found.objects = included
        .filter_map(|it| surveyed.snapshot.object(it))
        .cloned()
        .collect();
    found
        .objects
        .sort_by(|a, b| a.id.sort_key().cmp(&b.id.sort_key()));

    for object in &found.objects {
        let is_dead = |finalizer: &str| {
            !is_structural(finalizer, true)
                && (unserved_kinds.contains(&object.id.kind.to_string())
                    || liveness.is_some_and(|it| it.of_finalizer(finalizer, &object.id).is_some()))
        };
        let dead: Vec<_> = object
            .finalizers
            .iter()
            .filter(|it| is_dead(it))
            .cloned()
            .collect();
        if !dead.is_empty() {
            found.held.entry(dead).or_default().push(object.id.clone());
        }
    }
    let claims = found
        .objects
        .iter()
        .filter(|it| it.is(Builtin::PersistentVolumeClaim));
    let claims: BTreeSet<_> = claims
        .map(|it| (it.id.namespace.as_deref(), &*it.id.name))
        .collect();
    for namespace in claims.iter().map(|it| it.0).collect::<BTreeSet<_>>() {
        let is_in_the_way = |pod: Fetched| {
            let node = pod.text("/spec/nodeName")?;
            let mut mounted = pod
                .items("/spec/volumes")
                .iter()
                .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
            (nodes?.ready.iter().all(|it| it != node)
                && mounted.any(|it| claims.contains(&(namespace, it))))
            .then(|| pod.object().id)
        };
        let query = Query::new(Builtin::Pod.kind(), namespace, Detail::Whole);
        found.pods.extend(
            cluster
                .list(&query, is_in_the_way)
                .await
                .into_iter()
                .flat_map(|it| it.items),
        );
    }
    Ok(found)
}
