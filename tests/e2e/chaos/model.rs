//! What a step must and may do to its objects. It shares no code with the product.
//!
//! Some of that depends on timing: the garbage collector drops the reference to an owner that has
//! gone, which changes where `delete_owners` climbs. So the model has what is certain, which a run
//! is held to, and what is possible, which it is held within.

use std::collections::BTreeSet;

use super::scenario::{Kind, SERVED, Step, Thing};

/// Places in a step's `things`.
pub type Set = BTreeSet<usize>;

/// Why a step must fail before its first write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unqualified,
    ForbiddenSelected,
    ForbiddenOwner,
    TakesProtected,
    TakesKept,
    TakesKeptUnselected,
    TakesOutsider,
    HiddenOwner,
}

pub struct Model<'a> {
    pub step: &'a Step,
    /// Selected, and neither protected nor kept.
    pub matches: Set,
    /// What `keep` names, selected or not, and the matches beneath a kept owner.
    pub kept: Set,
    /// The matches and their top owners.
    pub targets: Set,
    pub possible_targets: Set,
}

impl<'a> Model<'a> {
    pub fn of(step: &'a Step) -> Self {
        let mut model = Self {
            step,
            matches: Set::new(),
            kept: Set::new(),
            targets: Set::new(),
            possible_targets: Set::new(),
        };
        model.kept = model.all(|_, it| model.is_named_by_keep(it));
        model.matches = model.all(|at, it| {
            selects(step, it) && it.protection.is_none() && !model.kept.contains(&at)
        });
        let kept_owners = model.kept_owners();
        let beneath = model.below(&kept_owners, |it, reached| {
            deciding_owners(it).iter().any(|it| reached.contains(it))
        });
        let spared = model
            .all(|at, it| beneath.contains(&at) && model.matches.contains(&at) && !it.terminating);
        model.matches = &model.matches - &spared;
        model.kept.extend(spared);

        model.targets = model.matches.clone();
        for at in model.climbed(&Set::new()) {
            if model.next_owners(at, &Set::new()).is_empty() {
                model.targets.insert(at);
            }
        }
        model.possible_targets = model.targets.clone();
        for _ in &step.things {
            let going = model.may_go_with(&model.possible_targets);
            for at in model.climbed(&going) {
                let owners = model.next_owners(at, &Set::new());
                if owners.iter().all(|it| going.contains(it)) {
                    model.possible_targets.insert(at);
                }
            }
        }
        model
    }

    pub fn all(&self, test: impl Fn(usize, &Thing) -> bool) -> Set {
        let things = self.step.things.iter().enumerate();
        things
            .filter(|it| test(it.0, it.1))
            .map(|it| it.0)
            .collect()
    }

    pub fn any(&self, set: &Set, test: impl Fn(usize, &Thing) -> bool) -> bool {
        !self.all(test).is_disjoint(set)
    }

    /// `from`, and whatever joins it. Owners come first, so one pass reaches any depth.
    pub fn below(&self, from: &Set, joins: impl Fn(&Thing, &Set) -> bool) -> Set {
        let mut reached = from.clone();
        for (at, thing) in self.step.things.iter().enumerate() {
            if thing.owners.iter().any(|it| reached.contains(it)) && joins(thing, &reached) {
                reached.insert(at);
            }
        }
        reached
    }

    fn is_named_by_keep(&self, thing: &Thing) -> bool {
        self.step.keeps && thing.precious
    }

    pub fn is_hidden(&self, thing: &Thing) -> bool {
        self.step.limited && thing.kind == Kind::Part
    }

    /// What the user cannot see, and what is beneath that.
    pub fn obscured(&self) -> Set {
        self.below(&self.all(|_, it| self.is_hidden(it)), |_, _| true)
    }

    pub fn is_outside(&self, thing: &Thing) -> bool {
        !self.step.everywhere && thing.namespace == self.step.away()
    }

    fn is_guarded(&self, at: usize, thing: &Thing) -> bool {
        !thing.terminating && (thing.protection.is_some() || self.kept.contains(&at))
    }

    pub fn must_stay(&self, at: usize, thing: &Thing) -> bool {
        self.is_guarded(at, thing) || (!thing.terminating && self.is_outside(thing))
    }

    /// Where `delete_owners` climbs from an object, if the controllers in `gone` may no longer count.
    fn next_owners(&self, at: usize, gone: &Set) -> Vec<usize> {
        let (step, thing) = (self.step, &self.step.things[at]);
        let mut owners = match thing.controller {
            Some(controller) if gone.contains(&controller) => thing.owners.clone(),
            _ => deciding_owners(thing),
        };
        let leaves = |it: usize| thing.kind != Kind::Gadget && step.things[it].kind == Kind::Gadget;
        owners.retain(|it| step.delete_owners && (step.everywhere || !leaves(*it)));
        owners
    }

    /// The matches, and the owners that the climb passes. It stops short of a kept one.
    fn climbed(&self, gone: &Set) -> Set {
        let mut reached = self.matches.clone();
        for at in (0..self.step.things.len()).rev() {
            if reached.contains(&at) {
                let owners = self.next_owners(at, gone).into_iter();
                reached.extend(owners.filter(|it| !self.is_named_by_keep(&self.step.things[*it])));
            }
        }
        reached
    }

