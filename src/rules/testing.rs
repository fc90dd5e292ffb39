//! Objects for unit tests, and the snapshots that a rule asks of them. Each has its name as its UID.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use teardown_support::words::join;
use tokio::time::Instant;

use super::progress::{Return, Tracker};
use super::select::{History, Matcher, Observed, SelectionInput, Snapshot};
use super::{Facts, PreparedStep, StepError, Survey, Undecided};
use crate::api::{Builtin, Kind, Served};
use crate::catalog;
use crate::cluster::{ApiError, Detail, Query, Trouble};
use crate::config::compile::testing::plan_of;
use crate::model::{Fetched, Metadata, Owner, PROTECT_ANNOTATION, Uid};
use crate::observe::{Applied, Coverage, Listing, Marker, Place, Read, Source, Unlisted};

pub static SERVED: LazyLock<Arc<Served>> = LazyLock::new(|| {
    let custom = [
        ("Widget", "example.com", true),
        ("Fleet", "example.com", false),
        ("Kustomization", "kustomize.toolkit.fluxcd.io", true),
        ("HelmRelease", "helm.toolkit.fluxcd.io", true),
        ("Application", "argoproj.io", true),
        ("ApplicationSet", "argoproj.io", true),
        ("ClusterQueue", "kueue.x-k8s.io", false),
        ("Volume", "longhorn.io", true),
        ("PolicyReport", "wgpolicyk8s.io", true),
        ("DatabaseBackup", "example.com", true),
        ("TargetGroupBinding", "elbv2.k8s.aws", true),
        ("Workload", "kueue.x-k8s.io", true),
        ("ServiceNetworkEndpointGroup", "networking.gke.io", true),
        ("Backup", "velero.io", true),
        ("NodePool", "karpenter.sh", false),
        ("NodeClaim", "karpenter.sh", false),
        ("Gateway", "gateway.networking.k8s.io", true),
        ("HTTPRoute", "gateway.networking.k8s.io", true),
        ("ClickHouseInstallation", "clickhouse.altinity.com", true),
        ("Kafka", "kafka.strimzi.io", true),
        ("KafkaTopic", "kafka.strimzi.io", true),
    ];
    let custom = custom.map(|(kind, group, namespaced)| Kind {
        kind: kind.into(),
        plural: format!("{}s", kind.to_lowercase()),
        group: group.into(),
        aliases: Vec::new(),
        namespaced,
        ..Kind::clone(Builtin::Pod.kind())
    });
    let mut served = Served::builtin().clone();
    served.kinds.extend(custom.map(Arc::new));
    Arc::new(served)
});

pub fn uid(name: &str) -> Uid {
    Uid(name.into())
}

/// Sorted, with spaces between.
pub fn names<'a>(uids: impl IntoIterator<Item = &'a Uid>) -> String {
    let mut names: Vec<_> = uids.into_iter().map(|it| &*it.0).collect();
    names.sort();
    join(names, " ")
}

#[derive(Clone)]
pub struct Sample(pub Fetched);

impl Sample {
    pub fn new(name: &str) -> Self {
        Self::of("ConfigMap", name)
    }

    /// In the namespace `home`, if its kind is namespaced.
    pub fn of(kind: &str, name: &str) -> Self {
        let kind = SERVED
            .kinds
            .iter()
            .find(|it| it.kind == kind)
            .unwrap()
            .clone();
        let metadata = Metadata {
            name: name.into(),
            namespace: kind.namespaced.then(|| "home".into()),
            uid: uid(name),
            ..Metadata::default()
        };
        let body = json!({"metadata": {"name": name}});
        Self(Fetched {
            kind,
            metadata,
            body,
        })
    }

    pub fn kustomization(name: &str) -> Self {
        Self::of("Kustomization", name).finalizers(&["finalizers.fluxcd.io"])
    }

    pub fn within(mut self, namespace: &str) -> Self {
        self.0.metadata.namespace = Some(namespace.into());
        self
    }

    pub fn with_uid(mut self, other: &str) -> Self {
        self.0.metadata.uid = uid(other);
        self
    }

