//! A step's selections, bound to the kinds that the cluster serves. Pure.

use std::sync::Arc;

use super::{Facts, Referents};
use crate::cluster::{Detail, Query};
use crate::engine::StepError;
use crate::engine::memory::{Family, Reach};
use crate::helm::inventory::{Belonging, Inventory, is_stamped_by};
use crate::plan::arguments::Until;
use crate::plan::builtin::Builtin;
use crate::plan::kinds::{Kind, KindPattern, Served};
use crate::plan::names::NamespacedName;
use crate::plan::object::{Fetched, Object};
use crate::plan::report::KeptReason;
use crate::plan::selection::{Origin, Selection};
use crate::plan::step::{Action, Step};

/// Where a release that left no inventory is looked for, so that "forbidden" is not "gone".
const USUAL_KINDS: [Builtin; 4] = [
    Builtin::Pod,
    Builtin::Deployment,
    Builtin::Service,
    Builtin::ConfigMap,
];

/// An object, and what the step's filters made of it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub object: Object,
    pub verdict: Verdict,
    /// Part of the release being drained, so never deleted as somebody's owner.
    pub spared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Selected {
        /// Absent if the `order_by` annotation is not an integer.
        wave: Option<i64>,
        /// False for a cluster-scoped object that the step does not narrow down to.
        forceable: bool,
    },
    Kept(KeptReason),
    /// Its owners have the names of a selected release's objects.
    Heir,
    Other,
}

pub struct Matcher<'a> {
    step: &'a Step,
    clauses: Vec<Clause<'a>>,
    drained: Option<&'a Inventory>,
    /// The queries that must succeed before anything counts as gone.
    pub required: Vec<Query>,
    /// Where a selection with no `kinds` must be looked for.
    pub reach: Reach,
    pub warnings: Vec<String>,
    /// Some pattern found nothing or was a wildcard, so the answer is only as fresh as discovery.
    pub depends_on_discovery: bool,
    /// A kind that is not served, but looks like one that is.
    pub near_miss: Option<StepError>,
}

/// A kind, in one namespace or in all.
type Place<'a> = (Arc<Kind>, Option<&'a str>);

struct Clause<'a> {
    selection: &'a Selection,
    /// Each with whether it came from `*` alone.
    kinds: Vec<(Arc<Kind>, bool)>,
    releases: Vec<(&'a NamespacedName, &'a Inventory)>,
    family: Option<&'a Family>,
    referents: Option<&'a Referents>,
}

impl<'a> Matcher<'a> {
    pub fn new(step: &'a Step, facts: &'a Facts, served: &Served) -> Result<Self, StepError> {
        let mut matcher = Self {
            step,
            clauses: Vec::new(),
            drained: step
                .draining
                .as_ref()
                .and_then(|it| facts.memory.inventories.get(&it.to_string())),
            required: Vec::new(),
            reach: Reach::default(),
            warnings: Vec::new(),
            depends_on_discovery: false,
            near_miss: None,
        };
        for selection in step.selections.iter().filter(|it| !it.selects_nothing()) {
            let mut clause = Clause::new(selection, facts)?;
            clause.kinds = matcher.resolve_kinds(selection, served)?;
            matcher.clauses.push(clause);
        }
        let mut required = Vec::new();
        for clause in &matcher.clauses {
            for (kind, namespace) in clause.places(served)? {
                required.push(Query::new(&kind, namespace, matcher.detail(&kind)));
            }
            if clause.selection.kinds.is_none() {
                matcher.depends_on_discovery = true;
                let named = clause.selection.exact_namespaces();
                matcher.reach.whole_cluster |= named.is_none();
                let homes = clause
                    .releases
                    .iter()
                    .map(|(release, _)| release.namespace.as_str());
                matcher.reach.namespaces.extend(
                    named
                        .unwrap_or(homes.collect())
                        .into_iter()
                        .map(String::from),
                );
            }
        }
        matcher.required = required;
        Ok(matcher)
    }

    fn resolve_kinds(
        &mut self,
        selection: &Selection,
        served: &Served,
    ) -> Result<Vec<(Arc<Kind>, bool)>, StepError> {
        let mut kinds = Vec::new();
        for pattern in selection.kinds.iter().flatten() {
            let found = served.resolve(pattern)?;
            self.depends_on_discovery |=
                found.is_empty() || !matches!(pattern, KindPattern::Named { .. });
            let misspelt = found.is_empty() && selection.origin == Origin::Written;
            if misspelt && self.near_miss.is_none() {
                self.near_miss = served.near_miss(pattern).map(Into::into);
            }
            for kind in found {
                selection.check_scope(&kind, self.step.writes())?;
                if selection.origin == Origin::NarrowedRecipe
                    && !kind.namespaced
                    && selection.reference.is_none()
                    && selection.ancestors.is_none()
                {
                    self.warnings.push(format!(
                        "{kind} were left alone: they are cluster-scoped, and the recipe is limited by `namespaces`"
                    ));
                } else {
                    kinds.push((kind, *pattern == KindPattern::AllNamespaced));
                }
            }
        }
        Ok(kinds)
    }

