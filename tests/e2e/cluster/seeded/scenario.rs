//! What a seed stands for: objects, operators, what each kind's delete does, and the arguments.

use std::fmt;

use crate::support::*;

pub const NAMESPACES: [&str; 3] = ["team-a", "team-b", "ops"];
/// The pool of custom kinds. The last two are cluster-scoped.
const CUSTOM: [&str; 8] = [
    "Anvil", "Bolt", "Cog", "Drill", "Easel", "Flange", "Globe", "Hub",
];

/// An index into [`Scenario::things`].
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Custom(usize),
    ConfigMap,
    ClusterIp,
    LoadBalancer,
    Claim,
    Volume { claim: Id, retained: bool },
    Deployment,
    StatefulSet,
    Job,
    Pod,
}

impl Kind {
    pub fn custom() -> impl Iterator<Item = Self> {
        (0..CUSTOM.len()).map(Self::Custom)
    }

    pub fn crd(self) -> Option<Crd> {
        let Self::Custom(at) = self else { return None };
        let group = format!("{}.seeded.test", CUSTOM[at].to_lowercase());
        let crd = Crd::new(&group, CUSTOM[at]);
        Some(match self.is_namespaced() {
            true => crd,
            false => crd.cluster_scoped(),
        })
    }

    /// `plural.group`.
    pub fn name(self) -> String {
        match self {
            Self::Custom(_) => return self.crd().unwrap().name(),
            Self::ConfigMap => "configmaps",
            Self::ClusterIp | Self::LoadBalancer => "services",
            Self::Claim => "persistentvolumeclaims",
            Self::Volume { .. } => "persistentvolumes",
            Self::Deployment => "deployments.apps",
            Self::StatefulSet => "statefulsets.apps",
            Self::Job => "jobs.batch",
            Self::Pod => "pods",
        }
        .into()
    }

    pub fn is_namespaced(self) -> bool {
        match self {
            Self::Custom(at) => at < CUSTOM.len() - 2,
            other => !matches!(other, Self::Volume { .. }),
        }
    }

    pub fn is_workload(self) -> bool {
        [Self::Deployment, Self::StatefulSet, Self::Job, Self::Pod].contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    FreesInfrastructure,
    DestroysData,
    ReachesOutside,
    OutOfBounds,
    /// The catalog file does not mention the kind.
    Unknown,
}

/// The one thing from which the product can tell what an operator serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Catalog,
    Release,
    Role,
}

#[derive(Clone, Debug)]
pub struct Operator {
    pub deployment: Id,
    pub evidence: Evidence,
    /// Each object of these kinds has its finalizer, and something in the cloud behind that.
    pub serves: Vec<Kind>,
    /// A kind that its role names, but may only read.
    pub reads: Kind,
}

impl Operator {
    pub fn finalizer(&self) -> String {
        format!("operator{}.seeded.test/cleanup", self.deployment)
    }
}

#[derive(Clone, Debug)]
pub struct Thing {
    pub kind: Kind,
    /// Empty for a cluster-scoped custom object. A volume has its claim's.
    pub namespace: &'static str,
    /// It goes with the last of these. They come before it. A volume that is not retained has its claim.
    pub owners: Vec<Id>,
    /// Whether the first owner reference is a controller reference.
    pub is_controlled: bool,
    /// `labels` or `annotations`, if it is protected.
    pub protection: Option<&'static str>,
    pub mounts: Vec<Id>,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub deletes_data: bool,
    /// Kinds, or `*`.
    pub also_delete: Vec<String>,
    /// Names, or a prefix and `*`.
    pub namespaces: Vec<&'static str>,
    pub except: Vec<&'static str>,
}