    pub fn labelled(mut self, key: &str, value: &str) -> Self {
        self.0.metadata.labels.insert(key.into(), value.into());
        self.0.body["metadata"]["labels"][key] = value.into();
        self
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.0.body[key] = value;
        self
    }

    pub fn applied_by(self, kustomization: &str) -> Self {
        self.labelled("kustomize.toolkit.fluxcd.io/name", kustomization)
            .labelled("kustomize.toolkit.fluxcd.io/namespace", "home")
    }

    /// By [`step`].
    pub fn selected(self) -> Self {
        self.labelled("selected", "yes")
    }

    /// By [`step`]'s `keep`.
    pub fn kept(self) -> Self {
        self.selected().labelled("kept", "yes")
    }

    /// Each is `Kind/name`, or the name of a ConfigMap. An only owner is the controller.
    pub fn owned_by(mut self, owners: &[&str]) -> Self {
        let owner = |text: &&str| {
            let (kind, name) = text.split_once('/').unwrap_or(("ConfigMap", text));
            Owner {
                api_version: Self::of(kind, name).0.kind.api_version().into(),
                kind: kind.into(),
                name: name.into(),
                uid: uid(name),
                controller: owners.len() == 1,
            }
        };
        self.0.metadata.owner_references = owners.iter().map(owner).collect();
        self
    }

    pub fn terminating(self) -> Self {
        self.ending_at(jiff::Timestamp::UNIX_EPOCH)
    }

    pub fn ending_at(mut self, time: jiff::Timestamp) -> Self {
        self.0.metadata.deletion_timestamp = Some(time);
        self
    }

    pub fn finalizers(mut self, finalizers: &[&str]) -> Self {
        self.0.metadata.finalizers = finalizers.iter().map(ToString::to_string).collect();
        self
    }

    pub fn protected(self) -> Self {
        self.labelled(PROTECT_ANNOTATION, "true")
    }

    /// As a watch of the default [`step`] shows it.
    pub fn observed(self) -> Observed {
        let (step, facts) = (step(json!({})), Facts::default());
        Observed::new(
            &self.0,
            Matcher::new(&step, &facts, &SERVED).unwrap().mark(&self.0),
        )
    }
}

/// A wait for the selected samples in every namespace, with these arguments changed.
pub fn step(changes: Value) -> PreparedStep {
    let mut step = json!({
        "kinds": ["*", "namespaces", "fleets", "crds"],
        "namespaces": ["*"],
        "labels": "selected",
        "keep": "metadata.labels.kept=yes",
    });
    for (key, value) in changes.as_object().unwrap() {
        step[key] = value.clone();
    }
    plan_of(json!([step])).steps.remove(0).into()
}

/// Some samples, and the kinds among them that may not be listed.
#[derive(Clone, Default)]
pub struct World {
    pub samples: Vec<Sample>,
    pub forbidden: Vec<&'static str>,
}

impl World {
    pub fn of(samples: impl IntoIterator<Item = Sample>) -> Self {
        Self {
            samples: samples.into_iter().collect(),
            forbidden: Vec::new(),
        }
    }

    pub fn forbidding(mut self, kind: &'static str) -> Self {
        self.forbidden.push(kind);
        self
    }

