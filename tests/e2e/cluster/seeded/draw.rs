//! A scenario from random numbers.

use fastrand::Rng;

use super::scenario::*;

pub fn scenario(seed: u64, rng: &mut Rng) -> Scenario {
    let effects = Kind::custom().map(|_| effect(rng)).collect();
    let mut draw = Draw {
        scenario: Scenario {
            seed,
            effects,
            arguments: arguments(rng),
            ..Scenario::default()
        },
        rng,
    };
    let mut kinds = Vec::from_iter(Kind::custom());
    draw.rng.shuffle(&mut kinds);
    let count = draw.rng.usize(2..=4);
    let mut shares: Vec<_> = kinds.drain(..count).map(|kind| vec![kind]).collect();
    // The rest of the kinds are an operator's second, or have no operator and no finalizer.
    for kind in &kinds[..2] {
        if draw.chance(40) {
            shares[draw.rng.usize(..count)].push(*kind);
        }
    }
    let used = [shares.concat(), kinds[..2].to_vec()].concat();
    draw.operators(shares);
    for _ in 0..draw.rng.usize(6..=14) {
        draw.any_object(&used);
    }
    draw.mounts_and_protection();
    draw.scenario
}

fn weighted<T: Clone>(rng: &mut Rng, choices: &[(usize, T)]) -> T {
    let lots = choices
        .iter()
        .flat_map(|(n, it)| std::iter::repeat_n(it, *n));
    rng.choice(Vec::from_iter(lots)).unwrap().clone()
}

fn effect(rng: &mut Rng) -> Effect {
    let effects = [
        (6, Effect::FreesInfrastructure),
        (2, Effect::DestroysData),
        (1, Effect::ReachesOutside),
        (1, Effect::OutOfBounds),
        (2, Effect::Unknown),
    ];
    weighted(rng, &effects)
}

fn arguments(rng: &mut Rng) -> Arguments {
    let some = Kind::custom().filter(|_| rng.bool()).map(Kind::name);
    let also_delete = [(1, vec![]), (1, some.collect()), (2, vec!["*".into()])];
    let scopes = [
        (9, (vec![], vec![])),
        (1, (vec!["team-a"], vec![])),
        (1, (vec!["team-*"], vec![])),
        (1, (vec!["team-a", "ops"], vec![])),
        (1, (vec![], vec!["team-b"])),
        (1, (vec![], vec!["op*"])),
        (1, (vec!["team-*"], vec!["team-b"])),
    ];
    let (namespaces, except) = weighted(rng, &scopes);
    Arguments {
        deletes_data: rng.usize(..3) > 0,
        also_delete: weighted(rng, &also_delete),
        namespaces,
        except,
    }
}

struct Draw<'a> {
    scenario: Scenario,
    rng: &'a mut Rng,
}

impl Draw<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    /// Each operator has an object, and may be installed by that of an earlier one.
    fn operators(&mut self, shares: Vec<Vec<Kind>>) {
        let objects: Vec<_> = shares.iter().map(|it| self.object(it[0], 20)).collect();
        let circle = self.chance(8).then(|| self.rng.usize(2..=shares.len()));
        let balancer = self.rng.usize(..2 * shares.len());
        for (at, mut serves) in shares.into_iter().enumerate() {
            let installer = match circle {
                Some(length) if at < length => Some(objects[(at + 1) % length]),
                _ if self.chance(60) => self.rng.choice(&objects[..at]).copied(),
                _ => None,
            };
            let namespace = match installer.map(|it| self.scenario.things[it].namespace) {
                Some("") | None => weighted(self.rng, &[(3, "ops"), (1, "team-a")]),
                Some(namespace) => namespace,
            };
            let mut owners = Vec::from_iter(installer);
            if self.chance(10) {
                owners.push(self.scenario.add(Kind::ConfigMap, namespace, &[]));
            }
            let deployment = self.scenario.add(Kind::Deployment, namespace, &owners);
            let evidence = [Evidence::Catalog, Evidence::Release, Evidence::Role];
            let evidence = self.rng.choice(evidence).unwrap();
            // No release ships the definition of a Service.
            if at == balancer && evidence != Evidence::Release {
                serves.push(Kind::LoadBalancer);
            }
            self.scenario.operators.push(Operator {
                deployment,
                evidence,
                serves,
                reads: self.rng.choice(Vec::from_iter(Kind::custom())).unwrap(),
            });
        }
    }

    fn any_object(&mut self, custom: &[Kind]) {
        let kinds = [
            (9, *self.rng.choice(custom).unwrap()),
            (3, Kind::ConfigMap),
            (1, Kind::ClusterIp),
            (4, Kind::LoadBalancer),
            (4, Kind::Claim),
            (2, Kind::Deployment),
            (1, Kind::StatefulSet),
            (1, Kind::Job),
            (1, Kind::Pod),
        ];
        let kind = weighted(self.rng, &kinds);
        let id = self.object(kind, 45);
        if kind == Kind::Claim {
            let retained = self.chance(15);
            self.scenario.add_volume(id, retained);
        }
    }

    fn object(&mut self, kind: Kind, percent_owned: u8) -> Id {
        let namespace = match kind.is_namespaced() {
            true => weighted(self.rng, &[(4, "team-a"), (2, "team-b"), (1, "ops")]),
            false => "",
        };
        let may_own = |id: &Id| {
            let owner = &self.scenario.things[*id];
            let is_operator = self
                .scenario
                .operators
                .iter()
                .any(|it| it.deployment == *id);
            // A workload's controller would disown a pod that its selector does not match.
            let fits = matches!(owner.kind, Kind::Custom(_) | Kind::ConfigMap)
                || (owner.kind.is_workload() && !kind.is_workload() && !is_operator);
            fits && ["", namespace].contains(&owner.namespace)
        };
        let mut owners: Vec<_> = self.scenario.ids().filter(may_own).collect();
        self.rng.shuffle(&mut owners);
        let count = weighted(self.rng, &[(3, 1), (1, 2)]);
        owners.truncate(if self.chance(percent_owned) { count } else { 0 });
        let id = self.scenario.add(kind, namespace, &owners);
        self.scenario.things[id].is_controlled = self.chance(70);
        id
    }

    fn mounts_and_protection(&mut self) {
        for id in self.scenario.ids() {
            let thing = self.scenario.things[id].clone();
            let is_operator = self.scenario.operators.iter().any(|it| it.deployment == id);
            for claim in self.scenario.ids() {
                let it = &self.scenario.things[claim];
                let is_near = it.kind == Kind::Claim && it.namespace == thing.namespace;
                let percent = if is_operator { 15 } else { 70 };
                if is_near && thing.kind.is_workload() && self.chance(percent) {
                    self.scenario.things[id].mounts.push(claim);
                }
            }
            if self.chance(4) {
                self.scenario.things[id].protection = self.rng.choice(["labels", "annotations"]);
            }
        }
    }
}
