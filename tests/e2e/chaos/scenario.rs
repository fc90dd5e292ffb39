//! What a seed stands for: objects, a plan, and a model of that plan that shares no code with the product.

use std::time::Duration;

use fastrand::Rng;

use crate::support::*;

/// The simulated operator clears this one. Nobody serves the others.
pub const SERVED: &str = "chaos.test/served";
const HARMLESS: &str = "kueue.x-k8s.io/resource-in-use";
const GUARDING: &str = "karpenter.sh/termination";
const UNKNOWN: &str = "chaos.test/stuck";
const CONFIG_MAPS: &str = "configmaps";

pub struct Scenario {
    pub things: Vec<Thing>,
    /// Each has a namespace of its own, so that every write belongs to one step.
    pub steps: Vec<Step>,
    pub fault_rate: f64,
    namespaces: Vec<String>,
    kinds: [String; 2],
}

#[derive(Debug)]
pub struct Thing {
    pub kind: String,
    pub key: String,
    pub uid: String,
    pub finalizers: Vec<&'static str>,
    pub cleanup: Duration,
    pub protected: bool,
    /// Whether it was terminating before the run.
    pub terminating: bool,
    tier: &'static str,
    owner: Option<usize>,
}

pub struct Step {
    pub index: usize,
    pub deletes: bool,
    pub dependents: bool,
    pub continues: bool,
    pub timeout: Duration,
    namespace: String,
    kinds: Vec<String>,
    name_prefix: Option<&'static str>,
    tier: Option<(&'static str, bool)>,
    force: bool,
    force_finalizers: &'static [&'static str],
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

impl Scenario {
    pub fn create(seed: u64, cluster: &Cluster, widgets: &Crd) -> Result<Self> {
        let rng = &mut Rng::with_seed(seed);
        let kinds = [CONFIG_MAPS.to_owned(), widgets.name()];
        // The last namespace belongs to no step.
        let namespaces: Vec<_> = (0..rng.usize(2..=3))
            .map(|_| cluster.namespace("chaos"))
            .collect::<Result<_>>()?;
        let steps = namespaces[..namespaces.len() - 1]
            .iter()
            .enumerate()
            .map(|(index, namespace)| Step::random(rng, index, namespace, &kinds))
            .collect();
        let fault_rate = pick(rng, &[0.03, 0.08, 0.15]);
        let mut scenario = Self {
            things: Vec::new(),
            steps,
            fault_rate,
            namespaces: namespaces.clone(),
            kinds,
        };
        for namespace in &namespaces {
            for _ in 0..rng.usize(3..=9) {
                scenario.add_thing(rng, cluster, namespace, widgets)?;
            }
        }
        for thing in scenario.things.iter().filter(|thing| thing.terminating) {
            cluster.delete(&thing.kind, &thing.key)?;
        }
        Ok(scenario)
    }

    fn add_thing(
        &mut self,
        rng: &mut Rng,
        cluster: &Cluster,
        namespace: &str,
        widgets: &Crd,
    ) -> Result<()> {
        let finalizers: &[&[&str]] = &[
            &[],
            &[],
            &[SERVED],
            &[SERVED],
            &[HARMLESS],
            &[HARMLESS, SERVED],
            &[GUARDING],
            &[UNKNOWN, HARMLESS],
        ];
        let finalizers = pick(rng, finalizers).to_vec();
        // The garbage collector is slow to learn of a new kind, so only ConfigMaps form families.
        let kind = pick(rng, &self.kinds);
        let can_own = |thing: &Thing| {
            thing.kind == CONFIG_MAPS && thing.key.starts_with(namespace) && !thing.terminating
        };
        let owner = self
            .things
            .iter()
            .rposition(can_own)
            .filter(|_| kind == CONFIG_MAPS && chance(rng, 40));
        let protected = owner.is_none() && chance(rng, 10);
        let terminating = finalizers.iter().any(|name| *name != SERVED) && chance(rng, 25);
        let key = format!(
            "{namespace}/{}-{}",
            pick(rng, &["app", "db"]),
            self.things.len()
        );
        let tier = pick(rng, &["front", "back"]);

        let mut object = widgets.object(&key, &finalizers);
        if kind == CONFIG_MAPS {
            (object["apiVersion"], object["kind"]) = ("v1".into(), "ConfigMap".into());
        }
        object["metadata"]["labels"] = json!({ "tier": tier });
        if protected {
            object["metadata"]["annotations"] = json!({ "teardown/protect": "true" });
        }
        if let Some(owner) = owner.map(|index| &self.things[index]) {
            let name = &owner.key[namespace.len() + 1..];
            object["metadata"]["ownerReferences"] = json!([{ "apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": owner.uid }]);
        }
        let uid = cluster.create(&object)?.uid().to_owned();
        let cleanup = Duration::from_millis(rng.u64(..900));
        self.things.push(Thing {
            kind,
            key,
            uid,
            finalizers,
            cleanup,
            protected,
            terminating,
            tier,
            owner,
        });
        Ok(())
    }

