//! What `clean` owes a scenario, from the scenario alone. It shares no code with the product.

use std::collections::BTreeSet;

use super::scenario::{Effect, Id, Kind, Scenario};

pub type Ids = BTreeSet<Id>;

pub struct Model<'a> {
    pub scenario: &'a Scenario,
    /// Protected, out of scope, retained, or with an effect that the arguments do not permit.
    pub forbidden: Ids,
    /// Those, what they own, mount or are served by, and an only owner of any of these.
    pub must_stay: Ids,
    /// What may be removed, its owners, the workloads that mount it, and what goes with those.
    pub may_go: Ids,
    /// What bills and has no reason to stay. To be one of several owners of a kept object is a reason.
    pub must_go: Ids,
}

/// `start`, and all that `next` leads to.
fn closure(start: impl IntoIterator<Item = Id>, next: impl Fn(Id) -> Vec<Id>) -> Ids {
    let (mut found, mut queue) = (Ids::new(), Vec::from_iter(start));
    while let Some(id) = queue.pop() {
        if found.insert(id) {
            queue.extend(next(id));
        }
    }
    found
}

impl<'a> Model<'a> {
    pub fn of(scenario: &'a Scenario) -> Self {
        let mut model = Self {
            scenario,
            forbidden: Ids::new(),
            must_stay: Ids::new(),
            may_go: Ids::new(),
            must_go: Ids::new(),
        };
        model.forbidden = model.all(|id| model.is_forbidden(id));
        model.must_stay = model.kept(|owners| owners.len() == 1);
        let may_stay = model.kept(|_| true);
        model.must_go = model.all(|id| model.bills(id) && !may_stay.contains(&id));

        let targets = model.all(|id| model.effect(id).is_some() && !model.must_stay.contains(&id));
        let above = closure(targets, |id| {
            [model.owners(id).to_vec(), model.mounters(id)].concat()
        });
        model.may_go = &closure(above, |id| model.dependents(id)) - &model.must_stay;
        model
    }

    pub fn all(&self, is_wanted: impl Fn(Id) -> bool) -> Ids {
        self.scenario.ids().filter(|id| is_wanted(*id)).collect()
    }

    pub fn kind(&self, id: Id) -> Kind {
        self.scenario.things[id].kind
    }

    pub fn owners(&self, id: Id) -> &[Id] {
        &self.scenario.things[id].owners
    }

    fn dependents(&self, id: Id) -> Vec<Id> {
        Vec::from_iter(self.all(|it| self.owners(it).contains(&id)))
    }

    pub fn mounters(&self, id: Id) -> Vec<Id> {
        Vec::from_iter(self.all(|it| self.scenario.things[it].mounts.contains(&id)))
    }

    /// The Deployment that clears its finalizer.
    pub fn controller(&self, id: Id) -> Option<Id> {
        self.scenario.operator_of(id).map(|it| it.deployment)
    }

    pub fn bills(&self, id: Id) -> bool {
        matches!(self.kind(id), Kind::Claim | Kind::Volume { .. })
            || self.scenario.finalizer(id).is_some()
    }

    pub fn effect(&self, id: Id) -> Option<Effect> {
        match self.kind(id) {
            Kind::Custom(at) => Some(self.scenario.effects[at]),
            Kind::LoadBalancer => Some(Effect::FreesInfrastructure),
            Kind::Claim | Kind::Volume { .. } => Some(Effect::DestroysData),
            _ => None,
        }
    }

    pub fn is_in_scope(&self, id: Id) -> bool {
        let arguments = &self.scenario.arguments;
        let namespace = self.scenario.things[id].namespace;
        let matches = |glob: &&str| match glob.strip_suffix('*') {
            Some(prefix) => namespace.starts_with(prefix),
            None => namespace == *glob,
        };
        if namespace.is_empty() {
            return arguments.namespaces.is_empty() && arguments.except.is_empty();
        }
        (arguments.namespaces.is_empty() || arguments.namespaces.iter().any(matches))
            && !arguments.except.iter().any(matches)
    }

    fn is_forbidden(&self, id: Id) -> bool {
        let (thing, arguments) = (&self.scenario.things[id], &self.scenario.arguments);
        let is_permitted = match self.effect(id) {
            None | Some(Effect::FreesInfrastructure) => true,
            Some(Effect::DestroysData) => arguments.deletes_data,
            Some(Effect::ReachesOutside | Effect::Unknown) => {
                (arguments.also_delete.iter()).any(|it| it == "*" || *it == thing.kind.name())
            }
            Some(Effect::OutOfBounds) => false,
        };
        let is_retained = matches!(thing.kind, Kind::Volume { retained: true, .. });
        !is_permitted || is_retained || thing.protection.is_some() || !self.is_in_scope(id)
    }

    fn kept(&self, keeps_owners: fn(&[Id]) -> bool) -> Ids {
        closure(self.forbidden.clone(), |id| {
            let mut needs = self.dependents(id);
            needs.extend(self.controller(id));
            needs.extend(&self.scenario.things[id].mounts);
            if keeps_owners(self.owners(id)) {
                needs.extend(self.owners(id));
            }
            needs
        })
    }

    /// What must not be deleted until `id` is gone: its controller, and each only owner above that.
    /// If `id` is one of those owners, its finalizer holds the controller up against the ones above it.
    pub fn outlived_by(&self, id: Id) -> Vec<Id> {
        let only_owner = |it: &Id| match self.owners(*it) {
            [owner] => Some(*owner),
            _ => None,
        };
        std::iter::successors(self.controller(id), only_owner)
            .take_while(|it| *it != id)
            .collect()
    }

    /// Objects that must go, each before the next, and the last before the first. No order exists.
    pub fn circle(&self) -> Ids {
        let later = |id| Vec::from_iter(&Ids::from_iter(self.outlived_by(id)) & &self.must_go);
        self.all(|id| self.must_go.contains(&id) && closure(later(id), later).contains(&id))
    }

    /// What is in a circle if each top owner goes as one with all beneath it, as when an object owns both
    /// an operator and something that it serves. A finer order may exist, so a run may fail or succeed.
    pub fn circle_of_top_owners(&self) -> Ids {
        let beneath = |top| &closure([top], |id| self.dependents(id)) & &self.may_go;
        let tops = self.all(|id| self.may_go.contains(&id) && self.owners(id).is_empty());
        let tops_over = |ids: Ids| {
            let is_over = |top: &Id| !beneath(*top).is_disjoint(&ids);
            Vec::from_iter(tops.iter().copied().filter(is_over))
        };
        let controllers = |top| {
            let served = beneath(top).into_iter();
            tops_over(served.filter_map(|id| self.controller(id)).collect())
        };
        let later = |top| {
            let mounts = |id: Id| self.scenario.things[id].mounts.clone();
            let claims = beneath(top).into_iter().flat_map(mounts).collect();
            [controllers(top), tops_over(claims)].concat()
        };
        let is_in_a_circle = |top: &Id| closure(controllers(*top), later).contains(top);
        let found = tops.iter().copied().filter(is_in_a_circle);
        found.flat_map(beneath).collect()
    }
}
