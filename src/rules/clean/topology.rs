//! A snapshot as numbered objects and the ties between them. It knows more ties than the gate's
//! graph, which checks each write again.

use std::collections::{HashMap, HashSet};

use super::Traits;
use super::stakes::{Stakes, finalizers};
use super::traits::{KindDetails, ManagerState, VolumeDetails};
use crate::api::{Builtin, Glob};
use crate::catalog::{self, Disarming, Effect};
use crate::model::{Installation, Object, TerraformResource, Uid};
use crate::observe::Destination;
use crate::rules::select::{Observed, Snapshot};

/// An object's place in the topology.
pub type Index = usize;

pub struct Vertex<'a> {
    pub observed: &'a Observed,
    pub object: &'a Object,
    pub traits: &'a Traits,
    /// What goes with it.
    pub owns: Vec<Index>,
    pub owners: Vec<Index>,
    /// The owners that would make it again.
    pub makers: Vec<Index>,
    /// A Namespace's contents, or a CRD's instances.
    pub contains: Vec<Index>,
    pub containers: Vec<Index>,
    /// For a GitOps manager: all that it may have applied.
    pub applies: Vec<Index>,
    /// The GitOps managers that are known to have applied it.
    pub appliers: Vec<Index>,
    pub needs: Vec<Index>,
    /// What stays if it does, and may otherwise go at any time.
    pub keeps: Vec<Index>,
    /// What must go before it can, though it holds nothing itself.
    pub blocked_by: Vec<Index>,
    pub stakes: Stakes,
    /// For a volume: it outlives its claim, or will once `data = "keep"` has seen to that.
    pub is_retained: bool,
    /// For a cluster-scoped object, the namespace of what it belongs to.
    pub home: Option<&'a str>,
    pub has_unread_owner: bool,
    /// For a GitOps manager: its delete takes what it applied.
    pub cascades: bool,
    pub destination: Destination<'a>,
    /// For a GitOps manager: its cascade would wait for a person.
    pub awaits_approval: bool,
    /// Its manager would delete it only with an approval that nobody has given.
    pub is_unapproved: bool,
    /// Its deletion does not end once one of these has gone.
    pub needs_to_finish: Vec<Index>,
}

pub struct Topology<'a> {
    pub snapshot: &'a Snapshot,
    /// Sorted, so that what is derived does not depend on the order of the lists.
    pub vertices: Vec<Vertex<'a>>,
    by_uid: HashMap<&'a Uid, Index>,
    /// By namespace, which is empty outside one, and name.
    by_name: HashMap<(&'a str, &'a str), Vec<Index>>,
}

impl<'a> std::ops::Index<Index> for Topology<'a> {
    type Output = Vertex<'a>;

    fn index(&self, index: Index) -> &Vertex<'a> {
        &self.vertices[index]
    }
}

impl<'a> Vertex<'a> {
    fn new(observed: &'a Observed) -> Option<Self> {
        let traits = observed.mark.traits.as_deref()?;
        Some(Self {
            observed,
            object: &observed.object,
            traits,
            blocked_by: Vec::new(),
            stakes: traits.stakes,
            is_retained: false,
            owns: Vec::new(),
            owners: Vec::new(),
            makers: Vec::new(),
            contains: Vec::new(),
            containers: Vec::new(),
            applies: Vec::new(),
            appliers: Vec::new(),
            needs: Vec::new(),
            keeps: Vec::new(),
            home: observed.object.id.namespace.as_deref(),
            has_unread_owner: false,
            cascades: false,
            destination: Destination::Here,
            awaits_approval: false,
            is_unapproved: traits.asks_for_approval,
            needs_to_finish: Vec::new(),
        })
    }

    pub fn is(&self, kind: Builtin) -> bool {
        self.object.is(kind)
    }

