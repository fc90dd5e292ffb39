//! Finds the plans in which a destroy would tear down what another instance goes on guarding.

use std::sync::Mutex;

use super::{Flavor, messages};
use crate::lock::locked;
use crate::plugin::{Diagnostic, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Create,
    /// An update that gives an instance another release, or other steps.
    TakeOver,
    Destroy,
}

#[derive(Clone, PartialEq)]
enum Subject {
    /// A namespace and a name, either of which may be unknown until the apply.
    Release([Option<String>; 2]),
    Steps(Value),
}

/// What one plan has done so far. Its calls come in any order, so the later of two fails.
#[derive(Default)]
pub struct Changes(Mutex<Vec<(Subject, Change)>>);

impl Subject {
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
    /// For a plan that is not a destroy.
    pub fn note_plan(
        &self,
        flavor: Flavor,
        prior: &Value,
        planned: &Value,
    ) -> Result<(), Vec<Diagnostic>> {
        let takes_over = match (Subject::of(flavor, prior), Subject::of(flavor, planned)) {
            // While a release is being upgraded, its name may be unknown and yet stay the same.
            (Subject::Release(old), Subject::Release(new)) => old
                .iter()
                .zip(&new)
                .any(|(old, new)| new.is_some() && old != new),
            (old, new) => old != new,
        };
        match (prior.is_null(), takes_over) {
            (true, _) => self.note(flavor, planned, Change::Create),
            (false, true) => self.note(flavor, planned, Change::TakeOver),
            (false, false) => Ok(()),
        }
    }

    pub fn note(
        &self,
        flavor: Flavor,
        resource: &Value,
        change: Change,
    ) -> Result<(), Vec<Diagnostic>> {
        let subject = Subject::of(flavor, resource);
        let mut changes = locked(&self.0);
        let mut opposed = changes
            .iter()
            .filter(|(_, other)| (*other == Change::Destroy) != (change == Change::Destroy));
        let conflict = opposed.find_map(|(other, its)| {
            conflict(&subject, other, [change, *its].contains(&Change::Create))
        });
        changes.push((subject, change));
        conflict.map_or(Ok(()), |it| Err(vec![it]))
    }
}

fn conflict(one: &Subject, other: &Subject, is_rename: bool) -> Option<Diagnostic> {
    match (one, other) {
        (Subject::Release(a), Subject::Release(b)) => {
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
        (Subject::Steps(steps), _) => {
            let writes = matches!(steps, Value::List(steps) if steps.iter().any(writes));
            (one == other && writes && !is_rename)
                .then(|| messages::shifted("an anchor with the same steps"))
        }
        _ => None,
    }
}

fn writes(step: &Value) -> bool {
    !step.get("recipe").is_null() || step.get("action").as_str().is_some_and(|it| it != "wait")
}
