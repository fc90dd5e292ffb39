//! What a seed stands for: objects, a plan, the user's rights and the faults.

use std::time::Duration;

use fastrand::Rng;

use crate::support::*;

/// The simulated operator clears this one. Nobody serves the others.
pub const SERVED: &str = "chaos.test/served";
const HARMLESS: &str = "kueue.x-k8s.io/resource-in-use";
const GUARDING: &str = "karpenter.sh/termination";
const UNKNOWN: &str = "chaos.test/stuck";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ConfigMap,
    Widget,
    /// Forbidden to a limited user.
    Part,
    /// Cluster-scoped.
    Gadget,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::ConfigMap, Self::Widget, Self::Part, Self::Gadget];

    pub fn crd(self) -> Option<Crd> {
        let crd = Crd::new("chaos.teardown.test", &format!("{self:?}"));
        match self {
            Self::ConfigMap => None,
            Self::Widget | Self::Part => Some(crd),
            Self::Gadget => Some(crd.cluster_scoped()),
        }
    }

    pub fn name(self) -> String {
        self.crd().map_or("configmaps".into(), |crd| crd.name())
    }
}

pub struct Scenario {
    pub seed: u64,
    pub steps: Vec<Step>,
    pub fault_rate: f64,
    pub restarts: bool,
    /// Whether its timeout is then raised, so as not to end during the restart.
    pub outlasts: bool,
}

/// A step and the objects around it. No two steps share any, so every write belongs to one.
pub struct Step {
    pub things: Vec<Thing>,
    /// Its namespace, and the start of its objects' names.
    pub home: String,
    /// Whether `namespaces` is `["*"]`, and not its home alone.
    pub everywhere: bool,
    /// Whether the run's user may not touch [`Kind::Part`], nor any built-in kind but ConfigMaps.
    pub limited: bool,
    pub deletes: bool,
    pub delete_owners: bool,
    pub dependents: bool,
    pub keeps: bool,
    pub continues: bool,
    pub timeout: Duration,
    pub kinds: Vec<Kind>,
    /// The start of the names that it selects.
    pub names: Option<String>,
    /// A tier, and whether an object must be in it or out of it.
    pub tier: Option<(&'static str, bool)>,
    pub force: bool,
    force_finalizers: &'static [&'static str],
}

#[derive(Debug)]
pub struct Thing {
    pub kind: Kind,
    /// Empty if it is cluster-scoped.
    pub namespace: String,
    pub name: String,
    pub finalizers: Vec<&'static str>,
    pub cleanup: Duration,
    /// Where it has `teardown/protect`: in its `labels` or its `annotations`.
    pub protection: Option<&'static str>,
    /// Whether it has the label that a step's `keep` asks for.
    pub precious: bool,
    /// Whether it was terminating before the run. Such a one has a finalizer that nobody serves.
    pub terminating: bool,
    pub tier: &'static str,
    /// Earlier things of its step.
    pub owners: Vec<usize>,
    pub controller: Option<usize>,
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

impl Scenario {
    pub fn draw(seed: u64, rng: &mut Rng) -> Self {
        let (restarts, limited) = (chance(rng, 15), chance(rng, 30));
        let count = if restarts { 1 } else { rng.usize(1..=2) };
        let steps = (0..count)
            .map(|index| Step::draw(rng, format!("chaos-{seed}-{index}"), limited))
            .collect();
        Self {
            seed,
            steps,
            fault_rate: pick(rng, &[0.03, 0.08, 0.15]),
            restarts,
            outlasts: chance(rng, 60),
        }
    }