    pub fn details(&self) -> Option<&'a KindDetails> {
        self.traits.details.as_deref()
    }

    pub fn manager(&self) -> Option<&'a ManagerState> {
        match self.details()? {
            KindDetails::Manager(state) => Some(state),
            _ => None,
        }
    }

    pub fn volume(&self) -> Option<&'a VolumeDetails> {
        match self.details()? {
            KindDetails::Volume(volume) => Some(volume),
            _ => None,
        }
    }

    pub fn installation(&self) -> Option<&'a Installation> {
        match self.details()? {
            KindDetails::Workload(installation, _) => Some(installation),
            _ => None,
        }
    }

    pub fn addresses(&self) -> Option<&'a [String]> {
        match self.details()? {
            KindDetails::EntryPoint { addresses } => Some(addresses),
            _ => None,
        }
    }

    pub fn runs(&self, images: catalog::Section<Glob>) -> bool {
        self.installation().is_some_and(|it| it.runs(images))
    }

    pub fn is_network(&self) -> bool {
        self.runs(|file| &file.network_images)
    }

    /// Whether it is a volume or an attachment, which only its driver deletes.
    pub fn is_storage(&self) -> bool {
        self.is(Builtin::PersistentVolume) || self.is(Builtin::VolumeAttachment)
    }

    pub fn is_owned_by(&self, kind: Builtin) -> bool {
        self.object.is_owned_by(kind)
    }

    pub fn finalizers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        finalizers(self.object)
    }

    pub fn effect(&self) -> Option<Effect> {
        self.stakes.effect
    }

    /// For an object whose Terraform resource would fail on finding it gone.
    pub fn disarming(&self) -> Option<&'static Disarming> {
        let is_typed = self.traits.made_by == Some(TerraformResource::Typed);
        self.traits
            .profile
            .disarming
            .filter(|_| is_typed || self.traits.is_disarmed)
    }

    /// Once it is disarmed, nothing is gained by deleting it.
    pub fn is_left_to_terraform(&self) -> bool {
        self.disarming().is_some() && self.object.finalizers.is_empty()
    }
}

impl<'a> Topology<'a> {
    /// The objects, with no ties yet.
    pub(super) fn unlinked(snapshot: &'a Snapshot) -> Self {
        let mut vertices: Vec<_> = snapshot.iter().filter_map(Vertex::new).collect();
        vertices.sort_unstable_by_key(|it| (it.object.id.sort_key(), it.object.uid()));
        let (mut by_uid, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, Vertex { object, .. }) in vertices.iter().enumerate() {
            let id = &object.id;
            by_uid.insert(object.uid(), index);
            let key = (id.namespace.as_deref().unwrap_or_default(), &*id.name);
            by_name.entry(key).or_default().push(index);
        }
        Self {
            snapshot,
            vertices,
            by_uid,
            by_name,
        }
    }

    pub fn indices(&self) -> std::ops::Range<Index> {
        0..self.vertices.len()
    }

    pub fn index_of(&self, uid: &Uid) -> Option<Index> {
        self.by_uid.get(uid).copied()
    }

    /// Of any kind. The namespace is empty for a cluster-scoped object.
    pub fn named<'s>(&'s self, namespace: &'s str, name: &'s str) -> impl Iterator<Item = Index> {
        self.by_name
            .get(&(namespace, name))
            .into_iter()
            .flatten()
            .copied()
    }

    /// The starts, and all that `next` leads to from them.
    pub fn reach<I: IntoIterator<Item = Index>>(
        starts: impl IntoIterator<Item = Index>,
        mut next: impl FnMut(Index) -> I,
    ) -> Vec<Index> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        found.extend(starts.into_iter().filter(|it| seen.insert(*it)));
        let mut position = 0;
        while let Some(&index) = found.get(position) {
            found.extend(next(index).into_iter().filter(|it| seen.insert(*it)));
            position += 1;
        }
        found
    }

    /// What it cannot work without.
    pub fn requirements(&self, index: Index) -> impl Iterator<Item = Index> {
        self[index].owns.iter().chain(&self[index].needs).copied()
    }
}
