//! One selection, with the inventories, family and referents that it selects by. Pure.

use std::sync::Arc;

use super::{Facts, Referents};
use crate::engine::StepError;
use crate::engine::memory::Family;
use crate::helm::inventory::{Belonging, Inventory};
use crate::plan::builtin::Builtin;
use crate::plan::kinds::{Kind, KindPattern, Served};
use crate::plan::names::NamespacedName;
use crate::plan::object::Fetched;
use crate::plan::report::KeptReason;
use crate::plan::selection::Selection;
use crate::plan::step::Step;

/// Where a release that left no inventory is looked for, so that "forbidden" is not "gone".
const USUAL_KINDS: [Builtin; 4] = [
    Builtin::Pod,
    Builtin::Deployment,
    Builtin::Service,
    Builtin::ConfigMap,
];

/// A kind, in one namespace or in all.
type Place<'a> = (Arc<Kind>, Option<&'a str>);

pub struct Clause<'a> {
    pub selection: &'a Selection,
    /// Each with whether it came from `*` alone.
    pub kinds: Vec<(Arc<Kind>, bool)>,
    pub releases: Vec<(&'a NamespacedName, &'a Inventory)>,
    family: Option<&'a Family>,
    referents: Option<&'a Referents>,
}

impl<'a> Clause<'a> {
    pub fn new(selection: &'a Selection, facts: &'a Facts) -> Result<Self, StepError> {
        static NO_INVENTORY: std::sync::LazyLock<Inventory> =
            std::sync::LazyLock::new(Inventory::default);
        let mut releases = Vec::new();
        for release in selection.releases.iter().flatten() {
            let stored = facts.memory.inventories.get(&release.to_string());
            if stored.is_none() {
                facts.require(&release.to_string())?;
            }
            releases.push((release, stored.unwrap_or(&NO_INVENTORY)));
        }
        let family = selection.ancestors.as_ref().map(ToString::to_string);
        let referents = selection.reference.as_ref().map(Referents::key);
        family
            .iter()
            .chain(&referents)
            .try_for_each(|key| facts.require(key))?;
        Ok(Self {
            selection,
            kinds: Vec::new(),
            releases,
            family: family.and_then(|key| facts.memory.families.get(&key)),
            referents: referents.and_then(|key| facts.referents.get(&key)),
        })
    }

    pub fn takes(&self, kind: &Kind) -> bool {
        self.selection.kinds.is_none() || self.kinds.iter().any(|(taken, _)| taken.is(kind))
    }

    /// Each kind and namespace in which a match is to be expected.
    pub fn places(&self, served: &Served) -> Result<Vec<Place<'a>>, StepError> {
        let mut expected: Vec<(&str, &str, Option<&'a str>)> = Vec::new();
        for (release, inventory) in &self.releases {
            expected.extend(
                inventory
                    .places()
                    .map(|(kind, group, it)| (kind, group, Some(it))),
            );
            expected.extend(inventory.pod_namespaces().map(|it| ("Pod", "", Some(it))));
            if inventory.is_empty() {
                let home = Some(release.namespace.as_str());
                expected.extend(USUAL_KINDS.map(|it| (&*it.kind().kind, &*it.kind().group, home)));
            }
        }
        let mut places = Vec::new();
        if self.selection.kinds.is_none() {
            let descendants = self.family.into_iter().flat_map(|family| &family.places);
            expected
                .extend(descendants.map(|(kind, group, it)| (&**kind, &**group, it.as_deref())));
            for (kind, group, namespace) in expected {
                let kinds = served.resolve(&KindPattern::exactly(kind, group))?;
                let covered = |kind: &Arc<Kind>| {
                    self.selection
                        .covers_namespace(namespace.filter(|_| kind.namespaced))
                };
                places.extend(
                    kinds
                        .into_iter()
                        .filter(covered)
                        .map(|kind| (kind, namespace)),
                );
            }
            return Ok(places);
        }
        let inventoried =
            !self.releases.is_empty() && self.releases.iter().all(|it| !it.1.is_empty());
        for (kind, _) in &self.kinds {
            let namespaces: Vec<_> = match self.selection.exact_namespaces() {
                Some(named) => named.into_iter().map(Some).collect(),
                None if inventoried => {
                    let of_kind = expected
                        .iter()
                        .filter(|it| it.0 == kind.kind && it.1 == kind.group);
                    let homes = self
                        .releases
                        .iter()
                        .map(|(release, _)| Some(release.namespace.as_str()));
                    of_kind.map(|it| it.2).chain(homes).collect()
                }
                None => vec![None],
            };
            places.extend(
                namespaces
                    .into_iter()
                    .map(|namespace| (kind.clone(), namespace)),
            );
        }
        Ok(places)
    }

    /// Nothing if it does not match; otherwise the reason, if any, to keep it.
    pub fn judge(&self, fetched: &Fetched, step: &Step) -> Option<Option<KeptReason>> {
        let (selection, metadata) = (self.selection, &fetched.metadata);
        let of_kind = selection.kinds.is_none()
            || self.kinds.iter().any(|(kind, by_wildcard)| {
                kind.is(&fetched.kind)
                    && !(*by_wildcard && selection.wildcard_spares(kind, metadata))
            });
        let descends = |family: &Family| {
            let is_kin = |uid| family.roots.contains(uid) || family.descendants.contains(uid);
            family.descendants.contains(&metadata.uid)
                || metadata.owner_references.iter().any(|it| is_kin(&it.uid))
        };
        let matches = of_kind
            && selection.admits(fetched)
            && (selection.ancestors.is_none() || self.family.is_some_and(descends))
            && selection.reference.as_ref().is_none_or(|reference| {
                self.referents
                    .is_some_and(|it| it.are_named_by(fetched, reference, step.writes()))
            });
        if !matches {
            return None;
        }
        let belongs = |how| {
            self.releases
                .iter()
                .any(|(release, it)| it.belonging(release, fetched) == how)
        };
        if belongs(Belonging::Kept) {
            return Some(Some(KeptReason::HelmKeeps));
        }
        let kept = selection
            .keep
            .as_ref()
            .is_some_and(|keep| keep.matches(&fetched.body));
        // A drain takes only what the uninstall would.
        let is_claimed = step.draining.is_none() && belongs(Belonging::Claimed);
        (selection.releases.is_none() || belongs(Belonging::Owned) || is_claimed)
            .then_some(kept.then_some(KeptReason::KeepFilter))
    }

    /// A filter cannot be checked against an owner that is gone, so the heir itself must pass it.
    pub fn is_heir(&self, fetched: &Fetched) -> bool {
        let (selection, metadata) = (self.selection, &fetched.metadata);
        let inherits = |inventory: &Inventory| {
            metadata
                .owner_references
                .iter()
                .all(|owner| inventory.is_ancestor(owner, metadata))
        };
        self.takes(&fetched.kind)
            && (selection.ancestors.is_none()
                && selection.reference.is_none()
                && selection.admits(fetched))
            && self
                .releases
                .iter()
                .any(|(_, inventory)| inherits(inventory))
    }
}