impl Arguments {
    pub fn words(&self) -> Vec<&str> {
        let mut words = vec!["--data", if self.deletes_data { "delete" } else { "keep" }];
        words.extend(self.also_delete.iter().flat_map(|it| ["--also-delete", it]));
        words.extend(self.namespaces.iter().flat_map(|it| ["-n", it]));
        words.extend(self.except.iter().flat_map(|it| ["--except", it]));
        words
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub seed: u64,
    pub things: Vec<Thing>,
    pub operators: Vec<Operator>,
    /// Of each custom kind, in order.
    pub effects: Vec<Effect>,
    pub arguments: Arguments,
}

impl Scenario {
    pub fn add(&mut self, kind: Kind, namespace: &'static str, owners: &[Id]) -> Id {
        self.things.push(Thing {
            kind,
            namespace,
            owners: owners.to_vec(),
            is_controlled: true,
            protection: None,
            mounts: Vec::new(),
        });
        self.things.len() - 1
    }

    pub fn add_volume(&mut self, claim: Id, retained: bool) -> Id {
        let owners: &[Id] = if retained { &[] } else { &[claim] };
        let namespace = self.things[claim].namespace;
        self.add(Kind::Volume { claim, retained }, namespace, owners)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        0..self.things.len()
    }

    pub fn name(&self, id: Id) -> String {
        let word = match self.things[id].kind {
            Kind::Custom(at) => CUSTOM[at].to_owned(),
            Kind::Volume { .. } => "volume".to_owned(),
            _ if self.operators.iter().any(|it| it.deployment == id) => "operator".to_owned(),
            other => format!("{other:?}"),
        };
        format!("{}{id}-s{}", word.to_lowercase(), self.seed)
    }

    pub fn key(&self, id: Id) -> String {
        match &self.things[id] {
            it if it.kind.is_namespaced() => format!("{}/{}", it.namespace, self.name(id)),
            _ => self.name(id),
        }
    }

    /// The thing with this name, or the workload whose pod or ReplicaSet has it.
    pub fn named(&self, name: &str) -> Option<Id> {
        self.ids()
            .find(|id| format!("{name}-").starts_with(&format!("{}-", self.name(*id))))
    }

    pub fn operator_of(&self, id: Id) -> Option<&Operator> {
        let kind = self.things[id].kind;
        self.operators.iter().find(|it| it.serves.contains(&kind))
    }

    /// The finalizer behind which something bills. Without an operator, the cloud itself clears it.
    pub fn finalizer(&self, id: Id) -> Option<String> {
        let of_the_cloud = match self.things[id].kind {
            Kind::LoadBalancer => Some("service.kubernetes.io/load-balancer-cleanup"),
            Kind::Volume {
                retained: false, ..
            } => Some("external-provisioner.volume.kubernetes.io/finalizer"),
            _ => None,
        };
        let of_an_operator = self.operator_of(id).map(Operator::finalizer);
        of_an_operator.or(of_the_cloud.map(String::from))
    }

    pub fn describe(&self, id: Id) -> String {
        let (thing, mut line) = (&self.things[id], self.key(id));
        let names = |ids: &[Id]| Vec::from_iter(ids.iter().map(|it| self.name(*it))).join(" and ");
        match thing.kind {
            Kind::Custom(at) => line += &format!(", {:?}", self.effects[at]),
            Kind::Volume { retained: true, .. } => line += ", retained",
            _ => {}
        }
        if let Some(it) = self.operators.iter().find(|it| it.deployment == id) {
            line += &format!(", known by its {:?}", it.evidence);
        }
        if let Some(operator) = self.operator_of(id) {
            line += &format!(", served by {}", self.name(operator.deployment));
        }
        if !thing.owners.is_empty() {
            let how = ["owned", "controlled"][usize::from(thing.is_controlled)];
            line += &format!(", {how} by {}", names(&thing.owners));
        }
        if !thing.mounts.is_empty() {
            line += &format!(", mounts {}", names(&thing.mounts));
        }
        line + thing.protection.map_or("", |_| ", protected")
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "clean {}", self.arguments.words().join(" "))?;
        self.ids()
            .try_for_each(|id| write!(f, "\n{}", self.describe(id)))
    }
}
