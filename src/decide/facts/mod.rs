//! What is resolved once, before the first step, for all the steps to select by.

mod referents;
mod unread_owners;

use std::collections::BTreeMap;

pub use referents::{Referent, Referents};
pub use unread_owners::UnreadOwners;

use super::{Memory, StepError};
use crate::helm::inventory::Inventory;
use crate::helm::record::{Installed, Status};
use crate::plan::keys::Key;
use crate::plan::names::NamespacedName;

/// What could not be read fails only the steps that need it.
#[derive(Default)]
pub struct Facts {
    pub memory: Memory,
    records: BTreeMap<NamespacedName, Result<Option<Installed>, StepError>>,
    /// The descendants themselves are in the memory.
    pub unread_owners: BTreeMap<Key, Result<UnreadOwners, StepError>>,
    pub referents: BTreeMap<Key, Result<Referents, StepError>>,
}

/// A failure has been tried for long enough already, so it becomes one that is not tried again.
pub(super) fn known<T>(fact: Option<&Result<T, StepError>>) -> Result<Option<&T>, StepError> {
    let fact = fact.map(Result::as_ref).transpose();
    fact.map_err(|error| StepError::Unknown(error.to_string()))
}

impl Facts {
    pub fn new(memory: Memory) -> Self {
        Self {
            memory,
            ..Self::default()
        }
    }

    pub fn note_record(
        &mut self,
        name: &NamespacedName,
        record: Result<Option<Installed>, StepError>,
    ) {
        let key = name.to_string();
        match &record {
            Ok(None) => {}
            Ok(Some(installed)) => {
                let inventory = Inventory::of(&installed.release);
                self.memory.unconfirmed.remove(&key);
                if !inventory.is_empty() || !self.memory.inventories.contains_key(&key) {
                    self.memory.inventories.insert(key, inventory);
                }
            }
            Err(_) => drop(self.memory.unconfirmed.insert(key)),
        }
        self.records.insert(name.clone(), record);
    }

    /// Nothing if the release is gone.
    pub fn installed(&self, name: &NamespacedName) -> Result<Option<&Installed>, StepError> {
        let record = known(self.records.get(name))?.and_then(Option::as_ref);
        Ok(record.filter(|it| it.release.status != Status::Uninstalled))
    }
}
