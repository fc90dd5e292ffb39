//! One fresh picture of part of a cluster. Plain data.

use std::collections::HashMap;

use super::Applied;
use super::{Coverage, Listing};
use crate::cluster::ApiError;
use crate::model::{Fetched, Object, Owner, Uid, argo_instance};

/// An object, and the mark that its reader made of it while its body was at hand.
#[derive(Clone, Debug)]
pub struct Observed<M> {
    pub object: Object,
    /// The Application that its label names, where nothing shows that Argo CD set that label.
    pub argo_instance: Option<Box<str>>,
    pub mark: M,
}

impl<M> Observed<M> {
    pub fn new(fetched: &Fetched, mark: M) -> Self {
        let object = fetched.object();
        // Pods copy the label from their template.
        let is_applied = object.manager.is_none() && !object.owners.iter().any(|it| it.controller);
        let label = argo_instance(&fetched.metadata);
        Self {
            argo_instance: label.filter(|_| is_applied).map(Box::from),
            object,
            mark,
        }
    }
}

/// What a snapshot knows of an owner.
pub enum Presence<'a, M> {
    Present(&'a Observed<M>),
    Absent,
    /// Its kind was not listed, so it may well exist.
    Unknown,
}

/// By claim name.
pub type ClaimUsers = HashMap<String, Vec<Uid>>;

pub struct Snapshot<M> {
    /// Boxed, since the table's spare room would otherwise double what a large step holds.
    pub objects: HashMap<Uid, Box<Observed<M>>>,
    pub coverage: Coverage,
    /// For the namespaces in which that was asked: the pods that use each claim.
    pub claim_users: HashMap<Box<str>, Result<ClaimUsers, ApiError>>,
    /// If that was asked: by claim, the protected PersistentVolume that Kubernetes would reclaim.
    pub protected_volumes: Option<HashMap<Uid, Uid>>,
    /// What each GitOps object applied. It is read only where a rule asked for it.
    pub applied: HashMap<Uid, Applied>,
}

impl<M> Snapshot<M> {
    pub fn new(coverage: Coverage) -> Self {
        Self {
            objects: HashMap::new(),
            coverage,
            claim_users: HashMap::new(),
            protected_volumes: None,
            applied: HashMap::new(),
        }
    }

    pub fn get(&self, uid: &Uid) -> Option<&Observed<M>> {
        self.objects.get(uid).map(|it| &**it)
    }

    pub fn object(&self, uid: &Uid) -> Option<&Object> {
        self.get(uid).map(|it| &it.object)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Observed<M>> {
        self.objects.values().map(|it| &**it)
    }

    /// The owner references that the garbage collector honours. It never takes a cluster-scoped
    /// object that names a namespaced owner.
    /// <https://kubernetes.io/docs/concepts/architecture/garbage-collection/#owners-dependents>
    pub fn owners<'a>(&self, object: &'a Object) -> &'a [Owner] {
        let is_namespaced = |owner: &Owner| {
            let kind = self.coverage.served.find(&owner.kind, owner.group());
            kind.is_some_and(|it| it.namespaced)
        };
        let is_invalid = !object.id.kind.namespaced
            && !object.is_terminating()
            && object.owners.iter().any(is_namespaced);
        if is_invalid { &[] } else { &object.owners }
    }

    /// How the list stands in which an owner of `dependent` would be.
    pub fn listing_of(&self, owner: &Owner, dependent: &Object) -> Listing<'_> {
        let namespace = dependent.id.namespace.as_deref();
        self.coverage
            .listing_of(&owner.kind, owner.group(), namespace)
    }

    pub fn presence(&self, owner: &Owner, dependent: &Object) -> Presence<'_, M> {
        if let Some(found) = self.get(&owner.uid) {
            return Presence::Present(found);
        }
        let served = &self.coverage.served;
        let is_unserved = || {
            served.find(&owner.kind, owner.group()).is_none()
                && !served.unavailable.iter().any(|it| it == owner.group())
        };
        match self.listing_of(owner, dependent) {
            Listing::Read => Presence::Absent,
            _ if is_unserved() => Presence::Absent,
            _ => Presence::Unknown,
        }
    }
}
