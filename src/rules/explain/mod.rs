//! Says why each object remains, and what to do about it.

mod contents;
pub mod proof;
pub mod servers;
mod symptom;

/// A release whose last operation failed, or has not ended.
#[derive(Clone)]
pub struct UnfinishedRelease {
    pub name: NamespacedName,
    pub status: Status,
    pub hooks: Vec<UnfinishedHook>,
}

use std::collections::BTreeMap;

use super::progress::Tracker;
use crate::api::{Builtin, NamespacedName};
use crate::config::Step;
use crate::helm::record::{Status, UnfinishedHook};
use crate::model::Uid;
use crate::observe::pods::NodeState;
use crate::observe::volumes::Volume;
use crate::report::Blocker;
use contents::{Containers, Contents};

pub use proof::Diagnoses;
pub use proof::{has_lasted, may_be_proven, proof};
pub use symptom::{Symptom, WriteFailure};

/// The objects that show one symptom.
pub struct Cause {
    pub symptom: Symptom,
    pub objects: Vec<Blocker>,
    pub evidence: Evidence,
}

/// What the cluster says about the first object of a cause. What could not be read is left out.
#[derive(Clone, Default)]
pub struct Evidence {
    pub lines: Vec<String>,
    pub cloud_ids: Vec<String>,
    /// Of the step's controllers, if it names any and all could be read.
    pub controller_is_dead: Option<bool>,
    pub controller_is_missing: bool,
    /// The nodes that are not Ready, if those controllers have no ready pod.
    pub dead_nodes: Vec<String>,
    /// The annotation by which a person must approve its deletion.
    pub missing_approval: Option<&'static str>,
    /// For a GitOps object: how to get past the sync that it is in.
    pub sync_in_flight: Option<&'static str>,
    /// How to switch off the deletion protection for which its controller refuses to clean up.
    pub deletion_protection: Option<&'static str>,
    /// What the API server said to our write.
    pub refusal: String,
    /// Whether the admission webhook that is in the way is dead, if one is in the way.
    pub webhook_is_dead: Option<bool>,
    pub webhook_service_is_gone: bool,
    pub conversion_is_dead: Option<bool>,
    pub node: Option<NodeState>,
    pub grace_is_over: bool,
    /// For a pod: it would stay even with no finalizer.
    pub awaits_kubelet: bool,
    /// For a namespace: an APIService that it blames, and whether that one's Service is gone.
    pub api_service_is_orphaned: Option<bool>,
    pub has_contents: bool,
    /// For a namespace: its `spec.finalizers` other than `kubernetes`.
    pub foreign_finalizers: Vec<String>,
    /// For a namespace or a CRD: what the step saw in it.
    pub contents: Contents,
    /// Its deletion began a moment ago, so Kubernetes' controllers may not have come to it yet.
    pub is_recent: bool,
    /// Who should clear its finalizers or delete its disk, whatever controllers the step names.
    pub server: Option<Server>,
    pub volume: Option<Volume>,
    /// For an object that nothing has deleted: its release.
    pub release: Option<UnfinishedRelease>,
    /// The object's release, if it is deployed and no uninstall has begun.
    pub deployed_release: Option<NamespacedName>,
    /// How it is marked `teardown/protect`, as the kubectl verbs that change such marks.
    pub protection: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub enum Server {
    Found {
        workloads: Vec<NamespacedName>,
        is_running: bool,
        /// If not, only a role speaks for it.
        is_certain: bool,
    },
    /// The release that brought the object's CRD or CSIDriver is gone.
    Uninstalled(NamespacedName),
    /// It is known by this name, and nothing in the cluster looks like it.
    Absent(String),
    /// The same, and it may run where no workload shows it.
    MaybeOutside(String),
}

impl Evidence {
    /// What the step already knows, with no request.
    fn at_hand(tracker: &Tracker, uid: &Uid, contents: Contents) -> Self {
        let refusal = tracker
            .get(uid)
            .and_then(|(tracked, _)| tracked.refusal.as_ref());
        let user = tracker.claims_in_use.get(uid).map(|pod| match pod {
            Some(pod) => format!("it is in use by {pod}"),
            None => "its namespace's pods could not be listed, so it counts as in use".into(),
        });
        Self {
            lines: user.into_iter().chain(contents.line()).collect(),
            has_contents: !contents.is_empty(),
            contents,
            refusal: refusal.map(ToString::to_string).unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn is_on_dead_node(&self) -> bool {
        self.awaits_kubelet && self.node.is_some_and(|it| it != NodeState::Ready)
    }
}

impl Cause {
    pub fn is(&self, kind: Builtin) -> bool {
        self.objects
            .first()
            .is_some_and(|it| kind.is(&it.object.kind))
    }

    /// A namespace that reports only its contents adds nothing to them.
    pub fn says_something(&self) -> bool {
        let evidence = &self.evidence;
        let own = [
            evidence.api_service_is_orphaned,
            evidence.webhook_is_dead,
            evidence.conversion_is_dead,
        ];
        self.symptom
            != (Symptom::Namespace {
                has_stuck_contents: true,
            })
            || own.iter().any(Option::is_some)
            || !evidence.foreign_finalizers.is_empty()
    }
}

/// The root causes among what remains: an object that only waits for another is left out, and
/// appears in that one's chain.
pub fn causes(tracker: &Tracker, step: &Step) -> Vec<Cause> {
    let (mut groups, mut containers) = (BTreeMap::<_, Vec<_>>::new(), Containers::default());
    for (object, symptom) in symptom::root_causes(tracker, step) {
        let mut holds_up: Vec<_> = tracker
            .ancestors(object.uid())
            .map(|it| it.object.id.clone())
            .collect();
        holds_up.reverse();
        let contents = match symptom {
            // Contents that are stuck are causes of their own.
            Symptom::Namespace {
                has_stuck_contents: true,
            } => containers.of(&object.id, tracker, step).without_holders(),
            Symptom::Namespace { .. } | Symptom::Cleanup(_) => {
                containers.of(&object.id, tracker, step)
            }
            _ => Contents::default(),
        };
        let key = (symptom, object.id.kind.to_string(), contents.likeness());
        let blocker = Blocker {
            cloud_ids: Vec::new(),
            object: object.id.clone(),
            holds_up,
        };
        groups.entry(key).or_default().push((blocker, contents));
    }
    let mut causes = Vec::new();
    for ((symptom, ..), mut group) in groups {
        group.sort_by(|a, b| a.0.object.sort_key().cmp(&b.0.object.sort_key()));
        let (first, contents) = &group[0];
        let mut evidence = Evidence::at_hand(tracker, &first.object.uid, contents.clone());
        let namespace = (first.holds_up.iter())
            .find(|it| Builtin::Namespace.is(&it.kind) && Builtin::Pod.is(&first.object.kind));
        (evidence.lines)
            .extend(namespace.and_then(|it| containers.behind_pods(&it.name, tracker, step)));
        causes.push(Cause {
            symptom,
            evidence,
            objects: group.into_iter().map(|it| it.0).collect(),
        });
    }
    causes
}