    /// A recipe covers several ecosystems, and a cluster without one has nothing of it to settle.
    pub fn is_unserved_recipe(&self) -> bool {
        let is_built_in = |selection: &Selection| selection.origin != Origin::Written;
        self.required.is_empty() && self.step.selections.iter().all(is_built_in)
    }

    /// Metadata is enough, unless a filter reads more or a patch depends on the version.
    pub fn detail(&self, kind: &Kind) -> Detail {
        let merges = matches!(&self.step.action, Action::Patch(edit) if edit.merge.is_some());
        let needs_whole = |clause: &Clause| {
            clause.takes(kind) && (merges || clause.selection.needs_whole_objects())
        };
        if self.clauses.iter().any(needs_whole) {
            Detail::Whole
        } else {
            Detail::Metadata
        }
    }

    pub fn judge(&self, fetched: &Fetched) -> Seen {
        let object = fetched.object();
        let spared = self
            .step
            .draining
            .as_ref()
            .is_some_and(|it| is_stamped_by(&fetched.metadata, it));
        let found: Vec<_> = (self.clauses.iter())
            .filter_map(|clause| Some((clause, clause.judge(fetched, self.step.writes())?)))
            .collect();
        let verdict = match found.iter().find_map(|(_, kept)| *kept) {
            _ if self.step.until == Until::NoFinalizers && object.finalizers.is_empty() => {
                Verdict::Other
            }
            Some(reason) => Verdict::Kept(reason),
            None if found.is_empty() => {
                let inherits =
                    self.step.dependents && self.clauses.iter().any(|it| it.is_heir(fetched));
                if inherits {
                    Verdict::Heir
                } else {
                    Verdict::Other
                }
            }
            None if spared && self.helm_keeps(fetched) => Verdict::Kept(KeptReason::HelmKeeps),
            None if object.protected
                && found
                    .iter()
                    .any(|(it, _)| it.selection.origin != Origin::Inspection) =>
            {
                Verdict::Kept(KeptReason::Protected)
            }
            None => Verdict::Selected {
                wave: self.wave(fetched),
                forceable: fetched.kind.namespaced
                    || found.iter().any(|(it, _)| it.selection.is_qualified()),
            },
        };
        Seen {
            object,
            verdict,
            spared,
        }
    }

    /// A drain takes every instance of a CRD, less those of the release that Helm keeps.
    fn helm_keeps(&self, fetched: &Fetched) -> bool {
        let drained = self.step.draining.as_ref().zip(self.drained);
        drained.is_some_and(|(release, inventory)| {
            inventory.belonging(release, fetched) == Belonging::Kept
        })
    }

    fn wave(&self, fetched: &Fetched) -> Option<i64> {
        let annotation = self
            .step
            .deletion()
            .and_then(|deletion| deletion.order_by.as_deref());
        match annotation.and_then(|key| fetched.metadata.annotation(key)) {
            Some(text) => text.trim().parse().ok(),
            None => Some(0),
        }
    }
}

impl<'a> Clause<'a> {
    fn new(selection: &'a Selection, facts: &'a Facts) -> Result<Self, StepError> {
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

    fn takes(&self, kind: &Kind) -> bool {
        self.selection.kinds.is_none() || self.kinds.iter().any(|(taken, _)| taken.is(kind))
    }

    /// Each kind and namespace in which a match is to be expected.
    fn places(&self, served: &Served) -> Result<Vec<Place<'a>>, StepError> {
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
    fn judge(&self, fetched: &Fetched, writes: bool) -> Option<Option<KeptReason>> {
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
                    .is_some_and(|it| it.are_named_by(fetched, reference, writes))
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
        (selection.releases.is_none() || belongs(Belonging::Owned))
            .then_some(kept.then_some(KeptReason::KeepFilter))
    }

    /// A filter cannot be checked against an owner that is gone, so the heir itself must pass it.
    fn is_heir(&self, fetched: &Fetched) -> bool {
        let (selection, metadata) = (self.selection, &fetched.metadata);
        let inherits = |inventory: &Inventory| {
            metadata
                .owner_references
                .iter()
                .all(|owner| inventory.is_ancestor(owner, metadata))
        };
        !metadata.owner_references.is_empty()
            && self.takes(&fetched.kind)
            && (selection.ancestors.is_none()
                && selection.reference.is_none()
                && selection.admits(fetched))
            && self
                .releases
                .iter()
                .any(|(_, inventory)| inherits(inventory))
    }
}