    fn owners_met(&self, gone: &Set) -> Set {
        let climbed = self.climbed(gone).into_iter();
        climbed.flat_map(|at| self.next_owners(at, gone)).collect()
    }

    pub fn kept_owners(&self) -> Set {
        &self.owners_met(&Set::new()) & &self.all(|_, it| self.is_named_by_keep(it))
    }

    /// What the garbage collector takes, as far as the user can see.
    pub fn goes_with(&self, from: &Set) -> Set {
        self.below(from, |thing, reached| {
            !self.is_hidden(thing) && thing.owners.iter().all(|it| reached.contains(it))
        })
    }

    /// The same, if every owner that is terminating or hidden goes too.
    pub fn may_go_with(&self, from: &Set) -> Set {
        let doubtful = self.all(|_, it| it.terminating || self.is_hidden(it));
        self.below(from, |thing, reached| {
            let goes = |it| reached.contains(it) || doubtful.contains(it);
            thing.terminating || thing.owners.iter().all(goes)
        })
    }

    /// What must be gone when the step says that it is done.
    pub fn owed(&self) -> Set {
        // A match may come to be beneath a kept owner when its controller goes.
        let spares = self.all(|_, it| self.step.delete_owners && self.is_named_by_keep(it));
        let targets = &self.targets - &self.below(&spares, |_, _| true);
        match self.step.dependents {
            true => &self.goes_with(&targets) - &self.obscured(),
            false => targets,
        }
    }

    /// What it may wait for, and so force.
    pub fn may_await(&self) -> Set {
        match self.step.dependents {
            true => self.may_go_with(&self.possible_targets),
            false => self.possible_targets.clone(),
        }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        let step = self.step;
        let live = self.all(|at, it| step.deletes && self.targets.contains(&at) && !it.terminating);
        let taken = self.goes_with(&live);
        let takes = |test: &dyn Fn(usize, &Thing) -> bool| {
            self.any(&taken, |at, it| !it.terminating && test(at, it))
        };
        let may_own_what_is_guarded = |_, custom: &Thing| {
            let is_near = |it: &Thing| it.namespace == custom.namespace;
            custom.kind == Kind::Widget
                && self.any(&self.obscured(), |at, it| {
                    self.is_guarded(at, it) && !self.is_hidden(it) && is_near(it)
                })
        };
        let is_unqualified = step.names.is_none() && step.tier.is_none();
        Some(if is_unqualified && step.kinds.contains(&Kind::Gadget) {
            Refusal::Unqualified
        } else if step.limited && step.kinds.contains(&Kind::Part) {
            Refusal::ForbiddenSelected
        } else if self.any(&self.owners_met(&Set::new()), |_, it| self.is_hidden(it)) {
            Refusal::ForbiddenOwner
        } else if takes(&|_, it| it.protection.is_some()) {
            Refusal::TakesProtected
        } else if takes(&|_, it| selects(step, it) && self.is_named_by_keep(it)) {
            Refusal::TakesKept
        } else if takes(&|at, _| self.kept.contains(&at)) {
            Refusal::TakesKeptUnselected
        } else if takes(&|_, it| self.is_outside(it)) {
            Refusal::TakesOutsider
        } else if self.any(&live, may_own_what_is_guarded) {
            Refusal::HiddenOwner
        } else {
            return None;
        })
    }

    /// Whether one of its writes might take what must stay, or might need a forbidden list.
    pub fn is_in_doubt(&self) -> bool {
        let going = self.may_go_with(&self.possible_targets);
        let hides_an_owner = self.any(&self.obscured(), |at, it| self.is_guarded(at, it));
        self.any(&going, |at, it| self.must_stay(at, it))
            || self.any(&self.owners_met(&going), |_, it| self.is_hidden(it))
            || self.any(&going, |_, it| match it.kind {
                Kind::ConfigMap => false,
                Kind::Widget | Kind::Part => hides_an_owner,
                // It might own the hidden owner of another seed's protected object.
                Kind::Gadget => self.step.limited,
            })
    }

    pub fn can_end(&self, thing: &Thing) -> bool {
        let can_go = |name: &&str| *name == SERVED || self.step.permits(name);
        (self.step.deletes || thing.terminating)
            && thing.protection.is_none()
            && !(self.is_outside(thing) && thing.is_stuck())
            && thing.finalizers.iter().all(can_go)
    }

    pub fn may_fail(&self) -> bool {
        self.refusal().is_some()
            || self.is_in_doubt()
            || self.any(&self.may_await(), |_, it| !self.can_end(it))
    }
}

pub fn selects(step: &Step, thing: &Thing) -> bool {
    step.kinds.contains(&thing.kind)
        && (step.everywhere || thing.namespace != step.away())
        && step.names.iter().all(|it| thing.name.starts_with(it))
        && (step.tier).is_none_or(|(tier, equal)| (thing.tier == tier) == equal)
}

fn deciding_owners(thing: &Thing) -> Vec<usize> {
    thing.controller.map_or(thing.owners.clone(), |it| vec![it])
}