    pub fn plan(&self) -> Value {
        json!({ "steps": self.steps.iter().map(Step::to_json).collect::<Vec<_>>() })
    }
}

impl Step {
    fn draw(rng: &mut Rng, home: String, limited: bool) -> Self {
        use Kind::*;
        let odds = [(ConfigMap, 65), (Widget, 65), (Part, 20), (Gadget, 35)];
        let mut kinds = Vec::from_iter(odds.iter().filter(|it| chance(rng, it.1)).map(|it| it.0));
        if kinds.is_empty() {
            kinds.push(Widget);
        }
        let (deletes, everywhere) = (chance(rng, 85), chance(rng, 25));
        let mut names = pick(rng, &[None, None, None, Some("app"), Some("db")]);
        let (front, not_front) = (Some(("front", true)), Some(("front", false)));
        let tier = pick(rng, &[None, None, None, front, not_front]);
        // Seeds share the cluster, so a step that looks beyond its home says which objects are its
        // own. The exception is a delete that must be refused for not saying so.
        let forgets = deletes && !everywhere && chance(rng, 20);
        if (everywhere || kinds.contains(&Gadget)) && tier.is_none() && !forgets {
            names = names.or(Some(""));
        }
        let permitted: [&[&str]; 5] = [
            &[],
            &["*"],
            &["*"],
            &[GUARDING],
            &["chaos.test/st*", GUARDING],
        ];
        let mut step = Self {
            things: Vec::new(),
            names: names.map(|it| format!("{home}-{it}")),
            home,
            everywhere,
            limited,
            deletes,
            delete_owners: deletes && chance(rng, 40),
            dependents: chance(rng, 50),
            keeps: deletes && chance(rng, 45),
            continues: chance(rng, 25),
            timeout: Duration::from_millis(pick(rng, &[1500, 2000, 2500])),
            kinds,
            tier,
            force: chance(rng, 85),
            force_finalizers: pick(rng, &permitted),
        };
        for _ in 0..rng.usize(4..=12) {
            step.things.push(step.draw_thing(rng));
        }
        step
    }

    fn draw_thing(&self, rng: &mut Rng) -> Thing {
        use Kind::*;
        let finalizers: [&[&str]; 9] = [
            &[],
            &[],
            &[],
            &[SERVED],
            &[SERVED],
            &[HARMLESS],
            &[HARMLESS, SERVED],
            &[GUARDING],
            &[UNKNOWN, HARMLESS],
        ];
        let finalizers = pick(rng, &finalizers).to_vec();
        let kind = pick(rng, &[ConfigMap, ConfigMap, Widget, Widget, Part, Gadget]);
        let namespace = match kind {
            Gadget => String::new(),
            _ if chance(rng, 20) => self.away(),
            _ => self.home.clone(),
        };
        let mut owners: Vec<_> = (0..self.things.len())
            .filter(|it| ["", &namespace].contains(&&*self.things[*it].namespace))
            .collect();
        rng.shuffle(&mut owners);
        owners.truncate(pick(rng, &[0, 0, 1, 1, 1, 2]));
        let terminating = finalizers.iter().any(|name| *name != SERVED) && chance(rng, 25);
        let role = pick(rng, &["app", "db"]);
        Thing {
            kind,
            namespace,
            name: format!("{}-{role}-{}", self.home, self.things.len()),
            finalizers,
            cleanup: Duration::from_millis(rng.u64(..900)),
            protection: chance(rng, 8).then(|| pick(rng, &["labels", "annotations"])),
            precious: !terminating && chance(rng, 20),
            terminating,
            tier: pick(rng, &["front", "back"]),
            controller: owners.last().copied().filter(|_| chance(rng, 50)),
            owners,
        }
    }

    /// A namespace that only `["*"]` covers.
    pub fn away(&self) -> String {
        format!("{}-away", self.home)
    }

    fn to_json(&self) -> Value {
        let mut step = json!({
            "action": if self.deletes { "delete" } else { "wait" },
            "kinds": self.kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>(),
            "namespaces": [if self.everywhere { "*" } else { &self.home }],
            "dependents": self.dependents,
            "timeout": format!("{}ms", self.timeout.as_millis()),
            "force": self.force,
            "force_finalizers": self.force_finalizers,
            "on_failure": if self.continues { "continue" } else { "fail" },
        });
        if let Some(prefix) = &self.names {
            step["names"] = json!([format!("{prefix}*")]);
        }
        if let Some((tier, equal)) = self.tier {
            let operator = if equal { "=" } else { "!=" };
            step["labels"] = format!("home={},tier{operator}{tier}", self.home).into();
        }
        if self.delete_owners {
            step["delete_owners"] = true.into();
        }
        if self.keeps {
            step["keep"] = "metadata.labels.precious=true".into();
        }
        step
    }

    pub fn permits(&self, finalizer: &str) -> bool {
        let matches = |glob: &&str| finalizer.starts_with(glob.trim_end_matches('*'));
        self.force && (finalizer == HARMLESS || self.force_finalizers.iter().any(matches))
    }
}

impl Thing {
    pub fn key(&self) -> String {
        match self.kind {
            Kind::Gadget => self.name.clone(),
            _ => format!("{}/{}", self.namespace, self.name),
        }
    }

    /// Whether only a force can end it.
    pub fn is_stuck(&self) -> bool {
        self.finalizers.iter().any(|name| *name != SERVED)
    }
}
