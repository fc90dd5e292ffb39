//! Finds the plans in which a destroy would tear down what another instance goes on guarding.

use std::sync::Mutex;

use teardown_plugin::{Diagnostic, Value};
use teardown_support::lock::locked;

use super::{Flavor, edits, messages};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlannedChange {
    Create,
    /// An update that gives an instance another release, or other steps.
    TakeOver,
    Destroy,
}

#[derive(Clone, PartialEq)]
enum Responsibility {
    /// A namespace and a name, either of which may be unknown until the apply.
    Release([Option<String>; 2]),
    Steps(Value),
}

/// What one plan has done so far. Its calls come in any order, so the later of two fails.
#[derive(Default)]
pub struct Changes(Mutex<Vec<(Responsibility, PlannedChange)>>);

impl Responsibility {
    fn of(flavor: Flavor, resource: &Value) -> Self {
        match flavor {
            Flavor::Guard => Self::Release(
                ["namespace", "release"].map(|key| resource.get(key).as_str().map(String::from)),
            ),
            Flavor::Plain | Flavor::Cluster => Self::Steps(resource.get("step").clone()),
        }
    }
}

impl Changes {
    /// Like [`Self::note`], for a plan that is not a destroy.
    pub fn note_plan(&self, flavor: Flavor, prior: &Value, planned: &Value) -> Option<Diagnostic> {
        let takes_over = match (
            Responsibility::of(flavor, prior),
            Responsibility::of(flavor, planned),
        ) {
            // While a release is being upgraded, its name may be unknown and yet stay the same.
            (Responsibility::Release(old), Responsibility::Release(new)) => old
                .iter()
                .zip(&new)
                .any(|(old, new)| new.is_some() && old != new),
            (old, new) => old != new,
        };
        match (prior.is_null(), takes_over) {
            (true, _) => self.note(flavor, planned, PlannedChange::Create),
            (false, true) => self.note(flavor, planned, PlannedChange::TakeOver),
            (false, false) => None,
        }
    }

    /// Gives the error if the change conflicts with an earlier one.
    pub fn note(
        &self,
        flavor: Flavor,
        resource: &Value,
        change: PlannedChange,
    ) -> Option<Diagnostic> {
        let subject = Responsibility::of(flavor, resource);
        let mut changes = locked(&self.0);
        let mut opposed = changes.iter().filter(|(_, other)| {
            (*other == PlannedChange::Destroy) != (change == PlannedChange::Destroy)
        });
        let conflict = opposed.find_map(|(other, its)| {
            conflict(
                &subject,
                other,
                [change, *its].contains(&PlannedChange::Create),
            )
        });
        changes.push((subject, change));
        conflict
    }
}

fn conflict(one: &Responsibility, other: &Responsibility, is_rename: bool) -> Option<Diagnostic> {
    match (one, other) {
        (Responsibility::Release(a), Responsibility::Release(b)) => {
            let may_be_same = a
                .iter()
                .zip(b)
                .all(|(a, b)| a.is_none() || b.is_none() || a == b);
            let [namespace, name] =
                [0, 1].map(|part| a[part].clone().or(b[part].clone()).unwrap_or_default());
            let release = format!("{namespace}/{name}");
            may_be_same.then(|| match is_rename {
                true => messages::renamed_guard(&release, a == b),
                false => messages::shifted(&format!("a guard for {release}")),
            })
        }
        // To rename an anchor is to destroy it, as the manual says.
        (Responsibility::Steps(steps), _) => {
            let writes = matches!(steps, Value::List(steps) if steps.iter().any(|step| edits::writes(&step.to_known_json().0)));
            (one == other && writes && !is_rename)
                .then(|| messages::shifted("an anchor with the same steps"))
        }
        _ => None,
    }
}