    /// Gives the rule exactly what it asks for, and no more.
    pub fn ask<T>(
        &self,
        step: &PreparedStep,
        facts: &Facts,
        rule: impl Fn(&Matcher<'_>, &Snapshot) -> Result<T, Undecided>,
    ) -> Result<(T, Snapshot), StepError> {
        let matcher = Matcher::new(step, facts, &SERVED)?;
        let mut snapshot = Snapshot::new(Coverage::new(SERVED.clone()));
        loop {
            match rule(&matcher, &snapshot) {
                Ok(answer) => return Ok((answer, snapshot)),
                Err(Undecided::Failed(error)) => return Err(error),
                Err(Undecided::Needs(read)) => self.read(read, &matcher, &mut snapshot),
            }
        }
    }

    /// As just before a force.
    pub fn survey(
        &self,
        step: &PreparedStep,
        history: &History,
    ) -> Result<(Survey, Snapshot), StepError> {
        self.survey_with(step, &Facts::default(), history)
    }

    pub fn survey_with(
        &self,
        step: &PreparedStep,
        facts: &Facts,
        history: &History,
    ) -> Result<(Survey, Snapshot), StepError> {
        self.ask(step, facts, |matcher, snapshot| {
            super::survey(
                SelectionInput {
                    matcher,
                    history,
                    before_force: true,
                    only_protection: false,
                },
                snapshot,
            )
        })
    }

    fn read(&self, read: Read, matcher: &Matcher<'_>, snapshot: &mut Snapshot) {
        match read {
            Read::Lists(places) => places
                .iter()
                .for_each(|it| self.list(it, matcher, snapshot)),
            Read::Sweep(scope) => {
                for kind in &SERVED.kinds {
                    let namespaces = scope
                        .namespaces
                        .iter()
                        .filter(|_| kind.namespaced)
                        .cloned()
                        .map(Some);
                    for namespace in scope
                        .whole_cluster
                        .then_some(None)
                        .into_iter()
                        .chain(namespaces)
                    {
                        self.list(&(kind.clone(), namespace), matcher, snapshot);
                    }
                }
                snapshot.coverage.record_sweep(&scope);
            }
            Read::ProtectedVolumes => snapshot.protected_volumes = Some(Default::default()),
            Read::ClaimUsers(namespaces) => snapshot.claim_users.extend(
                namespaces
                    .into_iter()
                    .map(|it| (it, Ok(Default::default()))),
            ),
            Read::Applied(ids) => {
                let asked = self
                    .samples
                    .iter()
                    .filter(|it| ids.iter().any(|id| id.uid == it.0.metadata.uid));
                snapshot
                    .applied
                    .extend(asked.map(|it| (it.0.metadata.uid.clone(), Applied::of(&it.0))));
            }
        }
    }

    fn list(&self, (kind, namespace): &Place, matcher: &Matcher<'_>, snapshot: &mut Snapshot) {
        let query = Query::new(kind, namespace.as_deref(), Detail::Whole);
        if !matches!(
            snapshot.coverage.listing(kind, namespace.as_deref()),
            Listing::NotAsked
        ) {
            return;
        }
        if self.forbidden.contains(&&*kind.kind) {
            let cause = ApiError::Foreign {
                code: 403,
                trouble: Trouble::Forbidden,
                has_retry_after: false,
            };
            return snapshot.coverage.record(Err(Unlisted { query, cause }));
        }
        for Sample(it) in &self.samples {
            if it.kind.is(kind)
                && (query.namespace.is_none() || query.namespace == it.metadata.namespace)
            {
                snapshot.objects.insert(
                    it.metadata.uid.clone(),
                    Box::new(Observed::new(it, matcher.mark(it))),
                );
                if matcher.detail(kind) == Detail::Whole && catalog::manager(kind).is_some() {
                    snapshot
                        .applied
                        .insert(it.metadata.uid.clone(), Applied::of(it));
                }
            }
        }
        snapshot.coverage.record(Ok(Source {
            query,
            resource_version: String::new(),
        }));
    }
}

/// Of all of them.
pub fn snapshot(samples: impl IntoIterator<Item = Sample>) -> Snapshot {
    World::of(samples)
        .survey(&step(json!({})), &History::default())
        .unwrap()
        .1
}

/// After one survey of the default [`step`].
pub fn tracking(samples: impl IntoIterator<Item = Sample>) -> Tracker {
    let mut tracker = Tracker::default();
    resurvey(&mut tracker, samples);
    tracker
}

pub fn resurvey(tracker: &mut Tracker, samples: impl IntoIterator<Item = Sample>) -> Vec<Return> {
    resurvey_at(tracker, samples, Instant::now())
}

pub fn resurvey_at(
    tracker: &mut Tracker,
    samples: impl IntoIterator<Item = Sample>,
    now: Instant,
) -> Vec<Return> {
    let (survey, snapshot) = World::of(samples)
        .survey(&step(json!({})), &tracker.history)
        .unwrap();
    tracker.absorb(survey, snapshot, now).0
}
