//! The derived plan as steps in the format of `run`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use teardown_support::problem::Problem;

use super::derived::{Derived, How, Removal};
use crate::config::compile::compile;
use crate::config::{OnFailure, Policy, Step, WrittenStep};
use crate::model::Identity;
use crate::rules::managers::Pause;

/// Joins the objects that have the same kind, namespace and arguments, so that no name is looked
/// for anywhere else.
fn by_name<'a>(objects: impl IntoIterator<Item = (&'a Identity, Value)>) -> Vec<Value> {
    let mut groups = BTreeMap::<_, Value>::new();
    for (id, mut step) in objects {
        step["kinds"] = json!([id.kind.to_string()]);
        if let Some(namespace) = &id.namespace {
            step["namespaces"] = json!([namespace]);
        }
        if let Some(fields) = id.uid_filter() {
            (step["names"], step["fields"]) = (json!(["*"]), json!(fields));
            groups.insert(step.to_string(), step);
            continue;
        }
        step["names"] = json!([]);
        let step = groups.entry(step.to_string()).or_insert(step);
        if let Some(names) = step["names"].as_array_mut() {
            names.push(json!(id.name));
        }
    }
    groups.into_values().collect()
}

impl Derived {
    fn pauses_as_written(&self) -> Vec<Value> {
        let group = |group: &Vec<Pause>| {
            by_name(group.iter().map(|it| {
                let name = format!("pause {}", it.object.kind);
                (
                    &*it.object,
                    json!({"name": name, "action": "patch", "patch": it.kind.pause}),
                )
            }))
        };
        self.pauses.iter().flat_map(group).collect()
    }

    fn retains_as_written(&self) -> Vec<Value> {
        let patch = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}});
        let step = json!({"name": "retain the kept volumes", "action": "patch", "patch": patch});
        by_name(self.retains.iter().map(|it| (&**it, step.clone())))
    }

    /// The pauses, and then what retains the volumes. That never goes on after a failure, since the
    /// rest of the destroy would then lose their data.
    pub fn patch_steps(&self, policy: &Policy) -> Result<Vec<Step>, Vec<Problem>> {
        let compiled = |steps, policy| {
            compile(
                &WrittenStep::read_all(&json!({"steps": steps}), "steps")?,
                policy,
            )
        };
        let strict = Policy {
            on_failure: OnFailure::Fail,
            ..policy.clone()
        };
        let mut steps = compiled(self.pauses_as_written(), policy)?;
        steps.extend(compiled(self.retains_as_written(), &strict)?);
        Ok(steps)
    }

    /// They run one after another, and know only of today's objects.
    pub fn as_written(&self) -> Vec<Value> {
        let mut steps = self.pauses_as_written();
        steps.extend(self.retains_as_written());
        steps.extend(by_name(self.disarms.iter().map(|it| {
            (
                &*it.object.id,
                json!({"action": "patch", "patch": it.patch()}),
            )
        })));
        for round in &self.rounds {
            steps.extend(by_name(
                round
                    .iter()
                    .filter_map(|it| Some((&*it.object, release(it)?))),
            ));
            steps.extend(by_name(round.iter().map(|it| (&*it.object, end(it)))));
            let volumes = round.iter().flat_map(|it| &it.volumes);
            steps.extend(by_name(
                volumes.map(|it| (&**it, json!({"action": "wait"}))),
            ));
        }
        let api_services = self.callers.api_services.iter();
        steps.extend(by_name(
            api_services.map(|it| (&**it, json!({"action": "delete"}))),
        ));
        steps
    }
}

fn release(removal: &Removal) -> Option<Value> {
    let How::Detach {
        detachment,
        finalizers,
        ..
    } = &removal.how
    else {
        return None;
    };
    let mut step = json!({"action": "patch", "remove_finalizers": finalizers});
    if let Some(patch) = &detachment.patch {
        step["patch"] = patch.clone();
    }
    Some(step)
}

fn end(removal: &Removal) -> Value {
    match &removal.how {
        How::Await => json!({"action": "wait"}),
        How::AwaitRelease => json!({"action": "wait", "until": "no_finalizers"}),
        How::Delete => json!({"action": "delete"}),
        How::Detach { detachment, .. } if detachment.orphans => {
            json!({"action": "delete", "propagation": "orphan"})
        }
        How::Detach { detachment, .. } if detachment.patch.is_some() => json!({"action": "delete"}),
        // One whose finalizer has been put back would cascade.
        How::Detach { .. } => {
            json!({"action": "delete", "keep": "metadata.finalizers.*~=*finalizer*"})
        }
    }
}
