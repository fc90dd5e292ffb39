//! One selection, with the inventories, descendants and referents that it selects by.

use std::sync::{Arc, LazyLock};

use crate::api::{Builtin, Kind, KindPattern, NamespacedName, Served};
use crate::config::{Key, Selection, Step};
use crate::helm::inventory::{Belonging, Inventory};
use crate::model::Fetched;
use crate::observe::Place;
use crate::report::KeptReason;
use crate::rules::facts::{Referents, UnreadOwners, known};
use crate::rules::memory::Descendants;
use crate::rules::{Facts, StepError};

/// Where a release that left no inventory is looked for, so that "forbidden" is not "gone".
const USUAL_KINDS: [Builtin; 4] = [
    Builtin::Pod,
    Builtin::Deployment,
    Builtin::Service,
    Builtin::ConfigMap,
];
/// <https://helm.sh/docs/chart_best_practices/labels/>, and what older charts use.
const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

pub struct Clause<'a> {
    pub selection: &'a Selection,
    /// Each with whether it came from `*` alone.
    pub kinds: Vec<(Arc<Kind>, bool)>,
    pub releases: Vec<ReleaseObjects<'a>>,
    descendants: Option<&'a Descendants>,
    pub unread_owners: Option<&'a UnreadOwners>,
    referents: Option<&'a Referents>,
}

pub struct ReleaseObjects<'a> {
    pub name: &'a NamespacedName,
    inventory: &'a Inventory,
    /// If not, the inventory is missing or may be old.
    pub is_known: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Match {
    Selected,
    Kept(KeptReason),
    /// It passes every other filter, and whose descendant it is could not be read.
    OwnerUnread,
}

/// How likely it is that an object's owners were a selected release's, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribution {
    /// A pod in another namespace than a release whose objects are not known.
    Elsewhere,
    /// A pod in the namespace of such a release.
    Possible,
    Certain,
}

impl<'a> Clause<'a> {
    pub fn new(selection: &'a Selection, facts: &'a Facts) -> Result<Self, StepError> {
        static NO_INVENTORY: LazyLock<Inventory> = LazyLock::new(Inventory::default);
        let mut releases = Vec::new();
        for name in selection.releases.iter().flatten() {
            let stored = facts.memory.inventories.get(&name.to_string());
            if stored.is_none() {
                facts.installed(name)?;
            }
            releases.push(ReleaseObjects {
                name,
                inventory: stored.unwrap_or(&NO_INVENTORY),
                is_known: stored.is_some() && !facts.memory.unconfirmed.contains(&name.to_string()),
            });
        }
        let ancestors = selection.ancestors.as_deref().map(Key::of_selection);
        let target = selection
            .reference
            .as_ref()
            .map(|it| Key::of_selection(&it.target));
        Ok(Self {
            selection,
            kinds: Vec::new(),
            releases,
            unread_owners: known(
                ancestors
                    .as_ref()
                    .and_then(|key| facts.unread_owners.get(key)),
            )?,
            descendants: ancestors.and_then(|key| facts.memory.descendants.get(&key)),
            referents: known(target.and_then(|key| facts.referents.get(&key)))?,
        })
    }

    pub fn takes(&self, kind: &Kind) -> bool {
        self.selection.kinds.is_none() || self.kinds.iter().any(|(taken, _)| taken.is(kind))
    }

