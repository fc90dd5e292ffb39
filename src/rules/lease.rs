//! The record, on a webhook's own object, of what was switched off and who still needs it so.
//! It survives a crash, and lets parallel destroys share one repair. Later releases must read it.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::Fetched;
use crate::model::REPAIR_ANNOTATION;

pub const LABEL: &str = "teardown/repaired";
/// A holder that has not renewed for this long has crashed.
pub const TERM: Duration = Duration::from_secs(30);
/// The name of the one entry on a CRD.
pub const CONVERSION: &str = "conversion";

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    original: Value,
    holders: BTreeMap<String, Timestamp>,
}

/// A webhook configuration or CRD, being changed.
pub struct Ledger {
    body: Value,
    entries: BTreeMap<String, Entry>,
    changed: bool,
}

impl Ledger {
    pub fn of(object: &Fetched) -> Self {
        let entries = object
            .metadata
            .annotation(REPAIR_ANNOTATION)
            .and_then(|text| serde_json::from_str(text).ok());
        Self {
            body: object.body.clone(),
            entries: entries.unwrap_or_default(),
            changed: false,
        }
    }

    /// Switches the webhook off if it is not, and adds the holder.
    pub fn hold(&mut self, name: &str, holder: &str, now: Timestamp) {
        let Some(current) = self.settings(name) else {
            return;
        };
        let is_conversion = self.is_crd();
        let entry = self.entries.entry(name.into()).or_insert(Entry {
            original: current.clone(),
            ..Entry::default()
        });
        if current != switched_off(is_conversion) {
            entry.original = current;
        }
        entry.holders.insert(holder.into(), now + TERM);
        self.set(name, switched_off(is_conversion));
    }

    pub fn renew(&mut self, name: &str, holder: &str, now: Timestamp) {
        if let Some(expiry) = self
            .entries
            .get_mut(name)
            .and_then(|entry| entry.holders.get_mut(holder))
        {
            (*expiry, self.changed) = (now + TERM, true);
        }
    }

    /// Drops the holders that are done, and restores each webhook that has none left.
    /// Gives the names of those.
    pub fn release(&mut self, is_done: impl Fn(&str, &str) -> bool, now: Timestamp) -> Vec<String> {
        for (name, entry) in &mut self.entries {
            let before = entry.holders.len();
            entry
                .holders
                .retain(|holder, expiry| *expiry > now && !is_done(name, holder));
            self.changed |= entry.holders.len() < before;
        }
        let unheld: Vec<_> = self
            .entries
            .extract_if(.., |_, entry| entry.holders.is_empty())
            .collect();
        for (name, entry) in &unheld {
            // Someone who has set it since, such as a Helm upgrade, knows better.
            if self.settings(name) == Some(switched_off(self.is_crd())) {
                self.set(name, entry.original.clone());
            }
        }
        unheld.into_iter().map(|(name, _)| name).collect()
    }

    /// The merge patch that makes the changes, if there are any.
    pub fn patch(&self) -> Option<Value> {
        let in_use = !self.entries.is_empty();
        let mut patch = match self.is_crd() {
            true => {
                let conversion = &self.body["spec"]["conversion"];
                json!({"spec": {"conversion": {"strategy": conversion["strategy"], "webhook": conversion["webhook"]}}})
            }
            false => json!({"webhooks": self.body["webhooks"]}),
        };
        patch["metadata"] = json!({
            "labels": {LABEL: in_use.then_some("true")},
            "annotations": {REPAIR_ANNOTATION: in_use.then(|| json!(self.entries).to_string())},
        });
        self.changed.then_some(patch)
    }

    fn is_crd(&self) -> bool {
        self.body.get("spec").is_some()
    }

    fn settings(&self, name: &str) -> Option<Value> {
        if self.is_crd() {
            return self.body["spec"].get("conversion").cloned();
        }
        let webhook = self.body["webhooks"]
            .as_array()?
            .iter()
            .find(|webhook| webhook["name"] == name)?;
        Some(
            json!({"failurePolicy": webhook["failurePolicy"], "timeoutSeconds": webhook["timeoutSeconds"]}),
        )
    }

    fn set(&mut self, name: &str, settings: Value) {
        self.changed = true;
        if let Some(conversion) = self.body.pointer_mut("/spec/conversion") {
            *conversion = settings;
            return;
        }
        let webhooks = self
            .body
            .get_mut("webhooks")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        for webhook in webhooks.filter(|webhook| webhook["name"] == name) {
            for key in ["failurePolicy", "timeoutSeconds"] {
                webhook[key] = settings[key].clone();
            }
        }
    }
}

/// An admission webhook is still called, so if it comes back its denials count.
fn switched_off(is_conversion: bool) -> Value {
    match is_conversion {
        true => json!({"strategy": "None"}),
        false => json!({"failurePolicy": "Ignore", "timeoutSeconds": 1}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ledger() -> Ledger {
        let webhook = |name| json!({"name": name, "failurePolicy": "Fail", "timeoutSeconds": 10});
        Ledger {
            body: json!({"webhooks": [webhook("dead"), webhook("other")]}),
            entries: BTreeMap::new(),
            changed: false,
        }
    }

    fn policies(ledger: &Ledger) -> [&str; 2] {
        [0, 1].map(|index| {
            ledger.body["webhooks"][index]["failurePolicy"]
                .as_str()
                .unwrap()
        })
    }

    #[test]
    fn the_last_holder_restores_the_original() {
        let (mut shared, now) = (ledger(), Timestamp::UNIX_EPOCH);
        shared.hold("dead", "first", now);
        shared.hold("dead", "second", now);
        assert!(
            shared
                .release(|_, holder| holder == "first", now)
                .is_empty()
        );
        assert_eq!(policies(&shared), ["Ignore", "Fail"]);
        assert_eq!(
            shared.release(|_, holder| holder == "second", now),
            ["dead"]
        );
        assert_eq!(shared.body, ledger().body);
        assert_eq!(
            shared.patch().unwrap()["metadata"]["labels"][LABEL],
            Value::Null
        );
    }

    #[test]
    fn a_holder_that_stops_renewing_loses_its_hold() {
        let (mut ledger, start) = (ledger(), Timestamp::UNIX_EPOCH);
        ledger.hold("dead", "crashed", start);
        ledger.renew("dead", "crashed", start + TERM / 2);
        assert!(ledger.release(|_, _| false, start + TERM).is_empty());
        assert_eq!(ledger.release(|_, _| false, start + TERM * 2), ["dead"]);
        assert_eq!(policies(&ledger), ["Fail", "Fail"]);
    }
}
