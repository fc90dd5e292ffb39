//! What would keep Helm from uninstalling some releases, on a cluster whose controllers are dead.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::api::{Builtin, NamespacedName};
use crate::cluster::{Cluster, Detail, Query};
use crate::config::{Action, Deletion, Origin, Policy, Selection, Step};
use crate::engine::context::persist;
use crate::engine::prepare::record;
use crate::engine::survey::Surveyor;
use crate::model::{Fetched, Identity, Object, Workloads};
use crate::observe::controllers::are_all_dead;
use crate::observe::nodes::Nodes;
use crate::rules::abandoning::{self, Bounds, Obstacles};
use crate::rules::select::History;
use crate::rules::{Facts, PreparedStep, StepError};

pub struct ObstacleSearch<'a> {
    pub cluster: &'a Cluster,
    pub workloads: Option<&'a Workloads>,
    pub nodes: Option<&'a Nodes>,
    pub bounds: &'a Bounds<'a>,
    pub patience: Duration,
}

impl ObstacleSearch<'_> {
    pub async fn of(&self, releases: &[NamespacedName]) -> Obstacles {
        let (mut found, mut facts) = (Obstacles::default(), Facts::default());
        let (mut installed_ones, mut unserved_kinds) = (Vec::new(), BTreeSet::new());
        for name in releases {
            let record = persist(self.patience, || record(self.cluster, name));
            facts.note_record(name, record.await);
            let Ok(Some(installed)) = facts.installed(name) else {
                continue;
            };
            installed_ones.push(name.clone());
            let installation = &installed.footprint.installation;
            let is_dead = are_all_dead(self.cluster, &installation.workloads).await;
            unserved_kinds.extend(installation.defines.iter().filter(|_| is_dead).cloned());
            if installed.has_delete_hook
                && abandoning::hooks_cannot_work(installation, is_dead, self.nodes)
            {
                found.hooks.push(name.clone());
            }
        }
        match self.objects(&installed_ones, &facts).await {
            Ok(objects) => found.objects = objects,
            Err(_) => {
                for name in installed_ones {
                    match self.objects(std::slice::from_ref(&name), &facts).await {
                        Ok(objects) => found.objects.extend(objects),
                        Err(error) => {
                            found.hooks.retain(|it| *it != name);
                            found.refused.push((name, error));
                        }
                    }
                }
            }
        }
        if found
            .objects
            .iter()
            .any(|it| self.bounds.keeps_data_in(&it.id))
        {
            for name in std::mem::take(&mut found.hooks) {
                let own = self.objects(std::slice::from_ref(&name), &facts).await;
                match own.is_ok_and(|it| !it.iter().any(|it| self.bounds.keeps_data_in(&it.id))) {
                    true => found.hooks.push(name),
                    false => found.spared_hooks.push(name),
                }
            }
        }
        let objects = &mut found.objects;
        objects.sort_by(|a, b| a.id.sort_key().cmp(&b.id.sort_key()));
        objects.dedup_by(|a, b| a.id == b.id);
        for object in &*objects {
            let is_unserved = unserved_kinds.contains(&object.id.kind.to_string());
            let dead = abandoning::dead_finalizers(object, self.workloads, is_unserved);
            if dead.is_empty() {
                continue;
            }
            match self.bounds.spare(&object.id) {
                true => found.spared.push(object.id.clone()),
                false => found.held.entry(dead).or_default().push(object.id.clone()),
            }
        }
        found.pods = self.pods_on_dead_nodes(objects).await;
        found
    }

    async fn objects(
        &self,
        releases: &[NamespacedName],
        facts: &Facts,
    ) -> Result<Vec<Object>, StepError> {
        let selection = Selection {
            releases: Some(releases.to_vec()),
            origin: Origin::BuiltIn,
            ..Selection::default()
        };
        let deletion = Action::Delete(Deletion::default());
        let step: PreparedStep = Step::new(deletion, vec![selection], Policy::default()).into();
        let (mut surveyor, history) = (
            Surveyor::new(self.cluster, &step, facts),
            History::default(),
        );
        surveyor.only_protection = true;
        let surveyed = persist(self.patience, || surveyor.survey(&history)).await?;
        if let Some(refusal @ StepError::Protected(_)) = surveyed.survey.refusal {
            return Err(refusal);
        }
        let included = surveyed.survey.included.keys();
        Ok(included
            .filter_map(|it| surveyed.snapshot.object(it))
            .cloned()
            .collect())
    }

    /// The pods on dead nodes that mount a claim among `objects`.
    async fn pods_on_dead_nodes(&self, objects: &[Object]) -> Vec<Arc<Identity>> {
        let claims: BTreeSet<_> = objects
            .iter()
            .filter(|it| it.is(Builtin::PersistentVolumeClaim) && !self.bounds.spare(&it.id))
            .map(|it| (it.id.namespace.as_deref(), &*it.id.name))
            .collect();
        let mut pods = Vec::new();
        for namespace in claims.iter().map(|it| it.0).collect::<BTreeSet<_>>() {
            let is_in_the_way = |pod: Fetched| {
                let node = pod.text("/spec/nodeName")?;
                let mut mounted = pod
                    .items("/spec/volumes")
                    .iter()
                    .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
                (self.nodes?.ready.iter().all(|it| it != node)
                    && mounted.any(|it| claims.contains(&(namespace, it))))
                .then(|| pod.object().id)
            };
            let query = Query::new(Builtin::Pod.kind(), namespace, Detail::Whole);
            let listed = self.cluster.list(&query, is_in_the_way).await;
            pods.extend(listed.into_iter().flat_map(|it| it.items));
        }
        pods.retain(|it| !self.bounds.spare(it));
        pods
    }
}