    /// Each kind and namespace in which a match is to be expected.
    pub fn places(&self, served: &Served) -> Result<Vec<Place>, StepError> {
        let mut expected: Vec<(&str, &str, Option<&str>)> = Vec::new();
        for ReleaseObjects {
            name,
            inventory,
            is_known,
        } in &self.releases
        {
            expected.extend(
                inventory
                    .places()
                    .map(|(kind, group, it)| (kind, group, Some(it))),
            );
            expected.extend(inventory.pod_namespaces().map(|it| ("Pod", "", Some(it))));
            if !is_known {
                let home = Some(name.namespace.as_str());
                expected.extend(USUAL_KINDS.map(|it| (&*it.kind().kind, &*it.kind().group, home)));
            }
        }
        let mut places = Vec::new();
        let mut add = |kind: &Arc<Kind>, namespace: Option<&str>| {
            places.push((
                kind.clone(),
                namespace.filter(|_| kind.namespaced).map(String::from),
            ));
        };
        if self.selection.kinds.is_none() {
            let descendants = self.descendants.into_iter().flat_map(|it| &it.places);
            expected
                .extend(descendants.map(|(kind, group, it)| (&**kind, &**group, it.as_deref())));
            for (kind, group, namespace) in expected {
                for kind in served.resolve(&KindPattern::exactly(kind, group))? {
                    if self
                        .selection
                        .covers_namespace(namespace.filter(|_| kind.namespaced))
                    {
                        add(&kind, namespace);
                    }
                }
            }
            return Ok(places);
        }
        let inventoried =
            !self.releases.is_empty() && self.releases.iter().all(|it| !it.inventory.is_empty());
        for (kind, _) in &self.kinds {
            match self.selection.exact_namespaces() {
                Some(named) => named.into_iter().for_each(|it| add(kind, Some(it))),
                None if inventoried => {
                    let of_kind = expected
                        .iter()
                        .filter(|it| it.0 == kind.kind && it.1 == kind.group);
                    let homes = self
                        .releases
                        .iter()
                        .map(|it| Some(it.name.namespace.as_str()));
                    of_kind
                        .map(|it| it.2)
                        .chain(homes)
                        .for_each(|it| add(kind, it));
                }
                None => add(kind, None),
            }
        }
        Ok(places)
    }

    pub fn judge(&self, fetched: &Fetched, step: &Step) -> Option<Match> {
        let (selection, metadata) = (self.selection, &fetched.metadata);
        let of_kind = selection.kinds.is_none()
            || self.kinds.iter().any(|(kind, by_wildcard)| {
                kind.is(&fetched.kind)
                    && !(*by_wildcard && selection.wildcard_spares(kind, metadata))
            });
        let passes = of_kind
            && selection.admits(fetched)
            && selection.reference.as_ref().is_none_or(|reference| {
                (self.referents)
                    .is_some_and(|it| it.are_named_by(fetched, reference, step.writes()))
            });
        if !passes {
            return None;
        }
        let descends = |of: &Descendants| {
            let is_among = |uid| of.roots.contains(uid) || of.descendants.contains(uid);
            of.descendants.contains(&metadata.uid)
                || metadata.owner_references.iter().any(|it| is_among(&it.uid))
        };
        if selection.ancestors.is_some() && !self.descendants.is_some_and(descends) {
            let is_hidden = self
                .unread_owners
                .is_some_and(|it| it.hide(metadata).is_some());
            return is_hidden.then_some(Match::OwnerUnread);
        }
        let belongs =
            |how| (self.releases.iter()).any(|it| it.inventory.belonging(it.name, fetched) == how);
        if belongs(Belonging::Kept) {
            return Some(Match::Kept(KeptReason::HelmKeeps));
        }
        // A drain takes only what the uninstall would.
        let is_claimed = step.draining.is_none() && belongs(Belonging::Claimed);
        if selection.releases.is_some() && !belongs(Belonging::Owned) && !is_claimed {
            return None;
        }
        Some(match &selection.keep {
            Some(keep) if keep.matches(&fetched.body) => Match::Kept(KeptReason::KeepFilter),
            _ => Match::Selected,
        })
    }

    /// For an object that has owners. A filter cannot be checked against an owner that is gone, so
    /// the object itself must pass it.
    pub fn attribution(&self, fetched: &Fetched) -> Option<Attribution> {
        let (selection, metadata) = (self.selection, &fetched.metadata);
        let passes = !self.releases.is_empty()
            && self.takes(&fetched.kind)
            && selection.ancestors.is_none()
            && selection.reference.is_none()
            && selection.admits(fetched);
        let attribute = |release: &ReleaseObjects| {
            let mut owners = metadata.owner_references.iter();
            if owners.all(|owner| release.inventory.is_ancestor(owner, metadata)) {
                return Some(Attribution::Certain);
            }
            let is_labelled = |key: &&str| metadata.label(key) == Some(release.name.name.as_str());
            let is_near = metadata.namespace.as_deref() == Some(release.name.namespace.as_str())
                || RELEASE_LABELS.iter().any(is_labelled);
            (!release.is_known && Builtin::Pod.is(&fetched.kind)).then_some(if is_near {
                Attribution::Possible
            } else {
                Attribution::Elsewhere
            })
        };
        self.releases
            .iter()
            .filter(|_| passes)
            .filter_map(attribute)
            .max()
    }
}
