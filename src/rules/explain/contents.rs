//! What a namespace or a CRD still contains. Its conditions say so only some seconds later.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use teardown_support::words::{count, join};

use crate::api::Builtin;
use crate::config::{Permission, Step, permission};
use crate::model::Identity;
use crate::rules::progress::Tracker;

type Finalizers = BTreeSet<(Box<str>, Permission)>;

#[derive(Clone, Default)]
pub struct Contents {
    count: usize,
    /// The finalizers of the contents that the step could force, each with its permission.
    pub finalizers: Finalizers,
    first_held: Option<Arc<Identity>>,
}

impl Contents {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Containers for which this is the same get the same advice.
    pub fn likeness(&self) -> (bool, Finalizers) {
        (self.is_empty(), self.finalizers.clone())
    }

    pub fn without_holders(self) -> Self {
        Self {
            count: self.count,
            ..Self::default()
        }
    }

    pub fn line(&self) -> Option<String> {
        Some(format!(
            "it has {} left, among them {}. Their finalizers: {}",
            count(self.count, "object"),
            self.first_held.as_ref()?,
            join(self.finalizers.iter().map(|it| &it.0), ", ")
        ))
    }
}

/// The contents by namespace, by kind, and by namespace again for what has finalizers and is not
/// terminating yet. They are worked out once, and only if a container is asked about.
#[derive(Default)]
pub struct Containers(Option<[HashMap<String, Contents>; 3]>);

impl Containers {
    pub fn of(&mut self, container: &Identity, tracker: &Tracker, step: &Step) -> Contents {
        let kinds = [Builtin::Namespace, Builtin::CustomResourceDefinition];
        let Some(which) = kinds.iter().position(|it| it.is(&container.kind)) else {
            return Contents::default();
        };
        let all = self.0.get_or_insert_with(|| index(tracker, step));
        all[which]
            .get(&*container.name)
            .cloned()
            .unwrap_or_default()
    }

    /// Kubernetes deletes a namespace's pods first, so a stuck pod hides what may stick next.
    pub fn behind_pods(
        &mut self,
        namespace: &str,
        tracker: &Tracker,
        step: &Step,
    ) -> Option<String> {
        let [.., held_back] = self.0.get_or_insert_with(|| index(tracker, step));
        let contents = held_back.get(namespace)?;
        Some(format!(
            "once the pods have gone, the namespace waits for {} with finalizers, among them {}: {}",
            count(contents.count, "object"),
            contents.first_held.as_ref()?,
            join(contents.finalizers.iter().map(|it| &it.0), ", ")
        ))
    }
}

fn index(tracker: &Tracker, step: &Step) -> [HashMap<String, Contents>; 3] {
    let mut all: [HashMap<String, Contents>; 3] = Default::default();
    for object in tracker.objects() {
        let id = &object.id;
        let finalizers = object.finalizers.iter().filter(|_| !object.protected);
        let held: Vec<_> = finalizers
            .map(|it| (it.clone(), permission(it, &step.policy, true)))
            .filter(|it| it.1 != Permission::Never)
            .collect();
        let keys = [
            id.namespace.as_deref().map(String::from),
            Some(id.kind.to_string()),
            (id.namespace.as_deref().map(String::from))
                .filter(|_| !held.is_empty() && !object.is_terminating()),
        ];
        for (containers, key) in all.iter_mut().zip(keys) {
            let Some(key) = key else { continue };
            let contents = containers.entry(key).or_default();
            contents.count += 1;
            contents.finalizers.extend(held.iter().cloned());
            let is_first =
                (contents.first_held.as_ref()).is_none_or(|it| id.sort_key() < it.sort_key());
            if is_first && !held.is_empty() {
                contents.first_held = Some(id.clone());
            }
        }
    }
    all
}