    /// Each kind and namespace that has objects.
    pub fn collections(&self) -> Vec<(String, String)> {
        let in_each = |kind: &String| {
            self.namespaces
                .iter()
                .map(|namespace| (kind.clone(), namespace.clone()))
                .collect::<Vec<_>>()
        };
        self.kinds.iter().flat_map(in_each).collect()
    }

    pub fn plan(&self) -> Value {
        json!({ "steps": self.steps.iter().map(Step::to_json).collect::<Vec<_>>() })
    }

    /// Whether `step` answers for `thing`: it is selected, or is the dependent of something that is.
    pub fn covers(&self, step: &Step, thing: &Thing) -> bool {
        step.selects(thing)
            || (step.dependents
                && thing
                    .owner
                    .is_some_and(|owner| self.covers(step, &self.things[owner])))
    }
}

impl Step {
    fn random(rng: &mut Rng, index: usize, namespace: &str, kinds: &[String]) -> Self {
        Self {
            index,
            deletes: chance(rng, 85),
            dependents: chance(rng, 50),
            continues: chance(rng, 25),
            timeout: Duration::from_millis(pick(rng, &[1500, 2000, 2500])),
            namespace: namespace.to_owned(),
            kinds: pick(rng, &[kinds, kinds, &kinds[..1], &kinds[1..]]).to_vec(),
            name_prefix: pick(rng, &[None, None, None, Some("app"), Some("db")]),
            tier: pick(
                rng,
                &[
                    None,
                    None,
                    None,
                    Some(("front", true)),
                    Some(("front", false)),
                ],
            ),
            force: chance(rng, 85),
            force_finalizers: pick(
                rng,
                &[
                    &[][..],
                    &["*"],
                    &["*"],
                    &[GUARDING],
                    &["chaos.test/st*", GUARDING],
                ],
            ),
        }
    }

    fn to_json(&self) -> Value {
        let mut step = json!({
            "action": if self.deletes { "delete" } else { "wait" },
            "kinds": self.kinds,
            "namespaces": [self.namespace],
            "dependents": self.dependents,
            "timeout": format!("{}ms", self.timeout.as_millis()),
            "force": self.force,
            "force_finalizers": self.force_finalizers,
            "on_failure": if self.continues { "continue" } else { "fail" },
        });
        if let Some(prefix) = self.name_prefix {
            step["names"] = json!([format!("{prefix}-*")]);
        }
        if let Some((tier, equal)) = self.tier {
            step["labels"] = format!("tier{}{tier}", if equal { "=" } else { "!=" }).into();
        }
        step
    }

    pub fn selects(&self, thing: &Thing) -> bool {
        !thing.protected
            && self.kinds.contains(&thing.kind)
            && thing.key.starts_with(&format!(
                "{}/{}",
                self.namespace,
                self.name_prefix.unwrap_or_default()
            ))
            && self
                .tier
                .is_none_or(|(tier, equal)| (thing.tier == tier) == equal)
    }

    pub fn permits(&self, finalizer: &str) -> bool {
        let matches = |glob: &&str| finalizer.starts_with(glob.trim_end_matches('*'));
        self.force && (finalizer == HARMLESS || self.force_finalizers.iter().any(matches))
    }
}
