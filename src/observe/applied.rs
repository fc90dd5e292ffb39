//! What the body of an Argo CD or Flux object says about what it applied, and where.

use serde_json::Value;

use super::destinations::Lookup;
use crate::catalog;
use crate::model::Fetched;

/// `[group, kind, namespace, name]`.
pub type Resource = [String; 4];

#[derive(Clone, Debug, Default)]
pub struct Applied {
    /// Its delete leaves them, as that of a suspended Kustomization does.
    pub is_left: bool,
    pub syncs: bool,
    /// An Application's `status.resources`, in whichever cluster.
    pub resources: Vec<Resource>,
    /// Those of them that go only once a person has approved it.
    pub guarded: Vec<Resource>,
    pub is_approved: bool,
    pub project: Option<String>,
    /// The name or address of its cluster, unless that is known to be this one.
    pub(super) other_cluster: Option<String>,
    /// That name usually means this cluster, and a Secret gives it an address that we do not know.
    pub(super) has_own_name: bool,
    pub(super) lookup: Option<Lookup>,
}

impl Applied {
    pub fn of(whole: &Fetched) -> Self {
        let (kind, body) = (&whole.kind, &whole.body);
        let mut rules = (whole.metadata.finalizers.iter()).flat_map(|it| catalog::orphaning(it));
        let resource = |it: &Value| {
            ["group", "kind", "namespace", "name"]
                .map(|key| it[key].as_str().unwrap_or_default().to_owned())
        };
        let listed = whole.items("/status/resources").iter();
        let guarded = listed
            .clone()
            .filter(|it| it["requiresDeletionConfirmation"] == true);
        let guarded = Vec::from_iter(guarded.map(resource));
        Self {
            is_left: rules.any(|rule| rule.spares_what_it_applied && rule.applies_to(body)),
            syncs: catalog::manager(kind).is_some_and(|it| it.syncs(body)),
            resources: listed.map(resource).collect(),
            is_approved: !guarded.is_empty() && catalog::missing_approval(kind, body).is_none(),
            guarded,
            project: whole.text("/spec/project").map(String::from),
            other_cluster: catalog::manager(kind).and_then(|it| catalog::other_cluster(it, body)),
            has_own_name: false,
            lookup: Lookup::of(whole),
        }
    }
}

/// The cluster to which a GitOps object applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination<'a> {
    Here,
    /// Objects here have its marks, and nothing else says that this name means this cluster. They
    /// may be left from before it was pointed elsewhere, so its cascade is never used.
    PerhapsHere(&'a str),
    Elsewhere(&'a str),
}

impl<'a> Destination<'a> {
    pub fn may_be_here(self) -> bool {
        !matches!(self, Self::Elsewhere(_))
    }

    /// Unless it is known to be this cluster.
    pub fn other_cluster(self) -> Option<&'a str> {
        match self {
            Self::Here => None,
            Self::PerhapsHere(name) | Self::Elsewhere(name) => Some(name),
        }
    }
}
